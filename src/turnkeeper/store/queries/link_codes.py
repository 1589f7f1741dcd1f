"""Issues and redeems the codes in the links that sign in to the page.

Each works once, on any node, and only its digest is stored.
"""

import secrets
from hashlib import sha256

from sqlalchemy import select

from turnkeeper.store.db.tables import tokens
from turnkeeper.store.db.transaction import Transaction

LIFE_S = 600

_PREFIX = "link code "


def issue(tx: Transaction, now: float) -> str:
    """Returns a new code, and deletes those that have expired."""
    stored = tx.execute(select(tokens.c.id, tokens.c.value).where(tokens.c.name.startswith(_PREFIX)))
    expired = [row_id for row_id, issued_at in stored if not _is_fresh(issued_at, now)]
    tx.execute(tokens.delete().where(tokens.c.id.in_(expired)))
    code = secrets.token_urlsafe(24)
    tx.execute(tokens.insert().values(name=_name(code), value=str(now)))
    return code


def redeem(tx: Transaction, code: str, now: float) -> bool:
    """Uses the code up, and returns whether it was still good."""
    issued_at = tx.execute(tokens.delete().where(tokens.c.name == _name(code)).returning(tokens.c.value)).scalar()
    return issued_at is not None and _is_fresh(issued_at, now)


def _is_fresh(issued_at: str, now: float) -> bool:
    # A code from far in the future was issued before the clock was set back, and must not last until then.
    return abs(now - float(issued_at)) < LIFE_S


def _name(code: str) -> str:
    return _PREFIX + sha256(ascii(code).encode()).hexdigest()
