"""What is stored per channel account: who polls it, and the work that it has."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, bindparam, literal, select, union

from turnkeeper.core.channel import Address
from turnkeeper.core.jobs import Job
from turnkeeper.core.rows import Poller
from turnkeeper.core.states import State
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import conversations, deliveries, messages, pollers, schedules, turns
from turnkeeper.store.db.transaction import Transaction

SET_ASIDE_KEPT = 1000

_POLLER = select(pollers).where(pollers.c.channel == bindparam("channel"), pollers.c.account == bindparam("account"))
_POLLER_AT_ONCE = Prepared(_POLLER)


class Need(NamedTuple):
    """A job that the rows call for."""

    job: Job
    conversation_id: int
    owner: str | None
    epoch: int
    address: Address


def _needs(job: Job, conversation_id: ColumnElement[int], *conditions: ColumnElement[bool]) -> Select[Any, Any]:
    return select(literal(job.value).label("job"), conversation_id.label("id")).where(*conditions)


_NEEDS = union(
    _needs(Job.DRIVE, messages.c.conversation_id, messages.c.settled_at.is_(None), messages.c.state != State.PARKED),
    _needs(Job.DRIVE, turns.c.conversation_id, turns.c.ended_at.is_(None)),
    _needs(Job.DRIVE, conversations.c.id, conversations.c.parked_until <= bindparam("now")),
    _needs(
        Job.START_SCHEDULES,
        schedules.c.conversation_id,
        schedules.c.ended_at.is_(None),
        schedules.c.due_at <= bindparam("now"),
        ~schedules.c.paused,
    ),
    _needs(Job.SEND, deliveries.c.conversation_id, deliveries.c.done_at.is_(None)),
    _needs(Job.SUMMARISE, conversations.c.id, conversations.c.summary.is_not(None)),
).subquery()
_WORK = Prepared(
    select(
        _NEEDS.c.job,
        _NEEDS.c.id,
        conversations.c.owner,
        conversations.c.epoch,
        *(conversations.c[name] for name in Address.__annotations__),
    )
    .join_from(_NEEDS, conversations, _NEEDS.c.id == conversations.c.id)
    .order_by(_NEEDS.c.id, _NEEDS.c.job)
)


def work(tx: Transaction, now: float) -> list[Need]:
    found = tx.run(_WORK, now=now)
    return [
        Need(Job(job), conversation, owner, epoch, Address(*parts)) for job, conversation, owner, epoch, *parts in found
    ]


def poller(tx: Transaction, channel: str, account: str) -> Poller | None:
    return tx.first(Poller, _POLLER_AT_ONCE, channel=channel, account=account)


def locked_poller(tx: Transaction, channel: str, account: str, now: float) -> Poller:
    new = Poller(channel=channel, account=account, owner="", epoch=0, first_at=now, heard_at=now)
    return tx.first(Poller, _POLLER.with_for_update(), channel=channel, account=account) or tx.add(new)


def faults(tx: Transaction) -> list[Poller]:
    return tx.all(Poller, select(pollers).where(pollers.c.fault != ""))


def latest_places(tx: Transaction, channel: str, account: str) -> list[Address]:
    """Returns the account's chats and threads, the latest first."""
    ours = select(conversations.c.chat, conversations.c.thread).where(
        conversations.c.channel == channel, conversations.c.account == account
    )
    found = tx.execute(ours.order_by(conversations.c.active_at.desc()))
    return list(dict.fromkeys(Address(channel, account, chat, thread) for chat, thread in found))
