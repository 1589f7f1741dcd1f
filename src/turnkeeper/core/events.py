"""Names what can happen in a conversation. `/why`, the timeline and the event stream are drawn from these events."""

from enum import StrEnum, auto


class EventKind(StrEnum):
    """An event other than a message's change of state, whose kind is the new `State`. The values are stored."""

    # Of a message.
    EDITED = auto()
    DELETED = auto()
    OFFER_REFUSED = auto()
    BRANCHED = auto()  # it was sent again in a new chat, whose name is the detail

    # Of a turn.
    PREPARING = auto()
    ASKED = auto()
    RESPONDED = auto()
    RESTARTED = auto()
    WITHHELD = auto()
    FAILED = auto()
    BACKING_OFF = auto()
    CONTEXT_FIXED = "remedy"
    UNFETCHED = auto()
    AGENT_READY = auto()
    PROMPTED = auto()
    PAUSED = auto()
    RESUMED = auto()
    JOB_STARTED = auto()
    AWAITING = auto()
    ENDED = auto()

    # Of a tool call.
    TOOL = auto()
    TOOL_DONE = auto()
    TOOL_DENIED = auto()
    TOOL_SKIPPED = auto()
    TOOL_CANCELLED = auto()
    TOOL_UNKNOWN = auto()
    APPROVAL = auto()
    APPROVAL_CLOSED = auto()

    # Of a delivery.
    DELIVERED = auto()  # an answer
    SENT = auto()  # anything else
    DELAYED = auto()
    UNCONFIRMED = auto()
    UNSENT = auto()
    DROPPED = auto()

    # Of the conversation.
    BRANCH_BEGAN = auto()  # all before this is a copy from the chat whose name is the detail
    SUMMARISED = auto()
    SUMMARY_FAILED = auto()
    SCHEDULE_PAUSED = auto()
    SCHEDULE_SKIPPED = auto()
    CLOCK_SET_BACK = auto()
