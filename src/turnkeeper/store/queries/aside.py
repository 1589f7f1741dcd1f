"""Keeps the updates that could not be translated or admitted, so that an admin can look at them and try again."""

import json
from functools import cache

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, func, select, true

from turnkeeper.core.channel import Incoming
from turnkeeper.core.rows import SetAside
from turnkeeper.core.text import as_json
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import set_aside
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries.accounts import SET_ASIDE_KEPT

_LOCKED = select(set_aside).order_by(set_aside.c.id).with_for_update()
_TO_REPLAY = set_aside.c.replay == true()
_ACCOUNTS_TO_REPLAY = Prepared(select(set_aside.c.channel, set_aside.c.account).where(_TO_REPLAY).distinct())


def encode(message: Incoming) -> bytes:
    """Returns the bytes in which a message is set aside."""
    return as_json(message).encode()


def decode(data: bytes) -> Incoming | None:
    """Returns the message, or None if these are the bytes of an update that its channel could not translate."""
    try:
        fields = json.loads(data)
    except ValueError:
        return None
    is_message = isinstance(fields, dict) and {"address", "platform_id"} <= fields.keys()
    return _incoming_adapter().validate_python(fields) if is_message else None


@cache
def _incoming_adapter() -> TypeAdapter[Incoming]:
    return TypeAdapter(Incoming)


def add(tx: Transaction, update: SetAside) -> SetAside:
    """Adds the update, and deletes the oldest if there are too many."""
    tx.add(update)
    tx.execute(set_aside.delete().where(set_aside.c.id <= update.id - SET_ASIDE_KEPT))
    return update


def keyed(tx: Transaction, key: str) -> SetAside | None:
    """Locks and returns the update that holds the message with that key."""
    return tx.first(SetAside, _LOCKED.where(set_aside.c.key == key))


def numbered(tx: Transaction, number: int) -> SetAside | None:
    """Locks and returns the update with that number, which is its id."""
    return tx.first(SetAside, _LOCKED.where(set_aside.c.id == number))


def latest(tx: Transaction, limit: int) -> tuple[list[SetAside], int]:
    """Returns the latest updates, oldest first, and how many there are in all."""
    found = tx.all(SetAside, select(set_aside).order_by(set_aside.c.id.desc()).limit(limit))
    return found[::-1], tx.execute(select(func.count()).select_from(set_aside)).scalar_one()


def mark_for_replay(tx: Transaction, number: int | None) -> int:
    """Marks the update with that number, or all if none is given, to be tried again. Returns how many it marked."""
    return tx.execute(set_aside.update().where(_one_or_all(number)).values(replay=True)).rowcount


def drop(tx: Transaction, number: int | None) -> int:
    """Deletes the update with that number, or all if none is given. Returns how many it deleted."""
    return tx.execute(set_aside.delete().where(_one_or_all(number))).rowcount


def _one_or_all(number: int | None) -> ColumnElement[bool]:
    return true() if number is None else set_aside.c.id == number


def accounts_to_replay(tx: Transaction) -> set[tuple[str, str]]:
    """Returns each channel and account that has an update to try again."""
    return {(channel, account) for channel, account in tx.run(_ACCOUNTS_TO_REPLAY)}


def next_to_replay(tx: Transaction, channel: str, account: str) -> SetAside | None:
    ours = select(set_aside).where(_TO_REPLAY, set_aside.c.channel == channel, set_aside.c.account == account)
    return tx.first(SetAside, ours.order_by(set_aside.c.id).limit(1))


def prune(tx: Transaction, before: float) -> None:
    tx.execute(set_aside.delete().where(set_aside.c.at < before))
