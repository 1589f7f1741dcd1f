"""Finds and adds people, and keeps their pairing requests and the codes that we issue."""

from collections.abc import Collection

from sqlalchemy import bindparam, select, tuple_

from turnkeeper.core.channel import Role
from turnkeeper.core.rows import AllowRule, Conversation, Delivery, Message, Pairing, Person
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import (
    IS_A_CHAT,
    conversations,
    deliveries,
    identities,
    messages,
    pairings,
    people,
    permits,
    tokens,
)
from turnkeeper.store.db.transaction import Transaction

_ADMINS_CHATS = 100  # the most that are returned

_PERSON = Prepared(
    select(people)
    .join(identities)
    .where(identities.c.channel == bindparam("channel"), identities.c.platform_id == bindparam("platform_id"))
)
_LINKED = Prepared(select(people).where(people.c.same_as == bindparam("id"), people.c.same_as.is_not(None)))
_ADD_IDENTITY = Prepared(identities.insert().returning(identities.c.id))
_IDENTITY = Prepared(
    select(identities.c.channel, identities.c.platform_id).where(identities.c.person_id == bindparam("id"))
)


def find(tx: Transaction, channel: str, platform_id: str) -> Person | None:
    return tx.first(Person, _PERSON, channel=channel, platform_id=platform_id)


def add(tx: Transaction, channel: str, platform_id: str, name: str) -> Person:
    person = tx.add(Person(name=name))
    tx.run(_ADD_IDENTITY, person_id=person.id, channel=channel, platform_id=platform_id)
    return person


def granted(tx: Transaction) -> list[tuple[str, str, Person]]:
    """Returns the channel, the id on it, and the row of each person who was let in by a code."""
    persons = {person.id: person for person in tx.all(Person, select(people).where(people.c.role.is_not(None)))}
    found = tx.execute(select(identities).where(identities.c.person_id.in_(persons)).order_by(identities.c.id))
    return [(identity.channel, identity.platform_id, persons[identity.person_id]) for identity in found]


def everyone(tx: Transaction) -> list[tuple[str, str, Person]]:
    """Returns the channel, the id on it, and the row of each person, in the order in which they became known."""
    persons = {person.id: person for person in tx.all(Person, select(people))}
    found = tx.execute(select(identities).order_by(identities.c.id))
    return [(one.channel, one.platform_id, persons[one.person_id]) for one in found if one.person_id in persons]


def numbered(tx: Transaction, person_id: int) -> Person | None:
    return tx.first(Person, select(people).where(people.c.id == person_id))


def identity(tx: Transaction, person_id: int) -> tuple[str, str]:
    """Returns the person's channel, and their id on it."""
    [(channel, platform_id)] = tx.run(_IDENTITY, id=person_id)
    return channel, platform_id


def linked_accounts(tx: Transaction, person_id: int) -> list[Person]:
    """Returns all of someone's accounts, beginning with the one that the others were linked to."""
    person = tx.get(Person, person_id)
    first = tx.get(Person, person.same_as) if person.same_as else person
    return [first, *tx.all(Person, _LINKED, id=first.id)]


def allow_rules_of(tx: Transaction, person_id: int | None) -> list[AllowRule]:
    """Returns this person's allow rules, or everyone's if none is given."""
    query = select(permits).order_by(permits.c.id)
    return tx.all(AllowRule, query.where(permits.c.person_id == person_id) if person_id else query)


def admins_chats(tx: Transaction, listed: Collection[tuple[str, str]]) -> list[Conversation]:
    """Returns the admins' private chats, the latest first.

    `listed` has the channel and id of each admin whom the settings name, since the store knows only the others.
    """
    named = select(identities.c.person_id).where(
        identities.c.channel.in_({channel for channel, _ in listed}),  # SQLite uses no index for the pairs alone
        identities.c.platform_id.in_({platform_id for _, platform_id in listed}),
        tuple_(identities.c.channel, identities.c.platform_id).in_(listed),
    )
    admins = select(people.c.id).where(
        people.c.id.in_(named) | (people.c.role == Role.ADMIN) | (people.c.vouched == Role.ADMIN)
    )
    theirs = select(conversations).where(
        conversations.c.person_id.in_(admins), conversations.c.private, conversations.c.channel != "api", IS_A_CHAT
    )
    return tx.all(Conversation, theirs.order_by(conversations.c.active_at.desc()).limit(_ADMINS_CHATS))


def has_admin(tx: Transaction, channel: str) -> bool:
    """Returns whether a code has made anyone on that channel an admin."""
    admins = select(people).join(identities).where(people.c.role == Role.ADMIN, identities.c.channel == channel)
    return tx.first(Person, admins.limit(1)) is not None


def unsettled_from(tx: Transaction, person: Person) -> list[Message]:
    """Returns the person's messages that have no fate yet, in any conversation."""
    return tx.all(Message, select(messages).where(messages.c.settled_at.is_(None), messages.c.sender_id == person.id))


def pending_pairings(tx: Transaction, now: float) -> list[Pairing]:
    """Deletes the pairing requests that have expired, and returns the rest."""
    tx.execute(pairings.delete().where(pairings.c.expires_at <= now))
    return tx.all(Pairing, select(pairings).order_by(pairings.c.id))


def drop_pairing(tx: Transaction, pairing: Pairing) -> None:
    tx.execute(pairings.delete().where(pairings.c.id == pairing.id))


def notices_between(tx: Transaction, topic: str, since: float, until: float) -> list[Delivery]:
    """Returns the deliveries on that topic that were queued between those times in the chats of known people."""
    column = deliveries.c
    known = select(conversations.c.id).where(conversations.c.private, conversations.c.person_id.is_not(None))
    query = select(deliveries).where(column.conversation_id.in_(known), column.topic == topic)
    return tx.all(Delivery, query.where(column.queued_at.between(since, until)).order_by(column.conversation_id))


def token(tx: Transaction, name: str) -> str | None:
    """Returns the value that is stored under that name, if there is one."""
    return tx.execute(select(tokens.c.value).where(tokens.c.name == name)).scalar()


def set_token(tx: Transaction, name: str, value: str | None) -> None:
    """Stores the value under that name, or deletes what is there if the value is None."""
    if token(tx, name) == value:
        return
    tx.execute(tokens.delete().where(tokens.c.name == name))
    if value is not None:
        tx.execute(tokens.insert().values(name=name, value=value))
