"""Sums up a conversation for the page, the APIs and the command line."""

from dataclasses import dataclass

from turnkeeper.core.chat_settings import SettingsByChat
from turnkeeper.core.states import Mode, Phase, State
from turnkeeper.engine.conversation import activity, moved_chats, titles
from turnkeeper.engine.conversation.activity import Activity, ActivityKind
from turnkeeper.engine.turn import follow_ups
from turnkeeper.engine.turn.follow_ups import Action
from turnkeeper.store.queries import browse, jobs
from turnkeeper.store.queries.conversations import ConversationRows

WAITING = (State.STORED, State.WAITING, State.OFFERED)  # no turn has taken a message in these states

_STARTS_A_TURN = "Sending starts a new answer"
_WHEN_A_STEER_JOINS = {
    Phase.STARTING: "Sending joins this answer when the agent is ready",
    Phase.BACKING_OFF: "Sending joins the next try",
    Phase.TOOL: "Sending joins this answer after the running tool",
}


@dataclass(frozen=True)
class Status:
    """What a conversation is doing, and how much is waiting in it. The field names are public."""

    activity: ActivityKind = "idle"
    text: str = "Idle"
    until: float | None = None
    cause: str = ""
    waiting: int = 0
    parked: int = 0
    undeliverable: int = 0
    unsent: int = 0
    mode: Mode = Mode.STEER
    sending: str = _STARTS_A_TURN  # what a message that was sent now would do
    running: bool = False  # a turn is open
    jobs: int = 0  # that run in the background
    jobs_asking: int = 0  # those of them that wait for approval


@dataclass(frozen=True)
class Summary:
    """One row of a list of conversations."""

    id: int
    channel: str
    chat: str
    thread: str
    title: str
    messages: int
    active_at: float
    status: Status


def summary(rows: ConversationRows, chats: SettingsByChat) -> Summary:
    conversation = rows.conversation
    return Summary(
        id=conversation.id,
        channel=conversation.channel,
        chat=conversation.chat,
        thread=conversation.thread,
        title=titles.of(rows),
        messages=conversation.last_message,
        active_at=conversation.active_at,
        status=of(rows, chats),
    )


def of(rows: ConversationRows, chats: SettingsByChat) -> Status:
    doing = activity.of(rows)
    mode = rows.conversation.mode or moved_chats.settings_of(rows.tx, chats, rows.conversation.address).mode
    running_jobs = len(jobs.running_in(rows.tx, rows.id))
    return Status(
        activity=doing.kind,
        text=doing.text,
        until=doing.until,
        cause=doing.cause,
        waiting=len(rows.bundles(*WAITING)),
        parked=len(rows.bundles(State.PARKED)),
        undeliverable=len(browse.undeliverable(rows.tx, rows.id)),
        unsent=rows.outbox.count(),
        mode=mode,
        sending=_sending(rows, mode, doing),
        running=rows.turn is not None,
        jobs=running_jobs,
        jobs_asking=browse.count_jobs_asking(rows.tx, rows.id) if running_jobs else 0,
    )


def _sending(rows: ConversationRows, mode: Mode, doing: Activity) -> str:
    """Puts into words what a message would do if it were sent now."""
    if rows.turn is None:
        return "Sending tries the kept messages again, with this one" if doing.kind == "parked" else _STARTS_A_TURN
    if doing.kind == "approval" and mode is Mode.STEER:
        return "Answer yes or no, or ask about it; anything else withdraws it"
    action = follow_ups.forecast(rows, mode)
    if action is Action.QUEUE:
        return "Sending waits for an answer of its own"
    if mode is Mode.INTERRUPT:
        return "Sending cancels this answer and starts a new one"
    if action in (Action.JOIN, Action.RESTART):
        return "Sending joins this answer"
    if action is Action.OFFER:
        return "Sending offers it to the agent for this answer"
    return _WHEN_A_STEER_JOINS.get(rows.phase, "Sending waits for this text to end")
