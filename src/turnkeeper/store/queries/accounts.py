"""Finds what is stored for each channel account: who listens to it, and the work that its conversations need."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, bindparam, false, literal, literal_column, select, union

from turnkeeper.core.channel import Address
from turnkeeper.core.duties import Duty
from turnkeeper.core.rows import MessageKind, Poller
from turnkeeper.core.states import JobState, State
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import (
    ADDRESS_COLUMNS,
    IS_A_CHAT,
    conversations,
    deliveries,
    jobs,
    messages,
    pollers,
    schedules,
    turns,
)
from turnkeeper.store.db.transaction import Transaction

SET_ASIDE_KEPT = 1000  # the most updates that `aside` keeps, for all accounts together

_POLLER = select(pollers).where(pollers.c.channel == bindparam("channel"), pollers.c.account == bindparam("account"))
_PREPARED_POLLER = Prepared(_POLLER)
_LOCKED_POLLER = Prepared(_POLLER.with_for_update())


class Need(NamedTuple):
    """A duty that the rows call for."""

    duty: Duty
    conversation_id: int
    owner: str | None
    epoch: int
    is_news: bool  # a worker that is running already has not seen it, since another process stored it
    address_fields: list[str]

    @property
    def address(self) -> Address:
        """It is made only when asked for. Every turn in flight is found at each sweep, and has its worker already."""
        return Address(*self.address_fields)


def _needs(duty: Duty, conversation_id: ColumnElement[int], *conditions: ColumnElement[bool]) -> Select[Any, Any, Any]:
    return select(literal(duty.value).label("duty"), conversation_id.label("id"), false().label("news")).where(
        *conditions
    )


_DUTY_BY_VALUE = {duty.value: duty for duty in Duty}  # which is much faster than calling `Duty`
_JOB_RUNS = jobs.c.ended_at.is_(None)
_TO_ERASE = conversations.c.deletion == literal_column("'under_way'")  # spelt out, or its index would not be used
_UNSEEN = (messages.c.state == State.STORED) & (messages.c.kind != MessageKind.EDIT)
_NEEDS = union(
    select(
        literal(Duty.DRIVE.value).label("duty"), messages.c.conversation_id.label("id"), _UNSEEN.label("news")
    ).where(messages.c.settled_at.is_(None), messages.c.state != State.PARKED),
    _needs(Duty.DRIVE, turns.c.conversation_id, turns.c.ended_at.is_(None)),
    _needs(Duty.DRIVE, conversations.c.id, conversations.c.parked_until <= bindparam("now")),
    _needs(
        Duty.DRIVE,
        jobs.c.conversation_id,
        _JOB_RUNS,
        jobs.c.state == JobState.AGENT,
        select(conversations.c.parked_until)
        .where(conversations.c.id == jobs.c.conversation_id)
        .scalar_subquery()
        .is_(None),
    ),
    _needs(Duty.WATCH_COMMAND, jobs.c.conversation_id, _JOB_RUNS, jobs.c.state != JobState.AGENT),
    _needs(
        Duty.START_SCHEDULES,
        schedules.c.conversation_id,
        schedules.c.ended_at.is_(None),
        schedules.c.due_at <= bindparam("soon"),
        ~schedules.c.paused,
    ),
    _needs(Duty.SEND, deliveries.c.conversation_id, deliveries.c.done_at.is_(None)),
    _needs(Duty.SUMMARISE, conversations.c.id, conversations.c.summary.is_not(None)),
    _needs(Duty.SPEAK, messages.c.conversation_id, messages.c.unspoken.is_not(None)),
    _needs(Duty.ERASE, conversations.c.id, _TO_ERASE),
).subquery()
_WORK = Prepared(
    select(_NEEDS.c.duty, _NEEDS.c.id, _NEEDS.c.news, conversations.c.owner, conversations.c.epoch, *ADDRESS_COLUMNS)
    .join_from(_NEEDS, conversations, _NEEDS.c.id == conversations.c.id)
    .order_by(_NEEDS.c.id, _NEEDS.c.duty)
)


def needed_duties(tx: Transaction, now: float, soon: float) -> list[Need]:
    """Returns every duty that any conversation needs now, whether or not a node is doing it.

    A schedule counts if it is due by `soon`, so that its worker can wait for the exact time.
    """
    return [
        Need(_DUTY_BY_VALUE[duty], conversation_id, owner, epoch, bool(news), address)
        for duty, conversation_id, news, owner, epoch, *address in tx.run(_WORK, now=now, soon=soon)
    ]


def poller(tx: Transaction, channel: str, account: str) -> Poller | None:
    return tx.first(Poller, _PREPARED_POLLER, channel=channel, account=account)


def locked_poller(tx: Transaction, channel: str, account: str, now: float) -> Poller:
    """Locks and returns the account's row, which is added if this is its first start."""
    if known := tx.first(Poller, _LOCKED_POLLER, channel=channel, account=account):
        return known
    return tx.add(Poller(channel=channel, account=account, owner="", epoch=0, first_at=now, heard_at=now))


def faults(tx: Transaction) -> list[Poller]:
    """Returns the accounts that are failing."""
    return tx.all(Poller, select(pollers).where(pollers.c.fault != ""))


def latest_places(tx: Transaction, channel: str, account: str) -> list[Address]:
    """Returns the account's chats and threads, the latest first."""
    ours = select(conversations.c.chat, conversations.c.thread).where(
        conversations.c.channel == channel, conversations.c.account == account, IS_A_CHAT
    )
    found = tx.execute(ours.order_by(conversations.c.active_at.desc()))
    return list(dict.fromkeys(Address(channel, account, chat, thread) for chat, thread in found))
