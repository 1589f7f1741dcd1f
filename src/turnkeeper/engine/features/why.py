"""Tells what became of a message, from its events."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from turnkeeper.core.rows import Event, Message, Turn
from turnkeeper.core.states import State
from turnkeeper.core.text import local, one_line
from turnkeeper.engine.conversation import trace
from turnkeeper.store.queries.conversations import ConversationRows

LINES = 24
CALLS = 50  # lines for tool calls, besides those

_CALLS = ("tool", "tool_denied")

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


def account(rows: ConversationRows, message: Message, *, guest: bool = False) -> str:
    """Returns the message's history. For a `guest`, it lacks the details of what was done with others' rights."""
    events = [event for event in rows.past.history_of(message) if event.kind in WORDS]
    lines = _shortened(_lines(list(_for_guest(rows, message, events)) if guest else events))
    title = one_line(message.content.text, 40) or "no text"
    heading = f'Message {message.number} ("{title}") of {local(message.stored_at):%Y-%m-%d %Z}: {message.state}.'
    return "\n".join([heading, *lines])


def _for_guest(rows: ConversationRows, message: Message, events: list[Event]) -> Iterator[Event]:
    """Yields the events, with a turn's details only if the guest began it and while it held their message."""
    held = False
    for event in events:
        theirs = event.turn_id is not None and rows.tx.get(Turn, event.turn_id).initiator_id == message.sender_id
        own = event.message is not None
        shown = theirs or event.kind != State.PARKED if own else theirs and held
        yield event if shown else replace(event, detail="")
        if own and event.kind in tuple(State):
            held = event.kind in (State.TAKEN, State.JOINED)


def _shortened(lines: list[tuple[str, str]]) -> list[str]:
    """Leaves out the middle of a long history. Tool calls are counted apart, so that other lines displace none."""
    left_out: set[int] = set()
    for about_calls, most in ((True, CALLS), (False, LINES)):
        places = [place for place, (kind, _) in enumerate(lines) if (kind in _CALLS) == about_calls]
        left_out.update(places[most // 2 : -most // 2])
    first = min(left_out, default=None)
    return [
        f"… {len(left_out)} more …" if place == first else line
        for place, (_, line) in enumerate(lines)
        if place == first or place not in left_out
    ]


def _lines(events: list[Event]) -> list[tuple[str, str]]:
    """Returns the lines, each after the kind of its event."""
    # A request that failed is told by its failure alone, so that an outage reads as one line.
    following = [event.kind for event in events[1:]] + [""]
    told = [event for event, then in zip(events, following, strict=False) if (event.kind, then) != ("asked", "failed")]
    lines = []
    for (kind, detail), run in groupby(told, lambda event: (event.kind, event.detail)):
        first, *more = run
        shown = one_line(detail, trace.CALL_CHARS if kind in _CALLS else 300)
        line = f"{local(first.at):%H:%M:%S} {WORDS[kind]}" + (f": {shown}" if shown else "")
        times = f" ({len(more) + 1} times, until {local(more[-1].at):%H:%M:%S})" if more else ""
        lines.append((kind, line + times))
    return lines
