"""Tells the page who asks to be let in, who has which role and why, and what each has allowed for good."""

from dataclasses import dataclass
from typing import Literal

from turnkeeper.core.channel import Role
from turnkeeper.core.rows import Pairing, Person
from turnkeeper.engine.conversation.options import Options
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import people

Source = Literal["settings", "code", "channel"]


@dataclass(frozen=True)
class Member:
    id: int | None  # None if the settings name them, and they have yet to write
    channel: str
    platform_id: str
    name: str
    role: Role
    source: Source  # of their role


@dataclass(frozen=True)
class Allowed:
    id: int
    tool: str
    pattern: str
    person: str  # their name
    channel: str  # of their account
    agent: str
    in_one_session: bool


@dataclass(frozen=True)
class Membership:
    requests: list[Pairing]
    members: list[Member]  # the admins first
    allowed: list[Allowed]


def membership(tx: Transaction, options: Options, now: float) -> Membership:
    allowed = [
        Allowed(
            one.id,
            one.rule.tool,
            str(one.rule),
            tx.get(Person, one.person_id).name,
            people.identity(tx, one.person_id)[0],
            one.belongs_to,
            bool(one.session_id),
        )
        for one in people.allow_rules_of(tx, None)
    ]
    members = sorted(_members(tx, options), key=lambda member: member.role is not Role.ADMIN)
    return Membership(people.pending_pairings(tx, now), members, allowed)


def _members(tx: Transaction, options: Options) -> list[Member]:
    """The settings come before a code, and a code before the channel, as they do in `access.role_now`."""
    members, unseen = [], dict(options.roles)
    for channel, platform_id, person in people.everyone(tx):
        listed = unseen.pop((channel, platform_id), None)
        if role := listed or person.role or person.vouched:
            source: Source = "settings" if listed else "code" if person.role else "channel"
            members.append(Member(person.id, channel, platform_id, person.name, role, source))
    return members + [Member(None, *account, account[1], role, "settings") for account, role in unseen.items()]
