"""Gives the agent the chance to save notes from the talk that a summary is about to replace.

No person is asking, so it gets less than a turn does. It is shown no tool's call or result, and can only add notes.
A group's notes come from what the group was shown. In a personal group, its admin's come from their own words alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from turnkeeper.core import limits, wording
from turnkeeper.core.channel_abilities import OnlyReplies
from turnkeeper.core.commands import reply_topic
from turnkeeper.core.compose import compose
from turnkeeper.core.context import Context, View
from turnkeeper.core.record import Body, Entry, Response, SystemNote, UserEntry
from turnkeeper.core.rows import Message
from turnkeeper.core.speakers import escaped
from turnkeeper.core.text import clip
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import memory
from turnkeeper.store.queries import lookups, notes, records
from turnkeeper.store.queries.notes import Scope

ENTRIES = 1000  # the latest are gone through
ENTRY_CHARS = 2000
NEW_NOTES = 5  # about one person or group, at one summary


@dataclass(frozen=True)
class Reading:
    """Talk that may hold something worth a note about one person or group."""

    whose: Scope
    talk: tuple[Entry, ...]
    known: tuple[str, ...]  # the notes that there are


@dataclass(frozen=True)
class Review:
    """The session's entries after one number and through another, divided by whose notes may come of them."""

    session_id: int
    after: int
    through: int
    readings: tuple[Reading, ...]


def plan(chat: ConversationTx, through: int) -> Review | None:
    """Returns what has yet to be gone through up to that entry, if anything has."""
    if chat.rows.job or isinstance(chat.channel, OnlyReplies):  # where nobody would be told of a note
        return None
    session = chat.rows.session
    through = min([through, *(message.entry - 1 for message in chat.rows.unanswered if message.entry)])
    if through <= session.noted:
        return None
    view = View(through=max(session.noted, through - ENTRIES), swaps=session.view.swaps)
    entries = [
        entry for entry in Context.of(records.read(chat.tx, session, view), view, ()).entries if entry.number <= through
    ]
    readings = []
    for whose, talk in _by_scope(chat, entries):
        known = tuple(note.text for note in notes.of(chat.tx, whose))
        if len(known) < limits.NOTES and any(isinstance(entry.body, UserEntry) for entry in talk):
            readings.append(Reading(whose, tuple(map(_shortened, talk)), known))
    return Review(session.id, session.noted, through, tuple(readings)) if readings else None


def _by_scope(chat: ConversationTx, entries: list[Entry]) -> list[tuple[Scope, list[Entry]]]:
    owners = memory.scope(chat, [])
    if chat.conversation.private:
        return [(owners, [entry for entry in entries if _is_talk(entry.body) or _is_about_a_message(entry.body)])]
    shown = [entry for entry in entries if _is_talk(entry.body) and _is_for_the_group(entry.body)]
    if not (owners.people and entries):
        return [(memory.group_scope(chat), shown)]
    # The entry of the owner's message also has what others wrote: the posts that were overheard, and what it quotes.
    span = entries[0].number, entries[-1].number
    theirs = lookups.taken_from(chat.tx, chat.rows.session.id, owners.people, *span)
    standing = {entry.number for entry in entries}
    own_words = [_typed(message) for message in theirs if message.entry in standing and _is_own(message)]
    numbers = {message.entry for message in theirs}
    return [(owners, own_words), (memory.group_scope(chat), [entry for entry in shown if entry.number not in numbers])]


def _is_own(message: Message) -> bool:
    return not (message.content.forwarded_from or message.content.outside)


def _typed(message: Message) -> Entry:
    """Returns an entry with only what the message's sender typed."""
    text = escaped(wording.own_words(message.content.text))
    return Entry(message.entry or 0, replace(compose([message]), text=text))


def _is_talk(body: Body) -> bool:
    return isinstance(body, UserEntry | Response) and bool(body.text)


def _is_about_a_message(body: Body) -> bool:
    """Returns whether it may change what a person said, as an edit or a /stop does."""
    return isinstance(body, SystemNote) and body.audience is None and not body.posted


def _is_for_the_group(body: Body) -> bool:
    """Returns False for an answer that never reached the group, or that was written with someone's own notes."""
    return not (isinstance(body, Response) and (body.unshown or body.audience.person is not None))


def _shortened(entry: Entry) -> Entry:
    """Returns the entry with only the start of its words, and with no calls or files."""
    body, text = entry.body, clip(entry.body.text, ENTRY_CHARS)
    if isinstance(body, UserEntry):
        return Entry(entry.number, replace(body, text=text, files=(), as_typed=""))
    return Entry(entry.number, Response(text) if isinstance(body, Response) else replace(body, text=text))


def save(chat: ConversationTx, review: Review, written: Sequence[Sequence[str]]) -> None:
    """Saves and announces what was written for each reading, in the commit that marks the talk as gone through.

    Nothing is saved if that mark has moved meanwhile, as it does when a note or a person is erased.
    """
    session = chat.rows.session
    if (session.id, session.noted) != (review.session_id, review.after):
        return
    session.noted = review.through
    for reading, texts in zip(review.readings, written, strict=True):
        whose = memory.scope(chat, []) if reading.whose.people else memory.group_scope(chat)
        if whose.people != reading.whose.people:  # an account was linked or parted meanwhile
            continue
        known = notes.of(chat.tx, whose)
        outside = session.outside or any(note.outside for note in known)
        room = max(min(NEW_NOTES, limits.NOTES - len(known)), 0)
        cleaned = dict.fromkeys(memory.cleaned(chat.options, text) for text in texts)
        new = [text for text in cleaned if 0 < len(text) <= limits.NOTE_CHARS and all(n.text != text for n in known)]
        if said := [memory.announcement(memory.add(chat, whose, text, outside=outside)) for text in new[:room]]:
            # Under a person's topic, the notice is erased with them even in a group.
            chat.say("\n".join(said), reply_topic(chat.conversation.person_id) if whose.people else None)
