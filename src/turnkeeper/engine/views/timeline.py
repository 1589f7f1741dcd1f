"""A conversation's events, as things with a beginning and an end."""

from dataclasses import dataclass

from turnkeeper.core.rows import Delivery, DeliveryKind, Event, MessageKind
from turnkeeper.core.states import Ending, State
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation.activity import COLD_START
from turnkeeper.engine.features import why
from turnkeeper.store.queries import browse
from turnkeeper.store.queries.conversations import ConversationRows

EVENTS = 400

# A turn does one of these at a time, so each lasts until the next, or until an event of `_OUTCOMES`.
_STEPS = {"preparing": "start", "asked": "request", "prompted": "request", "backing_off": "backoff"}
_OUTCOMES = {
    "agent_ready": "ok",
    "responded": "ok",
    "remedy": "ok",
    "failed": "failed",
    "resumed": "failed",
    "restarted": "dropped",
    "paused": "dropped",
    "ended": "dropped",
}
_TOOL_OUTCOMES = {"tool_cancelled": "dropped", "tool_unknown": "failed"}
_MARKS = {
    "schedule_paused",
    "schedule_skipped",
    "tool_denied",
    "resumed",
    "paused",
    "restarted",
    "withheld",
    "remedy",
    "summarised",
    "summary_failed",
    "unconfirmed",
}


@dataclass
class Span:
    kind: str
    turn: int | None
    label: str
    start: float
    end: float | None = None
    outcome: str | None = None
    detail: str = ""

    def close(self, event: Event, outcome: str) -> None:
        self.end, self.outcome = event.at, outcome
        self.detail = event.detail if event.kind != "ended" and event.kind not in _STEPS else ""


def of(rows: ConversationRows, before: int | None) -> dict[str, object]:
    events = browse.events_before(rows.tx, rows.id, before or rows.conversation.last_event + 1, EVENTS, talk=False)
    messages = browse.messages_numbered(rows.tx, rows.id, {event.message for event in events})
    turns = browse.turns_in(rows.tx, {event.turn_id for event in events})
    taken = {event.message: event.at for event in events if event.kind in (State.TAKEN, State.JOINED)}
    sent = browse.deliveries_in(rows.tx, {event.delivery_id for event in events})
    deliveries = [*sent.values(), *([] if before else rows.outbox.all())]
    spans = _spans([event for event in events if event.message is None])
    for span in spans:
        if span.end is None and span.turn != rows.turn_id:  # its end is past the events that were read
            span.end = events[-1].at
    return {
        "more": bool(events) and events[0].number > 1,
        "first": events[0].number if events else 0,
        "messages": [
            {
                "number": number,
                "text": one_line(message.content.text),
                "sender": message.sender_name,
                "kind": message.kind,
                "state": message.state,
                "stored_at": message.stored_at,
                "taken_at": taken.get(number),
                "settled_at": message.settled_at,
                "turn": message.turn_id,
            }
            for number, message in sorted(messages.items())
            if message.kind is not MessageKind.EDIT
        ],
        "turns": [
            {"id": t.id, "model": t.agent.label, "start": t.opened_at, "end": t.ended_at, "ending": t.ending}
            for t in turns
        ],
        "spans": [*spans, *(_delivery(d) for d in deliveries if d.kind is not DeliveryKind.REMOVAL)],
    }


def _spans(events: list[Event]) -> list[Span]:
    spans: list[Span] = []
    running: list[Span] = []
    for event in events:
        kind = event.kind
        if kind == "prompted" and running and running[-1].label == COLD_START:
            spans.remove(running.pop())  # the agent was warm
        for span, outcome in _closed_by(event, running):
            span.close(event, outcome)
            running.remove(span)
        if kind in _STEPS or kind in ("tool", "approval"):
            spans.append(Span(_STEPS.get(kind, kind), event.turn_id, event.detail or why.WORDS[kind], event.at))
            running.append(spans[-1])
        elif kind in _MARKS:
            spans.append(Span("mark", event.turn_id, why.WORDS[kind], event.at, event.at, detail=event.detail))
    return spans


def _closed_by(event: Event, running: list[Span]) -> list[tuple[Span, str]]:
    kind, tools = event.kind, [span for span in running if span.kind == "tool"]
    if kind in _STEPS or kind in _OUTCOMES:
        outcome = "ok" if (kind, event.detail) == ("ended", Ending.ANSWERED) else _OUTCOMES.get(kind, "ok")
        return [(span, outcome) for span in running]
    if kind == "tool_done":
        return [(span, "failed" if event.detail else "ok") for span in tools[:1]]
    if kind in _TOOL_OUTCOMES:
        return [(span, _TOOL_OUTCOMES[kind]) for span in tools]
    if kind == "approval_closed":
        return [(span, "ok") for span in running if span.kind == "approval"][:1]
    if kind == "tool" and any(span.kind == "request" for span in running):
        return [(span, "ok") for span in tools]  # a hosted agent's tools are known only by their starts
    return []


def _delivery(delivery: Delivery) -> Span:
    outcome = None if delivery.done_at is None else "ok" if delivery.platform_id else "failed"
    detail = one_line(delivery.chunk.text)
    return Span("delivery", delivery.turn_id, delivery.kind, delivery.queued_at, delivery.done_at, outcome, detail)
