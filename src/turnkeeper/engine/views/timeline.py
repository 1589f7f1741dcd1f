"""Turns a conversation's events into things with a beginning and an end, which the page draws."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto

from turnkeeper.core.chat_settings import SettingsByChat
from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import Conversation, Delivery, DeliveryKind, Event, MessageKind, Turn
from turnkeeper.core.states import Ending, JobState, State
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation import downtime
from turnkeeper.engine.conversation.activity import COLD_START
from turnkeeper.engine.features import why
from turnkeeper.engine.views import background, status
from turnkeeper.engine.views.background import JobSummary
from turnkeeper.engine.views.status import Summary
from turnkeeper.store.queries import browse
from turnkeeper.store.queries.conversations import ConversationRows

EVENTS = 400
JOBS = 100

_CRASHED = "The gateway was down"
_RESTARTED = "The gateway was restarting"


class SpanKind(StrEnum):
    START = auto()
    REQUEST = auto()
    BACKOFF = auto()
    TOOL = auto()
    APPROVAL = auto()
    MARK = auto()  # it takes no time
    DELIVERY = auto()
    DOWN = auto()  # from when the gateway was last seen at work until the work went on


class Outcome(StrEnum):
    OK = auto()
    FAILED = auto()
    DROPPED = auto()
    UNKNOWN = auto()  # the gateway went down meanwhile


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
    EventKind.RESTARTED: Outcome.DROPPED,
    EventKind.ENDED: Outcome.DROPPED,
}
_TOOL_OUTCOMES = {EventKind.TOOL_CANCELLED: Outcome.DROPPED, EventKind.TOOL_UNKNOWN: Outcome.UNKNOWN}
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
    call_id: str | None = None

    def close(self, event: Event, outcome: Outcome) -> None:
        self.end = event.at
        self.outcome = outcome
        if event.kind is not EventKind.ENDED and event.kind not in _BEGINNINGS:  # their details are not about this span
            self.detail = event.detail


@dataclass(frozen=True)
class Try:
    turn: int
    taken_at: float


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
    earlier_tries: list[Try]  # the turns that took it before that one


@dataclass(frozen=True)
class TurnSpan:
    id: int
    model: str
    start: float
    end: float | None
    ending: Ending | None
    cause: str  # why it was parked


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
    found = browse.jobs_between(rows.tx, rows.chat_id, rows.id, since, until, JOBS)
    jobs = [_until_last_seen(rows, background.summary(rows.tx, job, rows.now), spans) for job in found]
    own_job = _until_last_seen(rows, background.summary(rows.tx, rows.job, rows.now), spans) if rows.job else None

    return Timeline(
        conversation=status.summary(rows, chats),
        now=rows.now,
        more=first > 1,
        first=first,
        messages=_messages(rows, events),
        turns=_turns(turns, events),
        spans=spans,
        jobs=jobs,
        own_job=own_job,
    )


def _turns(turns: list[Turn], events: list[Event]) -> list[TurnSpan]:
    causes = {event.turn_id: event.detail for event in events if event.kind is State.PARKED}
    return [
        TurnSpan(
            id=turn.id,
            model=turn.agent.label,
            start=turn.opened_at,
            end=turn.ended_at,
            ending=turn.ending,
            cause=causes.get(turn.id, "") if turn.ending is Ending.PARKED else "",
        )
        for turn in turns
    ]


def _until_last_seen(rows: ConversationRows, job: JobSummary, spans: list[Span]) -> JobSummary:
    """Ends a command that a crash cut off where it was last seen to run, and adds the downtime to the spans."""
    if job.state is not JobState.CUT_OFF or job.ended_at is None:
        return job
    last_seen = max(job.started_at, rows.tx.get(Conversation, job.own_conversation).alive_at or 0)
    if last_seen >= job.ended_at:
        return job
    spans.append(Span(SpanKind.DOWN, None, _CRASHED, last_seen, job.ended_at))
    return replace(job, ended_at=last_seen)


def _messages(rows: ConversationRows, events: list[Event]) -> list[MessageSpan]:
    messages = browse.messages_numbered(rows.tx, rows.id, {event.message for event in events})
    tries: dict[int | None, list[Try]] = {}
    for event in events:
        if event.kind in (State.TAKEN, State.JOINED) and event.turn_id:
            tries.setdefault(event.message, []).append(Try(event.turn_id, event.at))
    return [
        MessageSpan(
            number=number,
            text=one_line(message.content.text),
            sender=message.sender_name,
            kind=message.kind,
            state=message.state,
            stored_at=message.stored_at,
            taken_at=tries[number][-1].taken_at if number in tries else None,
            settled_at=message.settled_at,
            turn=message.turn_id,
            earlier_tries=[one for one in tries.get(number, ()) if one.turn != message.turn_id],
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
        if kind in (EventKind.RESUMED, EventKind.PAUSED):
            down = _went_down(event, spans, running)
            spans.append(down)
            running = [down] if down.end is None else []
        for span, outcome in _closed_by(kind, event, running):
            span.close(event, outcome)
            running.remove(span)
        if kind in _BEGINNINGS:
            label = event.detail or why.WORDS[kind]
            spans.append(Span(_BEGINNINGS[kind], event.turn_id, label, event.at, call_id=event.call_id))
            running.append(spans[-1])
        elif kind in _MARKS:
            spans.append(Span(SpanKind.MARK, event.turn_id, why.WORDS[kind], event.at, event.at, detail=event.detail))
    return spans


def _went_down(event: Event, spans: list[Span], running: list[Span]) -> Span:
    """Ends the running spans where the gateway was last seen at work, and returns the span of its absence.

    A pause is recorded as the gateway stops, and lasts until the turn goes on. A crash is recorded only afterwards.
    """
    if event.kind is EventKind.PAUSED:
        down = Span(SpanKind.DOWN, event.turn_id, _RESTARTED, event.at)
    else:
        seen = [span.end or span.start for span in spans if span.turn == event.turn_id]
        if (seconds := downtime.seconds_in(event.detail)) is not None:
            seen.append(event.at - seconds)
        down = Span(SpanKind.DOWN, event.turn_id, _CRASHED, max(seen, default=event.at), event.at)
    for span in running:
        span.end = down.start
        if span.kind is SpanKind.TOOL:
            span.outcome, span.detail = Outcome.UNKNOWN, "It ran at least this long, and may have had its effect."
        else:
            span.outcome = Outcome.DROPPED
    return down


def _closed_by(kind: EventKind, event: Event, running: list[Span]) -> list[tuple[Span, Outcome]]:
    """Returns the running spans that the event ends, each with its outcome."""
    detail = event.detail
    tools = [span for span in running if span.kind is SpanKind.TOOL]
    if running and running[0].kind is SpanKind.DOWN:
        goes_on = kind in _BEGINNINGS or kind is EventKind.ENDED
        return [(running[0], Outcome.OK)] if goes_on else []
    if kind in _STEPS or (kind is EventKind.ENDED and detail == Ending.ANSWERED):
        return [(span, Outcome.OK) for span in running]
    if kind in _STEP_OUTCOMES:
        return [(span, _STEP_OUTCOMES[kind]) for span in running]
    if kind is EventKind.TOOL_DONE:  # calls that run side by side end in any order
        return [(span, Outcome.FAILED if detail else Outcome.OK) for span in tools if span.call_id == event.call_id][:1]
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
