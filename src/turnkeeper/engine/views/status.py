"""What a conversation is doing now, in words that claim only what the rows show."""

from dataclasses import dataclass
from typing import Literal

from turnkeeper.core import limits
from turnkeeper.core.chat_settings import SettingsByChat
from turnkeeper.core.rows import Conversation, MessageKind
from turnkeeper.core.states import Action, Mode, Phase, State, mid_turn
from turnkeeper.core.text import one_line
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse
from turnkeeper.store.queries.conversations import ConversationRows

Activity = Literal["idle", "starting", "working", "writing", "tool", "approval", "retrying", "parked"]

COLD_START = "Starting the agent"

_PHASES: dict[Phase, tuple[Activity, str]] = {
    Phase.BETWEEN: ("working", "Working"),
    Phase.ASKING: ("working", "Waiting for the model"),
    Phase.PROMPTING: ("working", "The agent is at work"),
    Phase.SHOWING: ("writing", "Writing"),
    Phase.TOOL: ("tool", "Running a tool"),
    Phase.APPROVAL: ("working", "Working"),  # it has just been answered
    Phase.BACKING_OFF: ("retrying", "Waiting to try again"),
}
_STEERS = {
    Phase.STARTING: "Sending joins this turn when it is ready",
    Phase.PROMPTING: "Sending offers it to the agent in this turn",
    Phase.BACKING_OFF: "Sending joins the next try",
    Phase.TOOL: "Sending joins this turn after the running tool",
}


@dataclass(frozen=True)
class Status:
    activity: Activity = "idle"
    text: str = "Idle"
    until: float | None = None
    cause: str = ""
    waiting: int = 0
    parked: int = 0
    undeliverable: int = 0
    unsent: int = 0
    mode: Mode = Mode.STEER
    sending: str = "Sending starts a turn"
    running: bool = False


@dataclass(frozen=True)
class Summary:
    id: int
    channel: str
    chat: str
    thread: str
    title: str
    messages: int
    active_at: float
    status: Status


def summary(tx: Transaction, conversation: Conversation, now: float, places: SettingsByChat) -> Summary:
    first = browse.first_text(tx, conversation.id)
    words = first and (first.content.text or " ".join(file.name for file in first.content.attachments))
    return Summary(
        conversation.id,
        conversation.channel,
        conversation.chat,
        conversation.thread,
        one_line(words or "", 60),
        conversation.last_message,
        conversation.active_at,
        of(ConversationRows(tx, conversation, now), places),
    )


def of(rows: ConversationRows, places: SettingsByChat) -> Status:
    conversation, parked = rows.conversation, rows.bundles(State.PARKED)
    mode, until, cause = conversation.mode or places.of(conversation.address).mode, None, ""
    activity: Activity
    if asked := rows.approvals_asked():
        activity, text, cause = "approval", "Waiting for approval", one_line(asked[0].question.title)
    elif rows.turn and rows.phase is Phase.STARTING:
        text = preparation(rows)
        activity = "starting" if text == COLD_START else "working"
    elif rows.turn:
        activity, text = _PHASES[rows.phase]
        if activity == "retrying":
            until, cause = conversation.retry.at, conversation.retry.cause
    elif parked:
        activity, text, until = "parked", "Parked", conversation.parked_until
        cause = next((e.detail for e in reversed(rows.history_of(parked[-1][0])) if e.kind == State.PARKED), "")
    else:
        activity, text = "idle", "Idle"
    waiting = rows.bundles(State.STORED, State.WAITING, State.OFFERED)
    return Status(
        activity,
        text,
        until,
        cause,
        len(waiting),
        len(parked),
        len(browse.undeliverable(rows.tx, rows.id)),
        len(rows.outbox()),
        mode,
        _sending(rows, mode, activity, any(parts[0].kind is MessageKind.COMMAND for parts in waiting)),
        rows.turn is not None,
    )


def preparation(rows: ConversationRows) -> str:
    """What a turn in phase STARTING is at, in the order that the driver does them."""
    if any(message.unfetched for message in rows.unanswered):
        return "Reading what came with it"
    return "Shortening the context" if rows.conversation.retry.remedy else COLD_START


def _sending(rows: ConversationRows, mode: Mode, activity: Activity, behind_command: bool) -> str:
    turn = rows.turn
    if turn is None:
        return "Sending tries the parked messages again, with this one" if activity == "parked" else Status.sending
    if activity == "approval" and mode is Mode.STEER:
        return "Yes or no answers the request; anything else withdraws it"
    if mode is Mode.QUEUE or behind_command or rows.firing:
        return "Sending waits for a turn of its own"
    action = mid_turn(mode, rows.phase, begun=True, may_restart=turn.restarts < limits.RESTARTS)
    if mode is Mode.INTERRUPT:
        return "Sending cancels this turn and starts a new one"
    if action in (Action.JOIN, Action.RESTART):
        return "Sending joins this turn"
    return _STEERS.get(rows.phase, "Sending waits for this text to end")
