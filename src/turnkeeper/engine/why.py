"""Tells what became of a message, from its events."""

from itertools import groupby

from turnkeeper.core.rows import Event, Message
from turnkeeper.core.text import local, one_line
from turnkeeper.store.ledger import Ledger

LINES = 24

WORDS = {
    "stored": "Stored",
    "waiting": "Put to wait",
    "edited": "Edited",
    "deleted": "Deleted",
    "taken": "Taken by a turn",
    "joined": "Joined the running turn",
    "offered": "Offered to the agent",
    "offer_refused": "The agent did not take it yet",
    "agent_ready": "The agent started",
    "prompted": "The agent was prompted",
    "approval": "The agent asked for approval",
    "approval_closed": "The request was closed",
    "asked": "The model was asked",
    "restarted": "The request was dropped to take in a follow-up",
    "withheld": "An answer was withheld, since newer input had overtaken it",
    "failed": "The request failed",
    "remedy": "The context was cut down",
    "schedule_paused": "A schedule was paused",
    "schedule_skipped": "A schedule's firing was skipped",
    "summarised": "The session was summarised",
    "summary_failed": "No summary could be made",
    "unfetched": "A file could not be used",
    "tool": "A tool was started",
    "tool_denied": "A tool call was denied",
    "tool_skipped": "Tool calls were skipped",
    "tool_cancelled": "A tool was cancelled",
    "tool_unknown": "A tool's outcome is unknown",
    "paused": "Paused for a restart of the gateway",
    "resumed": "Resumed after the gateway went down",
    "answered": "Answered",
    "applied": "Carried out",
    "stopped": "Stopped",
    "withdrawn": "Withdrawn",
    "refused": "Refused",
    "parked": "Parked",
    "dropped": "Unsent parts of the reply were dropped by /stop",
    "delayed": "The answer could not be sent yet",
    "unconfirmed": "It is unknown whether the answer arrived",
    "delivered": "The answer was delivered",
    "undeliverable": "The answer could not be delivered",
}


def explain(ledger: Ledger, platform_id: str) -> str:
    message = _subject(ledger, platform_id)
    if message is None:
        return "I have no record of that message." if platform_id else "You have sent no message yet."
    return account(ledger, message)


def account(ledger: Ledger, message: Message) -> str:
    lines = _lines([event for event in ledger.history_of(message) if event.kind in WORDS])
    if len(lines) > LINES:
        lines[LINES // 2 : -LINES // 2] = [f"… {len(lines) - LINES} more …"]
    title = one_line(message.content.text, 40) or "no text"
    heading = f'Message {message.number} ("{title}") of {local(message.stored_at):%Y-%m-%d %Z}: {message.state}.'
    return "\n".join([heading, *lines])


def _subject(ledger: Ledger, platform_id: str) -> Message | None:
    """The message replied to, or the one that the reply replied to had answered, or else the latest."""
    if not platform_id:
        return ledger.last_text()
    if message := ledger.message_called(platform_id):
        return message
    delivery = ledger.delivery_called(platform_id)
    return next(iter(ledger.messages_of(delivery.turn_id)), None) if delivery and delivery.turn_id else None


def _lines(events: list[Event]) -> list[str]:
    # A request that failed is told by its failure alone, so that an outage reads as one line.
    following = [event.kind for event in events[1:]] + [""]
    told = [event for event, then in zip(events, following, strict=False) if (event.kind, then) != ("asked", "failed")]
    lines = []
    for (kind, detail), run in groupby(told, lambda event: (event.kind, event.detail)):
        first, *more = run
        line = f"{local(first.at):%H:%M:%S} {WORDS[kind]}" + (f": {one_line(detail, 300)}" if detail else "")
        lines.append(line + (f" ({len(more) + 1} times, until {local(more[-1].at):%H:%M:%S})" if more else ""))
    return lines
