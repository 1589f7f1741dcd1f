"""Keeps what the sign-ins to MCP servers need, which all nodes share: tokens, links under way and pasted addresses."""

import json

from sqlalchemy import select

from turnkeeper.store.db.tables import tokens
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries.people import token

_PREFIX = "keyring "


def get(tx: Transaction, key: str, now: float) -> str | None:
    return _unexpired(token(tx, _PREFIX + key), now)


def swap(tx: Transaction, key: str, expected: str | None, value: str | None, ttl_s: float | None, now: float) -> bool:
    """Stores the value, or deletes the key for None, if the key has the expected value. Returns whether it had.

    Of two nodes that add a key at once, one breaks the unique name and is run again, and then finds the other's value.
    """
    name = _PREFIX + key
    stored = token(tx, name)
    if _unexpired(stored, now) != expected:
        return False
    if stored is not None and not _delete(tx, name, stored):  # another node has changed it since we read it
        return False
    if value is not None:
        expires_at = None if ttl_s is None else now + ttl_s
        tx.execute(tokens.insert().values(name=name, value=json.dumps([expires_at, value])))
    return True


def take(tx: Transaction, key: str, now: float) -> str | None:
    """Deletes the key, and returns the value that it had."""
    deleted = tx.execute(tokens.delete().where(tokens.c.name == _PREFIX + key).returning(tokens.c.value))
    return _unexpired(deleted.scalar(), now)


def prune(tx: Transaction, now: float) -> dict[str, str]:
    """Deletes the values that have expired, and returns the rest by their keys."""
    kept = {}
    ours = select(tokens.c.name, tokens.c.value).where(tokens.c.name.startswith(_PREFIX))
    for name, stored in tx.execute(ours).all():
        if (value := _unexpired(stored, now)) is None:
            _delete(tx, name, stored)
        else:
            kept[name.removeprefix(_PREFIX)] = value
    return kept


def _delete(tx: Transaction, name: str, stored: str) -> bool:
    return tx.execute(tokens.delete().where(tokens.c.name == name, tokens.c.value == stored)).rowcount == 1


def _unexpired(stored: str | None, now: float) -> str | None:
    if stored is None:
        return None
    expires_at, value = json.loads(stored)
    return value if expires_at is None or now < expires_at else None
