"""Reads a session's whole record, for an export."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from turnkeeper.core.errors import SetupError
from turnkeeper.core.record import Body
from turnkeeper.core.rows import Session
from turnkeeper.store.db.store import Store
from turnkeeper.store.queries import transcripts
from turnkeeper.store.queries.conversations import ConversationRows


@dataclass(frozen=True)
class Entry:
    number: int
    turn: int | None
    at: float
    body: Body


@dataclass(frozen=True)
class Transcript:
    conversation: int
    session: int  # its number
    channel: str
    title: str
    started_at: float
    job: int | None  # set if it is a job's, where no person speaks and the one message is its task
    belongs_to: str  # the built-in agent
    entries: Iterator[Entry]  # read from the store as they are asked for


def of(store: Store, rows: ConversationRows, number: int | None) -> Transcript:
    """Returns the session with that number, or the current one if no number is given."""
    session = _session(rows, number)
    entries = _entries(store, transcripts.parts(rows.tx, session))
    channel, job = rows.conversation.channel, rows.conversation.job_id
    return Transcript(
        rows.id, session.number, channel, session.title, session.started_at, job, session.belongs_to, entries
    )


def _session(rows: ConversationRows, number: int | None) -> Session:
    if number is None and rows.conversation.session_id:
        return rows.session
    if number is not None and (session := rows.past.session_numbered(number)):
        return session
    latest = max((session.number for session in rows.past.latest_sessions(1)), default="none")
    raise SetupError(f"There is no such session. Conversation {rows.id} has {latest}.")


def _entries(store: Store, parts: Iterable[tuple[int, int]]) -> Iterator[Entry]:
    """Yields the entries a page at a time. Each page is a short transaction, so a slow reader holds up nobody."""
    for session_id, last in parts:
        after = 0
        while page := store.run_now(partial(transcripts.page, session_id=session_id, after=after, last=last)):
            entries = [Entry(*row) for row in page]
            yield from entries
            after = entries[-1].number
