"""Says what a conversation is doing now, in words that claim only what the rows show."""

from dataclasses import dataclass
from typing import Literal

from turnkeeper.core.states import Phase, State
from turnkeeper.core.text import one_line
from turnkeeper.core.turn_agent import Acp
from turnkeeper.store.queries.conversations import ConversationRows

ActivityKind = Literal["idle", "starting", "working", "writing", "tool", "approval", "retrying", "parked"]

COLD_START = "Starting the agent"


@dataclass(frozen=True)
class Activity:
    kind: ActivityKind
    text: str
    until: float | None = None  # when it will go on by itself
    cause: str = ""


_IN_PHASE = {
    Phase.BETWEEN: Activity("working", "Working"),
    Phase.ASKING: Activity("working", "Waiting for the model"),
    Phase.PROMPTING: Activity("working", "The agent is at work"),
    Phase.SHOWING: Activity("writing", "Writing"),
    Phase.AWAITING: Activity("working", "Waiting for a job"),
    Phase.TOOL: Activity("tool", "Running a tool"),
    Phase.APPROVAL: Activity("working", "Working"),  # the request has just been answered
}


def of(rows: ConversationRows) -> Activity:
    conversation = rows.conversation
    if asked := rows.approvals_asked():
        return Activity("approval", "Waiting for approval", cause=one_line(asked[0].question.title))
    if rows.turn and rows.phase is Phase.STARTING:
        text = preparation(rows)
        return Activity("starting" if text == COLD_START else "working", text)
    if rows.turn and rows.phase is Phase.BACKING_OFF:
        return Activity("retrying", "Waiting to try again", conversation.retry.at, conversation.retry.cause)
    if rows.turn:
        return _IN_PHASE[rows.phase]
    if parked := rows.bundles(State.PARKED):
        events = reversed(rows.past.history_of(parked[-1][0]))
        cause = next((event.detail for event in events if event.kind is State.PARKED), "")
        return Activity("parked", "Kept for another try", conversation.parked_until, cause)
    return Activity("idle", "Idle")


def preparation(rows: ConversationRows) -> str:
    """Returns what a turn in phase STARTING is doing."""
    assert rows.turn
    if any(message.unfetched for message in rows.unanswered):
        return "Reading what came with it"
    return COLD_START if isinstance(rows.turn.agent, Acp) else "Shortening the conversation"
