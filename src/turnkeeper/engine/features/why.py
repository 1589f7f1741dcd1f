"""Tells what became of a message or a job, from its events."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import Event, Job, Message, MessageKind, Turn
from turnkeeper.core.states import State
from turnkeeper.core.text import capitalised, local, one_line
from turnkeeper.engine.conversation import trace
from turnkeeper.engine.features.jobs import overseeing
from turnkeeper.store.queries import browse, jobs
from turnkeeper.store.queries.conversations import ConversationRows

LINES = 24
CALLS = 50  # lines for tool calls, besides those
JOBS = 20  # that a history lists at its end

_CALLS = (EventKind.TOOL, EventKind.TOOL_DENIED)

WORDS: dict[State | EventKind, str] = {
    State.STORED: "Stored",
    State.WAITING: "Waiting",
    EventKind.EDITED: "Edited",
    EventKind.DELETED: "Deleted",
    EventKind.BRANCHED: "Sent again in a branch",
    State.TAKEN: "Work on the answer began",
    State.JOINED: "Joined the answer under way",
    State.OFFERED: "Offered to the agent",
    EventKind.OFFER_REFUSED: "The agent did not take it yet",
    EventKind.AGENT_READY: "The agent started",
    EventKind.PROMPTED: "The agent was prompted",
    EventKind.APPROVAL: "The agent asked for approval",
    EventKind.APPROVAL_CLOSED: "The request was closed",
    EventKind.ASKED: "The model was asked",
    EventKind.RESTARTED: "The request was dropped to take in a follow-up",
    EventKind.WITHHELD: "A draft answer was dropped, because more was written meanwhile",
    EventKind.FAILED: "The request failed",
    EventKind.CONTEXT_FIXED: "The conversation was shortened for the model",
    EventKind.SCHEDULE_PAUSED: "A schedule was paused",
    EventKind.SCHEDULE_SKIPPED: "A scheduled run was skipped",
    EventKind.SUMMARISED: "The session was summarised",
    EventKind.SUMMARY_FAILED: "No summary could be made",
    EventKind.UNFETCHED: "A file could not be used",
    EventKind.TOOL: "A tool was started",
    EventKind.TOOL_DENIED: "A tool call was denied",
    EventKind.TOOL_SKIPPED: "Tool calls were skipped",
    EventKind.TOOL_CANCELLED: "A tool was cancelled",
    EventKind.TOOL_UNKNOWN: "A tool's outcome is unknown",
    EventKind.JOB_STARTED: "A job was started",
    EventKind.AWAITING: "The answer waited for a job",
    EventKind.PAUSED: "Paused for a restart of the gateway",
    EventKind.RESUMED: "Resumed after the gateway went down",
    State.ANSWERED: "Answered",
    State.APPLIED: "Carried out",
    State.STOPPED: "Stopped",
    State.WITHDRAWN: "Withdrawn",
    State.REFUSED: "Refused",
    State.PARKED: "Kept for another try",
    EventKind.DROPPED: "Unsent parts of the reply were dropped by /stop",
    EventKind.DELAYED: "The answer could not be sent yet",
    EventKind.UNCONFIRMED: "It is unknown whether the answer arrived",
    EventKind.DELIVERED: "The answer was delivered",
    State.UNDELIVERABLE: "The answer could not be delivered",
}


# For a message's heading, where the state's own name is no ordinary word.
_STANDING = {
    State.OFFERED: "waiting",
    State.TAKEN: "being answered",
    State.JOINED: "being answered",
    State.PARKED: "kept for another try",
    State.APPLIED: "carried out",
}


def account(rows: ConversationRows, message: Message, *, guest: bool = False, zone: str = "") -> str:
    """Returns the message's history, with its times in that zone or else in the machine's.

    For a `guest`, it lacks the details of what was done with others' rights.
    """
    events = [event for event in rows.past.history_of(message) if event.kind in WORDS]
    lines = _shortened(_lines(list(_for_guest(rows, message, events)) if guest else events, zone))
    standing = _STANDING.get(message.state, message.state)
    day = f"{local(message.stored_at, zone):%Y-%m-%d %Z}"
    heading = f"Message {message.number} ({_title(message)}) of {day}: {standing}."
    related = _started(rows, events, message)
    if ended := jobs.numbered(rows.tx, message.job_id or 0):
        related.insert(0, ended)
    shown = [job for job in related if not guest or overseeing.is_guests_own(job, message.sender_id)]
    return "\n".join([heading, *lines, *_standing(rows, shown)])


def job_account(own: ConversationRows, zone: str = "") -> str:
    """Returns the history of the job whose conversation that is. All of it was done with its own person's rights."""
    job = own.job
    assert job
    events = job_events(own)
    lines = [
        f"Job {overseeing.describe(own.tx, job, own.now)}",
        f"{local(job.started_at, zone):%H:%M:%S} Started, on {local(job.started_at, zone):%Y-%m-%d %Z}",
        *_shortened(_lines(events, zone)),
    ]
    if job.ended_at is not None:
        lines.append(f"{local(job.ended_at, zone):%H:%M:%S} {capitalised(job.name)} {one_line(job.outcome, 300)}")
    return "\n".join([*lines, *_standing(own, _started(own, events))])


