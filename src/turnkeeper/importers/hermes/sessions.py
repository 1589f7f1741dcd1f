"""Writes Hermes's sessions to the store, in short transactions that a later run can take up."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial

from turnkeeper.core.context import View
from turnkeeper.core.record import UserEntry
from turnkeeper.core.rows import Conversation, Person, Session
from turnkeeper.core.text import count, one_line
from turnkeeper.importers.hermes import record
from turnkeeper.importers.hermes.chats import Chats, Place
from turnkeeper.importers.hermes.hermes_state import Record
from turnkeeper.importers.hermes.report import Report
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import imported
from turnkeeper.store.queries import conversations, people


@dataclass(frozen=True)
class Progress:
    """Of one of Hermes's sessions."""

    session_id: int
    started_at: float
    last: int = 0  # the id of the last message that is in
    extent: list[int] | None = None  # what Hermes's was when all were
    sequel: bool = False  # it holds only what came after a session that may have gone on here


def person(tx: Transaction, channel: str, user: str, name: str) -> Person:
    return people.find(tx, channel, user) or people.add(tx, channel, user, name or user)


def conversation_at(tx: Transaction, place: Place) -> Conversation:
    conversation = conversations.find_or_add(tx, place.address)
    if place.user and not conversation.person_id:
        conversation.private = True
        conversation.person_id = person(tx, place.address.channel, place.user, place.name).id
    return conversation


def write(store: Store, chats: Chats, zone: str, report: Report, advance: Callable[[float], None]) -> None:
    """A session that Hermes has changed is written anew, unless its chat has gone on here."""
    written = entries = 0
    for theirs, place in chats:
        assert chats.state
        name, extent = _name(theirs["id"], place), chats.state.extent(theirs["id"])
        progress = store.run_now(partial(_begin, theirs=theirs, place=place, extent=extent))
        shown = 0
        if progress:
            while not progress.sequel and store.run_now(partial(_clear, progress=progress, place=place)):
                pass
            rows = chats.state.messages(theirs["id"], progress.last)
            for batch in record.batches(rows, place.name or "someone", zone, report.mask):
                progress = replace(progress, last=batch.last)
                entries += store.run_now(partial(_append, name=name, progress=progress, place=place, batch=batch))
                advance(step := min(len(batch.bodies), extent[0] - shown))
                shown += step
            store.run_now(partial(imported.mark, name=name, value=asdict(replace(progress, extent=extent))))
            written += 1
        advance(extent[0] - shown)
    for address, place in chats.places.items():
        if not store.run_now(partial(_enter, place=place, current=chats.current.get(address))):
            why = "the chat has gone on here; /resume reaches what Hermes had"
            report.leave(f"Hermes's context in {address.channel}:{address.chat}", why)
    if written:
        report.carry(f"{count(written, 'session')}, with {count(entries, 'message')}")


def _name(session_id: str, place: Place) -> str:
    return f"hermes:session:{place.address.account}:{session_id}"


def _begin(tx: Transaction, theirs: Record, place: Place, extent: list[int]) -> Progress | None:
    """None if there is nothing to write."""
    name = _name(theirs["id"], place)
    before = Progress(**known) if (known := imported.recall(tx, name)) else None
    if (before.extent == extent) if before else not extent[0]:
        return None
    conversation = conversation_at(tx, place)
    session = before and imported.find_session(tx, conversation, before.session_id, before.started_at)
    if before and session and not (conversation.last_message or before.sequel or imported.is_erased(tx, session)):
        conversation.session_id = None  # a run that is cut short must not leave half a context
        progress = Progress(session.id, session.started_at)
    elif before and extent[2] <= before.last:
        return None
    else:
        latest = conversations.ConversationRows(tx, conversation, 0).past.latest_sessions(1)
        number = latest[0].number + 1 if latest else 1
        session = tx.add(Session(conversation_id=conversation.id, number=number, started_at=theirs["started_at"]))
        progress = Progress(session.id, session.started_at, before.last if before else 0, sequel=bool(before))
    session.title, session.view = one_line(str(theirs["title"] or ""), 50), View()
    imported.mark(tx, name, asdict(progress))
    return progress


def _clear(tx: Transaction, progress: Progress, place: Place) -> bool:
    """Whether there is more to clear."""
    conversation_at(tx, place)  # for its lock
    if (session := tx.get(Session, progress.session_id)).last_entry:
        imported.shorten(tx, session, record.BATCH)
    return bool(session.last_entry)


def _append(tx: Transaction, name: str, progress: Progress, place: Place, batch: record.Batch) -> int:
    conversation, session, bodies = conversation_at(tx, place), tx.get(Session, progress.session_id), batch.bodies
    if progress.sequel:  # a compaction or a retry gives old messages new ids
        had, kept, old = imported.recorded_elsewhere(tx, session, {at for at, _ in bodies}), [], False
        for at, body in bodies:
            old = old if body.kind == "result" else (at, body.text) in had  # a result goes with its call
            kept += [] if old else [(at, body)]
        bodies = kept
    imported.append(tx, conversation, session, [imported.TimedEntry(*one) for one in bodies])
    if not batch.live:
        session.view = View(through=session.last_entry)
    elif batch.summaries:
        summary = "\n\n".join([session.view.summary, *batch.summaries]).strip()
        session.view = replace(session.view, summary=summary)
    session.title = session.title or next((one_line(b.text, 50) for _, b in bodies if isinstance(b, UserEntry)), "")
    conversation.active_at = max([conversation.active_at, *(at for at, _ in bodies)])
    imported.mark(tx, name, asdict(progress))
    return len(bodies)


def _enter(tx: Transaction, place: Place, current: str | None) -> bool:
    """False if the chat stays in another session than Hermes's."""
    if not (conversation := conversations.find(tx, place.address)):
        return True
    known = imported.recall(tx, _name(current, place)) if current else None
    session = known and imported.find_session(tx, conversation, known["session_id"], known["started_at"])
    if not (conversation.last_message and conversation.session_id):
        conversation.session_id = session.id if session else None
    return not session or conversation.session_id == session.id
