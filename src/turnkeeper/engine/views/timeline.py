"""Turns a conversation's events into things with a beginning and an end, which the page draws."""

from dataclasses import dataclass
from enum import StrEnum, auto

from turnkeeper.core.chat_settings import SettingsByChat
from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import Delivery, DeliveryKind, Event, MessageKind
from turnkeeper.core.states import Ending, State
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation.activity import COLD_START
from turnkeeper.engine.features import why
from turnkeeper.engine.views import background, status
from turnkeeper.engine.views.background import JobSummary
from turnkeeper.engine.views.status import Summary
from turnkeeper.store.queries import browse
from turnkeeper.store.queries.conversations import ConversationRows

EVENTS = 400
JOBS = 100


class SpanKind(StrEnum):
    START = auto()
    REQUEST = auto()
    BACKOFF = auto()
    TOOL = auto()
    APPROVAL = auto()
    MARK = auto()  # it takes no time
    DELIVERY = auto()


class Outcome(StrEnum):
    OK = auto()
    FAILED = auto()
    DROPPED = auto()


# A turn does one of these at a time, so each lasts until the next, or until an event of `_STEP_OUTCOMES`.
_STEPS = {
    EventKind.PREPARING: SpanKind.START,
    EventKind.ASKED: SpanKind.REQUEST,
    EventKind.PROMPTED: SpanKind.REQUEST,
    EventKind.BACKING_OFF: SpanKind.BACKOFF,
}
_BEGINNINGS = _STEPS | {EventKind.TOOL: SpanKind.TOOL, EventKind.APPROVAL: SpanKind.APPROVAL}
_STEP_OUTCOMES = {
    EventKind.AGENT_READY: Outcome.OK,
    EventKind.RESPONDED: Outcome.OK,
    EventKind.CONTEXT_FIXED: Outcome.OK,
    EventKind.FAILED: Outcome.FAILED,
    EventKind.RESUMED: Outcome.FAILED,
    EventKind.RESTARTED: Outcome.DROPPED,
    EventKind.PAUSED: Outcome.DROPPED,
    EventKind.ENDED: Outcome.DROPPED,
}
_TOOL_OUTCOMES = {EventKind.TOOL_CANCELLED: Outcome.DROPPED, EventKind.TOOL_UNKNOWN: Outcome.FAILED}
_MARKS = {
    EventKind.SCHEDULE_PAUSED,
    EventKind.SCHEDULE_SKIPPED,
    EventKind.TOOL_DENIED,
    EventKind.AWAITING,
    EventKind.RESUMED,
    EventKind.PAUSED,
    EventKind.RESTARTED,
    EventKind.WITHHELD,
    EventKind.CONTEXT_FIXED,
    EventKind.SUMMARISED,
    EventKind.SUMMARY_FAILED,
    EventKind.UNCONFIRMED,
}


@dataclass
class Span:
    """One thing that a turn did, or one delivery. It has no end while it lasts."""

    kind: SpanKind
    turn: int | None
    label: str
    start: float
    end: float | None = None
    outcome: Outcome | None = None
    detail: str = ""

    def close(self, event: Event, outcome: Outcome) -> None:
        self.end = event.at
        self.outcome = outcome
        if event.kind is not EventKind.ENDED and event.kind not in _STEPS:  # their details are not about this span
            self.detail = event.detail


@dataclass(frozen=True)
class MessageSpan:
    number: int
    text: str
    sender: str
    kind: MessageKind
    state: State
    stored_at: float
    taken_at: float | None
    settled_at: float | None
    turn: int | None


@dataclass(frozen=True)
class TurnSpan:
    id: int
    model: str
    start: float
    end: float | None
    ending: Ending | None


@dataclass(frozen=True)
class Timeline:
    conversation: Summary
    now: float
    more: bool  # there are earlier events
    first: int  # the number of the first event that was read
    messages: list[MessageSpan]
    turns: list[TurnSpan]
    spans: list[Span]
    jobs: list[JobSummary]  # whose results come to this conversation
    own_job: JobSummary | None  # set if this is a job's conversation


