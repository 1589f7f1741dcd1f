"""Writes Hermes's sessions to the store, in short transactions that a later run can take up.

A session that Hermes has changed since the last run is written anew. But if its chat has gone on here meanwhile, what
was imported stays, and only Hermes's new messages are written, as a session of their own: a sequel.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial

from turnkeeper.core.context import View
from turnkeeper.core.record import Result, UserEntry
from turnkeeper.core.rows import Conversation, Session
from turnkeeper.core.text import count, one_line
from turnkeeper.importers.destinations import Destination, conversation_at
from turnkeeper.importers.hermes import record
from turnkeeper.importers.hermes.chats import Chats
from turnkeeper.importers.hermes.hermes_state import Extent, HermesRow, HermesState
from turnkeeper.importers.report import Report
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import imported
from turnkeeper.store.maintenance.imported import TimedEntry
from turnkeeper.store.queries import conversations
from turnkeeper.store.queries.past import PastRows

TITLE_CHARS = 50


@dataclass(frozen=True)
class _Progress:
    """How far one of Hermes's sessions has been imported. It is stored as a marker, under these field names."""

    session_id: int  # of the session here
    started_at: float
    last: int = 0  # the id of the last of Hermes's messages that is in
    extent: list[int] | None = None  # the `Extent` of Hermes's session, once all of it is in
    sequel: bool = False


def write(store: Store, chats: Chats, zone: str, report: Report, advance: Callable[[float], None]) -> None:
    """Writes every session that is new or has changed. `advance` is told of each further number of messages."""
    if chats.state is None:
        return
    sessions_written = entries_written = 0
    for theirs, destination in chats.located_sessions():
        one = _SessionImport(store, chats.state, theirs, destination)
        if progress := store.run_now(one.begin):
            entries_written += one.write(progress, zone, report, advance)
            sessions_written += 1
        else:
            advance(one.extent.messages)
    for address, destination in chats.destinations.items():
        if not store.run_now(partial(_make_current, destination=destination, hermes_id=chats.current.get(address))):
            why = "the chat has gone on here; /resume reaches what Hermes had"
            report.leave(f"Hermes's context in {address.channel}:{address.chat}", why)
    if sessions_written:
        report.carry(f"{count(sessions_written, 'session')}, with {count(entries_written, 'message')}")


