"""Finds what is kept about a person."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Table, false, func, or_, select

from turnkeeper.core import speakers
from turnkeeper.core.text import one_line
from turnkeeper.store.db import tables
from turnkeeper.store.db.tables import conversations, identities, messages, pairings, sessions
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import people


@dataclass(frozen=True)
class Subject:
    """Someone, with their linked accounts."""

    accounts: tuple[tuple[str, str], ...]  # each a channel, and their id on it
    people: tuple[int, ...]  # none for a stranger
    names: frozenset[str]  # those that nobody else is known by, for what was stored without an id
    own: tuple[int, ...]  # the conversations that are erased whole
    shared: tuple[int, ...]  # the others in which they may have been heard

    @property
    def ids(self) -> set[str]:
        return {platform_id for _, platform_id in self.accounts}

    @property
    def tags(self) -> set[str]:
        return {speakers.tag(platform_id) for platform_id in self.ids}

    def wrote(self, sender: str, name: str) -> bool:
        """Whether a post is theirs. It goes by the poster's id, and by the name only if no id was stored."""
        return sender in self.ids if sender else one_line(name, 64) in self.names


def subject(tx: Transaction, channel: str, platform_id: str) -> Subject | None:
    person = people.find(tx, channel, platform_id)
    circle = people.linked_accounts(tx, person.id) if person else []
    ids = tuple(one.id for one in circle)
    accounts = tuple(people.identity(tx, one) for one in ids) or ((channel, platform_id),)
    own = _own(tx, accounts, ids)
    aside = tables.set_aside.c
    set_aside = select(aside.id).where(aside.channel == channel, aside.sender == platform_id).limit(1)
    if not (ids or own or tx.execute(set_aside).first()):
        return None
    channels = {channel for channel, _ in accounts}
    spoken = select(messages.c.conversation_id, messages.c.sender_name).distinct()
    spoke = tx.execute(spoken.where(messages.c.sender_id.in_(ids))).all()
    groups = select(conversations.c.id).where(conversations.c.channel.in_(channels), ~conversations.c.private)
    shared = {*tx.execute(groups).scalars(), *(where for where, _ in spoke)} - own
    names = {one.name for one in circle} | {name for _, name in spoke}
    names |= set(tx.execute(select(pairings.c.name).where(pairings_of(accounts))).scalars())
    others = select(tables.people.c.name).join(identities).where(identities.c.channel.in_(channels))
    names -= set(tx.execute(others.where(tables.people.c.name.in_(names), tables.people.c.id.not_in(ids))).scalars())
    known = frozenset(one_line(name, 64) for name in names) - {""}
    return Subject(accounts, ids, known, tuple(sorted(own)), tuple(sorted(shared)))


def _own(tx: Transaction, accounts: tuple[tuple[str, str], ...], ids: tuple[int, ...]) -> set[int]:
    """Their private chats, those that they have to themselves in a group, and whatever branched from any."""
    column = conversations.c
    unclaimed = column.private & column.person_id.is_(None)  # a stranger's
    by_address = (
        (column.channel == channel) & ((column.person == name) | (unclaimed & (column.chat == name)))
        for channel, name in accounts
    )
    asked = column.id.in_(select(pairings.c.conversation_id).where(pairings_of(accounts)))
    theirs = or_(column.private & column.person_id.in_(ids), asked, *by_address)
    found = select(column.id).where(theirs).cte(recursive=True)
    base = sessions.alias()
    branches = select(sessions.c.conversation_id).join(base, base.c.id == sessions.c.base_id)
    found = found.union(branches.join(found, found.c.id == base.c.conversation_id))
    return set(tx.execute(select(found.c.id)).scalars())


def pairings_of(accounts: tuple[tuple[str, str], ...]) -> ColumnElement[bool]:
    return or_(false(), *((pairings.c.channel == where) & (pairings.c.platform_id == name) for where, name in accounts))


def tally(tx: Transaction, who: Subject) -> dict[str, int]:
    """How many there are of each, by its name in the singular."""

    def rows(table: Table, *conditions: ColumnElement[bool]) -> int:
        return tx.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()

    private, theirs = messages.c.conversation_id.in_(who.own), messages.c.sender_id.in_(who.people)
    files = tables.attachments.c.message_id.in_(select(messages.c.id).where(private | theirs))
    schedules = tables.schedules.c
    return {
        "conversation": len(who.own),
        "private message": rows(messages, private, messages.c.sender_name != ""),
        "group message": rows(messages, ~private, theirs),
        "stored file": rows(tables.attachments, files),
        "note": rows(tables.memories, tables.memories.c.person_id.in_(who.people)),
        "permit": rows(tables.permits, tables.permits.c.person_id.in_(who.people)),
        "schedule": rows(tables.schedules, schedules.person_id.in_(who.people), schedules.ended_at.is_(None)),
    }