def of(rows: ConversationRows, before: int | None, chats: SettingsByChat) -> Timeline:
    """Returns the timeline of the events before that one, or of the latest if none is given."""
    events = browse.events_before(rows.tx, rows.id, before or rows.conversation.last_event + 1, EVENTS, talk=False)
    first = events[0].number if events else 0
    turns = browse.turns_in(rows.tx, {event.turn_id for event in events})

    spans = _spans([event for event in events if event.message is None])
    for span in spans:
        if span.end is None and span.turn != rows.turn_id:  # its end is past the events that were read
            span.end = events[-1].at

    deliveries = list(browse.deliveries_in(rows.tx, {event.delivery_id for event in events}).values())
    if not before:
        deliveries += rows.outbox.all()
    spans += [_delivery(delivery) for delivery in deliveries if delivery.kind is not DeliveryKind.REMOVAL]

    since = events[0].at if first > 1 else 0
    until = events[-1].at if before and events else rows.now
    jobs = browse.jobs_between(rows.tx, rows.chat_id, rows.id, since, until, JOBS)

    return Timeline(
        conversation=status.summary(rows, chats),
        now=rows.now,
        more=first > 1,
        first=first,
        messages=_messages(rows, events),
        turns=[TurnSpan(turn.id, turn.agent.label, turn.opened_at, turn.ended_at, turn.ending) for turn in turns],
        spans=spans,
        jobs=[background.summary(rows.tx, job, rows.now) for job in jobs],
        own_job=background.summary(rows.tx, rows.job, rows.now) if rows.job else None,
    )


def _messages(rows: ConversationRows, events: list[Event]) -> list[MessageSpan]:
    messages = browse.messages_numbered(rows.tx, rows.id, {event.message for event in events})
    taken_at = {event.message: event.at for event in events if event.kind in (State.TAKEN, State.JOINED)}
    return [
        MessageSpan(
            number=number,
            text=one_line(message.content.text),
            sender=message.sender_name,
            kind=message.kind,
            state=message.state,
            stored_at=message.stored_at,
            taken_at=taken_at.get(number),
            settled_at=message.settled_at,
            turn=message.turn_id,
        )
        for number, message in sorted(messages.items())
        if message.kind is not MessageKind.EDIT
    ]


def _spans(events: list[Event]) -> list[Span]:
    spans: list[Span] = []
    running: list[Span] = []
    for event in events:
        kind = event.kind
        if isinstance(kind, State):
            continue
        if kind is EventKind.PROMPTED and running and running[-1].label == COLD_START:
            spans.remove(running.pop())  # the agent was warm
        for span, outcome in _closed_by(kind, event.detail, running):
            span.close(event, outcome)
            running.remove(span)
        if kind in _BEGINNINGS:
            spans.append(Span(_BEGINNINGS[kind], event.turn_id, event.detail or why.WORDS[kind], event.at))
            running.append(spans[-1])
        elif kind in _MARKS:
            spans.append(Span(SpanKind.MARK, event.turn_id, why.WORDS[kind], event.at, event.at, detail=event.detail))
    return spans


def _closed_by(kind: EventKind, detail: str, running: list[Span]) -> list[tuple[Span, Outcome]]:
    """Returns the running spans that such an event ends, each with its outcome."""
    tools = [span for span in running if span.kind is SpanKind.TOOL]
    if kind in _STEPS or (kind is EventKind.ENDED and detail == Ending.ANSWERED):
        return [(span, Outcome.OK) for span in running]
    if kind in _STEP_OUTCOMES:
        return [(span, _STEP_OUTCOMES[kind]) for span in running]
    if kind is EventKind.TOOL_DONE and tools:
        return [(tools[0], Outcome.FAILED if detail else Outcome.OK)]
    if kind in _TOOL_OUTCOMES:
        return [(span, _TOOL_OUTCOMES[kind]) for span in tools]
    if kind is EventKind.APPROVAL_CLOSED:
        return [(span, Outcome.OK) for span in running if span.kind is SpanKind.APPROVAL][:1]
    if kind is EventKind.TOOL and any(span.kind is SpanKind.REQUEST for span in running):
        return [(span, Outcome.OK) for span in tools]  # an ACP agent's tools are known only by their starts
    return []


def _delivery(delivery: Delivery) -> Span:
    span = Span(SpanKind.DELIVERY, delivery.turn_id, delivery.kind, delivery.queued_at)
    span.detail = one_line(delivery.chunk.text)
    if delivery.done_at is not None:
        span.end = delivery.done_at
        span.outcome = Outcome.OK if delivery.platform_id else Outcome.FAILED
    return span