class _SessionImport:
    """Imports one of Hermes's sessions."""

    def __init__(self, store: Store, state: HermesState, theirs: HermesRow, destination: Destination) -> None:
        self._store = store
        self._state = state
        self._theirs = theirs
        self._destination = destination
        self._marker = _marker(theirs["id"], destination)
        self.extent = state.extent(theirs["id"])

    def begin(self, tx: Transaction) -> _Progress | None:
        """Chooses or adds the session to write to. Returns None if there is nothing to write."""
        before = _recall(tx, self._marker)
        if before is None and self.extent.messages == 0:
            return None
        if before and before.extent and Extent(*before.extent) == self.extent:
            return None

        conversation = conversation_at(tx, self._destination)
        if before is None:
            session = self._add_session(tx, conversation)
            progress = _Progress(session.id, session.started_at)
        elif replaceable := _replaceable_session(tx, conversation, before):
            session = replaceable
            conversation.session_id = None  # a run that is cut short must not leave half a context
            progress = _Progress(session.id, session.started_at)
        elif self.extent.last_id > before.last:
            session = self._add_session(tx, conversation)
            progress = _Progress(session.id, session.started_at, last=before.last, sequel=True)
        else:
            return None
        session.title = one_line(str(self._theirs["title"] or ""), TITLE_CHARS)
        session.view = View()
        self._save(tx, progress)
        return progress

    def write(self, progress: _Progress, zone: str, report: Report, advance: Callable[[float], None]) -> int:
        """Writes the messages to the session that `begin` chose, and returns how many entries they made."""
        if not progress.sequel:
            while self._store.run_now(partial(self._clear_some, progress=progress)):
                pass
        written = 0
        not_shown = self.extent.messages
        rows = self._state.messages(self._theirs["id"], after=progress.last)
        for batch in record.batches(rows, self._destination.name or "someone", zone, report.mask):
            progress = replace(progress, last=batch.last_id)
            written += self._store.run_now(partial(self._append, progress=progress, batch=batch))
            step = min(len(batch.entries), not_shown)
            advance(step)
            not_shown -= step
        self._store.run_now(partial(self._save, progress=replace(progress, extent=list(self.extent))))
        advance(not_shown)
        return written

    def _add_session(self, tx: Transaction, conversation: Conversation) -> Session:
        number = PastRows(tx, conversation.id).next_session_number()
        return tx.add(Session(conversation_id=conversation.id, number=number, started_at=self._theirs["started_at"]))

    def _clear_some(self, tx: Transaction, progress: _Progress) -> bool:
        """Deletes a batch of what an earlier run wrote, and returns whether there is more."""
        conversation_at(tx, self._destination)  # for its lock
        session = tx.get(Session, progress.session_id)
        if session.last_entry:
            imported.shorten(tx, session, record.BATCH)
        return session.last_entry > 0

    def _append(self, tx: Transaction, progress: _Progress, batch: record.Batch) -> int:
        """Adds the batch to the session, and returns how many entries that made."""
        conversation = conversation_at(tx, self._destination)
        session = tx.get(Session, progress.session_id)
        entries = _without_repeats(tx, session, batch.entries) if progress.sequel else batch.entries
        imported.append(tx, conversation, session, entries)
        if not batch.in_context:
            session.view = View(through=session.last_entry)
        elif batch.summaries:
            summary = "\n\n".join([session.view.summary, *batch.summaries]).strip()
            session.view = replace(session.view, summary=summary)
        said = [entry.body.text for entry in entries if isinstance(entry.body, UserEntry)]
        if said and not session.title:
            session.title = one_line(said[0], TITLE_CHARS)
        conversation.active_at = max([conversation.active_at, *(entry.at for entry in entries)])
        self._save(tx, progress)
        return len(entries)

    def _save(self, tx: Transaction, progress: _Progress) -> None:
        imported.mark(tx, self._marker, asdict(progress))


def _marker(hermes_id: str, destination: Destination) -> str:
    return f"hermes:session:{destination.address.account}:{hermes_id}"


def _recall(tx: Transaction, marker: str) -> _Progress | None:
    stored = imported.recall(tx, marker)
    return _Progress(**stored) if stored else None


def _replaceable_session(tx: Transaction, conversation: Conversation, before: _Progress) -> Session | None:
    """Returns the session that an earlier run wrote, if writing it anew would lose nothing and bring nothing back."""
    if conversation.last_message or before.sequel:
        return None
    session = imported.find_session(tx, conversation, before.session_id, before.started_at)
    return None if session is None or imported.is_erased(tx, session) else session


def _without_repeats(tx: Transaction, sequel: Session, entries: list[TimedEntry]) -> list[TimedEntry]:
    """Returns the entries that no other session has. A compaction or a retry gives Hermes's old messages new ids."""
    recorded = imported.recorded_elsewhere(tx, sequel, {entry.at for entry in entries})
    new = []
    is_repeat = False
    for entry in entries:
        if not isinstance(entry.body, Result):  # a result goes with its call
            is_repeat = (entry.at, entry.body.text) in recorded
        if not is_repeat:
            new.append(entry)
    return new


def _make_current(tx: Transaction, destination: Destination, hermes_id: str | None) -> bool:
    """Puts the chat in the session that Hermes would go on with. Returns False if it stays in one that it has here."""
    conversation = conversations.find(tx, destination.address)
    if conversation is None:
        return True
    session = None
    if hermes_id and (progress := _recall(tx, _marker(hermes_id, destination))):
        session = imported.find_session(tx, conversation, progress.session_id, progress.started_at)
    has_gone_on_here = conversation.last_message and conversation.session_id
    if not has_gone_on_here:
        conversation.session_id = session.id if session else None
    return session is None or conversation.session_id == session.id
