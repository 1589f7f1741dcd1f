"""Tells who has been let in, and what is kept about a person."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from turnkeeper.core.channel import Role
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import Pairing
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import traces
from turnkeeper.store.maintenance.traces import Subject
from turnkeeper.store.queries import people


@dataclass(frozen=True)
class Grant:
    """Someone who was let in by a code."""

    channel: str
    platform_id: str
    name: str
    role: Role


@dataclass(frozen=True)
class Access:
    pending: list[Pairing]
    granted: list[Grant]


@dataclass(frozen=True)
class Kept:
    """What forgetting a person would erase."""

    accounts: list[str]  # each as channel:id
    names: list[str]
    counts: dict[str, int]  # by the thing's name, in the singular


@dataclass(frozen=True)
class TheirFiles:
    """Says which of the workspace's files belong to a person who is being forgotten."""

    person_ids: tuple[int, ...]
    message_ids: set[int]
    turn_ids: set[int]
    was_posted_by_them: Callable[[str], bool]  # is given the name of a file that came with someone else's message


class Lingering(Enum):
    """Where erased text can still be found."""

    NOWHERE = auto()
    IN_POSTGRESQL = auto()  # until it reuses the space
    IN_SQLITE = auto()  # until the programs that are reading the store close it


@dataclass(frozen=True)
class Forgotten:
    wrote_meanwhile: bool  # what they wrote after it began is kept
    lingering: Lingering


def access(tx: Transaction, now: float) -> Access:
    granted = [
        Grant(channel, platform_id, person.name, person.role)
        for channel, platform_id, person in people.granted(tx)
        if person.role
    ]
    return Access(people.pending_pairings(tx, now), granted)


def subject(tx: Transaction, channel: str, platform_id: str) -> Subject:
    """Returns the person with that id, together with their linked accounts."""
    found = traces.subject(tx, channel, platform_id)
    if found is None:
        raise SetupError(
            f"Nobody is known as {channel}:{platform_id}: they never wrote to the bot, or are forgotten already. "
            "Use their id on the platform, not their name."
        )
    return found


def kept(tx: Transaction, who: Subject) -> Kept:
    return Kept([":".join(account) for account in who.accounts], sorted(who.names), traces.tally(tx, who))
