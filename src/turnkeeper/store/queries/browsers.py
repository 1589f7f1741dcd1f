"""Keeps the browsers that have signed in to the page."""

import secrets

from sqlalchemy import bindparam, select, text

from turnkeeper.core.rows import Browser
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import browsers
from turnkeeper.store.db.transaction import Transaction

LIFE_S = 90 * 86400

_UNEXPIRED = select(browsers).where(browsers.c.signed_in_at > bindparam("since"))
_BY_KEY = _UNEXPIRED.where(browsers.c.key == bindparam("key"))
_SIGNED_IN = _UNEXPIRED.where(browsers.c.token_mark == bindparam("mark"), ~browsers.c.signed_out)
_FIND = Prepared(_BY_KEY)
_SUBSCRIBED = Prepared(_SIGNED_IN.where(text("subscription != 'null'")).order_by(browsers.c.id))


def add(tx: Transaction, key: str, token_mark: str, now: float) -> None:
    """Adds a browser, and deletes those whose time has run out."""
    tx.execute(browsers.delete().where(browsers.c.signed_in_at <= now - LIFE_S))
    push_key = secrets.token_urlsafe(32)  # a private key on the curve P-256 is 32 random bytes
    tx.add(Browser(key=key, token_mark=token_mark, signed_in_at=now, push_key=push_key))


def find(tx: Transaction, key: str, now: float) -> Browser | None:
    """Returns the browser with that key, unless its time has run out. It may have been signed out."""
    return tx.first(Browser, _FIND, key=key, since=now - LIFE_S)


def lock(tx: Transaction, key: str, now: float) -> Browser | None:
    """Returns the browser with that key if it is signed in, and keeps other nodes from changing it."""
    return tx.first(Browser, _BY_KEY.where(~browsers.c.signed_out).with_for_update(), key=key, since=now - LIFE_S)


def signed_in(tx: Transaction, token_mark: str, now: float) -> list[Browser]:
    return tx.all(Browser, _SIGNED_IN, mark=token_mark, since=now - LIFE_S)


def subscribed(tx: Transaction, token_mark: str, now: float) -> list[Browser]:
    return tx.all(Browser, _SUBSCRIBED, mark=token_mark, since=now - LIFE_S)


def sign_out(tx: Transaction, key: str | None) -> None:
    """Signs out the browser with that key, or every browser if none is given, and ends their notifications."""
    change = browsers.update().values(signed_out=True, push_key="", subscription=None, told={}, problem="")
    tx.execute(change if key is None else change.where(browsers.c.key == key))
