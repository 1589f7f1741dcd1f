"""Keeps what each channel account stores of its own, such as its cursor and its keys."""

from collections.abc import Mapping

from sqlalchemy import ColumnElement, bindparam, func, select

from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import channel_values
from turnkeeper.store.db.transaction import Transaction

_COLUMNS = channel_values.c
_VALUE = Prepared(
    select(_COLUMNS.value).where(
        _COLUMNS.channel == bindparam("channel"),
        _COLUMNS.account == bindparam("account"),
        _COLUMNS.key == bindparam("key"),
    )
)


def get(tx: Transaction, channel: str, account: str, key: str) -> bytes | None:
    found = tx.run(_VALUE, channel=channel, account=account, key=key)
    return found[0][0] if found else None


def starting_with(tx: Transaction, channel: str, account: str, prefix: str) -> dict[str, bytes]:
    begins = func.substr(_COLUMNS.key, 1, len(prefix)) == prefix  # LIKE would ignore case on SQLite
    rows = tx.execute(select(_COLUMNS.key, _COLUMNS.value).where(_of(channel, account), begins))
    return {row.key: row.value for row in rows}


def save(tx: Transaction, channel: str, account: str, changes: Mapping[str, bytes | None]) -> None:
    """Stores each value under its key. None deletes the key."""
    for key, value in changes.items():
        tx.execute(channel_values.delete().where(_of(channel, account), _COLUMNS.key == key))
        if value is not None:
            tx.execute(channel_values.insert().values(channel=channel, account=account, key=key, value=value))


def delete_marked(tx: Transaction, channel: str, mark: str) -> None:
    """Deletes the values whose keys hold that word, on every account of the channel."""
    is_marked = _COLUMNS.key.contains(mark, autoescape=True)
    tx.execute(channel_values.delete().where(_COLUMNS.channel == channel, is_marked))


def _of(channel: str, account: str) -> ColumnElement[bool]:
    return (_COLUMNS.channel == channel) & (_COLUMNS.account == account)
