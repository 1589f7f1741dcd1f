"""Finds what is kept about a person."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Table, false, func, or_, select, union

from turnkeeper.core import speakers
from turnkeeper.core.rows import Person
from turnkeeper.core.text import one_line
from turnkeeper.store.db import tables
from turnkeeper.store.db.tables import IS_A_CHAT, conversations, identities, jobs, messages, pairings, sessions
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import people
from turnkeeper.store.queries.past import FROM_A_PERSON

ERASED = "[Erased]"

Accounts = tuple[tuple[str, str], ...]  # each is a channel, and someone's id on it

# The condition that a person sent a message. A job's task, a result and a post are only in their name.
_BY_HAND = FROM_A_PERSON & messages.c.conversation_id.in_(select(conversations.c.id).where(IS_A_CHAT))


@dataclass(frozen=True)
class Subject:
    """The person who is to be forgotten, with their linked accounts."""

    accounts: Accounts
    people: tuple[int, ...]  # the ids of their rows; a stranger has none
    names: frozenset[str]  # those that nobody else is known by, for what was stored without an id
    own: tuple[int, ...]  # the chats that are erased whole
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
    found = select(column.id).where(theirs, IS_A_CHAT).cte(recursive=True)
    base = sessions.alias()
    branches = select(sessions.c.conversation_id).join(base, base.c.id == sessions.c.base_id)
    found = found.union(branches.join(found, found.c.id == base.c.conversation_id))
    return set(tx.execute(select(found.c.id)).scalars())


def _heard_in(tx: Transaction, accounts: Accounts, person_ids: tuple[int, ...]) -> set[int]:
    """Returns the chats that they wrote in or had a job in, and the groups on their channels."""
    channels = {channel for channel, _ in accounts}
    may_have_heard = conversations.c.channel.in_(channels) & ~conversations.c.private
    wrote_in = select(messages.c.conversation_id).where(messages.c.sender_id.in_(person_ids))
    had_a_job_in = select(jobs.c.chat_id).where(jobs.c.person_id.in_(person_ids))
    found = may_have_heard | conversations.c.id.in_(union(wrote_in, had_a_job_in))
    return set(tx.execute(select(conversations.c.id).where(IS_A_CHAT, found)).scalars())


def _names(tx: Transaction, accounts: Accounts, linked: list[Person]) -> frozenset[str]:
    """Returns the names that they have gone by, and that nobody else on their channels has."""
    person_ids = [person.id for person in linked]
    as_sender = select(messages.c.sender_name).where(messages.c.sender_id.in_(person_ids), _BY_HAND)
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


def jobs_of(who: Subject) -> ColumnElement[bool]:
    """Returns the condition that a job is erased with them: it is for them, or for a chat of their own."""
    return jobs.c.person_id.in_(who.people) | jobs.c.chat_id.in_(who.own)


def tally(tx: Transaction, who: Subject) -> dict[str, int]:
    """Returns how many things of each kind would be erased, by the kind's name in the singular."""

    def count(table: Table, *conditions: ColumnElement[bool]) -> int:
        return tx.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()

    private = messages.c.conversation_id.in_(who.own)
    theirs = messages.c.sender_id.in_(who.people)
    not_erased = messages.c.sender_name != ""
    files = tables.attachments.c.message_id.in_(select(messages.c.id).where(private | theirs))
    schedules = tables.schedules.c
    return {
        "conversation": len(who.own),
        "private message": count(messages, private, not_erased, _BY_HAND),
        "group message": count(messages, ~private, theirs, _BY_HAND),
        "job": count(jobs, jobs_of(who), jobs.c.digest != ERASED),
        "job result": count(messages, private | theirs, not_erased, messages.c.job_id.is_not(None)),
        "other post": count(messages, private | theirs, not_erased, ~FROM_A_PERSON, messages.c.job_id.is_(None)),
        "stored file": count(tables.attachments, files),
        "note": count(tables.memories, tables.memories.c.person_id.in_(who.people)),
        "permit": count(tables.permits, tables.permits.c.person_id.in_(who.people)),
        "schedule": count(tables.schedules, schedules.person_id.in_(who.people), schedules.ended_at.is_(None)),
    }