def job_events(own: ConversationRows) -> list[Event]:
    """Returns what a job's turns did. That its task is a message there is of no interest, unless that was parked."""
    events = browse.events_after(own.tx, own.id, 0, own.conversation.last_event)
    return [event for event in events if event.kind in WORDS and (event.message is None or event.kind is State.PARKED)]


def _title(message: Message) -> str:
    if message.kind is MessageKind.RESULT:
        return f"the result of {message.sender_name}"
    quoted = f'"{one_line(message.content.text, 40) or "no text"}"'
    return quoted if message.is_from_person else f"{quoted}, from {message.sender_name}"


def _started(rows: ConversationRows, events: list[Event], command: Message | None = None) -> list[Job]:
    """Returns the jobs that were started by the turns in those events, or else by that chat command."""
    starts = [event for event in events if event.kind is EventKind.JOB_STARTED]
    if turn_ids := {event.turn_id for event in starts if event.turn_id}:
        return browse.jobs_of_turns(rows.tx, rows.chat_id, turn_ids)
    job = jobs.keyed(rows.tx, command.key) if starts and command else None
    return [job] if job else []


def _standing(rows: ConversationRows, related: list[Job]) -> list[str]:
    """Returns a line on how each of those jobs stands now."""
    lines = [f"Job {overseeing.describe(rows.tx, job, rows.now)}" for job in related[:JOBS]]
    if len(related) > JOBS:
        lines.append(f"… {len(related) - JOBS} more jobs …")
    return [*lines, f"/why job {related[0].id} tells what that job has done."] if related else []


def _for_guest(rows: ConversationRows, message: Message, events: list[Event]) -> Iterator[Event]:
    """Yields the events, with a turn's details only if the guest began it and while it held their message."""
    held = False
    for event in events:
        their_turn = event.turn_id is not None and rows.tx.get(Turn, event.turn_id).initiator_id == message.sender_id
        if event.message is None:
            shown = their_turn and held
        else:
            shown = their_turn or event.kind is not State.PARKED  # a park's detail is its turn's failure
            if isinstance(event.kind, State):
                held = event.kind in (State.TAKEN, State.JOINED)
        yield event if shown else replace(event, detail="")


def _shortened(lines: list[tuple[State | EventKind, str]]) -> list[str]:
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


def _lines(events: list[Event], zone: str) -> list[tuple[State | EventKind, str]]:
    """Returns the lines, each after the kind of its event."""
    # A request that failed is told by its failure alone, so that an outage reads as one line.
    told: list[Event] = []
    for event in events:
        if event.kind is EventKind.FAILED and told and told[-1].kind is EventKind.ASKED:
            told.pop()
        told.append(event)
    lines = []
    for (kind, detail), run in groupby(told, lambda event: (event.kind, event.detail)):
        first, *more = run
        shown = one_line(detail, trace.CALL_CHARS if kind in _CALLS else 300)
        line = f"{local(first.at, zone):%H:%M:%S} {WORDS[kind]}" + (f": {shown}" if shown else "")
        times = f" ({len(more) + 1} times, until {local(more[-1].at, zone):%H:%M:%S})" if more else ""
        lines.append((kind, line + times))
    return lines
