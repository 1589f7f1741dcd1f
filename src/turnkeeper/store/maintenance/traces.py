"""Finds what is kept about a person."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Table, false, func, or_, select, union

from turnkeeper.core import speakers
from turnkeeper.core.rows import Person
from turnkeeper.core.text import one_line
from turnkeeper.store.db import tables
from turnkeeper.store.db.tables import conversations, identities, messages, pairings, sessions
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import people

Accounts = tuple[tuple[str, str], ...]  # each is a channel, and someone's id on it


@dataclass(frozen=True)
class Subject:
    """The person who is to be forgotten, with their linked accounts."""

    accounts: Accounts
    people: tuple[int, ...]  # the ids of their rows; a stranger has none
    names: frozenset[str]  # those that nobody else is known by, for what was stored without an id
    own: tuple[int, ...]  # the conversations that are erased whole
    shared: tuple[int, ...]  # the others in which they may have been heard

    @property
    def ids(self) -> set[str]:
        """Their ids on their platforms."""
        return {platform_id for _, platform_id in self.accounts}

    @property
    def tags(self) -> set[str]:
        """The tags by which a group's record tells them from others of the same name."""
        return {speakers.tag(platform_id) for platform_id in self.ids}

    def wrote(self, sender: str, name: str) -> bool:
        """Returns whether a post is theirs. It goes by the poster's id, and by the name only if no id was stored."""
        return sender in self.ids if sender else one_line(name, 64) in self.names


def subject(tx: Transaction, channel: str, platform_id: str) -> Subject | None:
    """Returns the person who has that id on that channel, or None if nothing is kept about them."""
    person = people.find(tx, channel, platform_id)
    linked = people.linked_accounts(tx, person.id) if person else []
    person_ids = tuple(one.id for one in linked)
    accounts = tuple(people.identity(tx, person_id) for person_id in person_ids) or ((channel, platform_id),)
    own = _own_conversations(tx, accounts, person_ids)
    if not (person or own or _has_update_set_aside(tx, channel, platform_id)):
        return None
    shared = _heard_in(tx, accounts, person_ids) - own
    return Subject(accounts, person_ids, _names(tx, accounts, linked), tuple(sorted(own)), tuple(sorted(shared)))


def _has_update_set_aside(tx: Transaction, channel: str, platform_id: str) -> bool:
    column = tables.set_aside.c
    query = select(column.id).where(column.channel == channel, column.sender == platform_id)
    return tx.execute(query.limit(1)).first() is not None


def _own_conversations(tx: Transaction, accounts: Accounts, person_ids: tuple[int, ...]) -> set[int]:
    """Returns their private chats, those that they have to themselves in a group, and whatever branched from any."""
    column = conversations.c
    of_a_stranger = column.private & column.person_id.is_(None)
    by_address = (
        (column.channel == channel) & ((column.person == platform_id) | (of_a_stranger & (column.chat == platform_id)))
        for channel, platform_id in accounts
    )
    asked_to_pair = column.id.in_(select(pairings.c.conversation_id).where(pairings_of(accounts)))
    theirs = or_(column.private & column.person_id.in_(person_ids), asked_to_pair, *by_address)
    found = select(column.id).where(theirs).cte(recursive=True)
    base = sessions.alias()
    branches = select(sessions.c.conversation_id).join(base, base.c.id == sessions.c.base_id)
    found = found.union(branches.join(found, found.c.id == base.c.conversation_id))
    return set(tx.execute(select(found.c.id)).scalars())


def _heard_in(tx: Transaction, accounts: Accounts, person_ids: tuple[int, ...]) -> set[int]:
    """Returns the conversations that they wrote in, and the groups on their channels, which may have heard them."""
    channels = {channel for channel, _ in accounts}
    groups = select(conversations.c.id).where(conversations.c.channel.in_(channels), ~conversations.c.private)
    wrote_in = select(messages.c.conversation_id).where(messages.c.sender_id.in_(person_ids))
    return set(tx.execute(union(groups, wrote_in)).scalars())


def _names(tx: Transaction, accounts: Accounts, linked: list[Person]) -> frozenset[str]:
    """Returns the names that they have gone by, and that nobody else on their channels has."""
    person_ids = [person.id for person in linked]
    as_sender = select(messages.c.sender_name).where(messages.c.sender_id.in_(person_ids))
    as_stranger = select(pairings.c.name).where(pairings_of(accounts))
    names = {person.name for person in linked} | set(tx.execute(union(as_sender, as_stranger)).scalars())
    column = tables.people.c
    of_others = (
        select(column.name)
        .join(identities)
        .where(identities.c.channel.in_({channel for channel, _ in accounts}))
        .where(column.name.in_(names), column.id.not_in(person_ids))
    )
    names -= set(tx.execute(of_others).scalars())
    return frozenset(one_line(name, 64) for name in names) - {""}


def pairings_of(accounts: Accounts) -> ColumnElement[bool]:
    """Returns the condition that a pairing request is from one of those accounts."""
    from_each = [
        (pairings.c.channel == channel) & (pairings.c.platform_id == platform_id) for channel, platform_id in accounts
    ]
    return or_(false(), *from_each)


def tally(tx: Transaction, who: Subject) -> dict[str, int]:
    """Returns how many things of each kind would be erased, by the kind's name in the singular."""

    def count(table: Table, *conditions: ColumnElement[bool]) -> int:
        return tx.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()

    private = messages.c.conversation_id.in_(who.own)
    theirs = messages.c.sender_id.in_(who.people)
    files = tables.attachments.c.message_id.in_(select(messages.c.id).where(private | theirs))
    schedules = tables.schedules.c
    return {
        "conversation": len(who.own),
        "private message": count(messages, private, messages.c.sender_name != ""),
        "group message": count(messages, ~private, theirs),
        "stored file": count(tables.attachments, files),
        "note": count(tables.memories, tables.memories.c.person_id.in_(who.people)),
        "permit": count(tables.permits, tables.permits.c.person_id.in_(who.people)),
        "schedule": count(tables.schedules, schedules.person_id.in_(who.people), schedules.ended_at.is_(None)),
    }
