"""Keeps the latest posts in groups that were not addressed to us. A post's "place" is its chat and thread."""

from sqlalchemy import bindparam, select

from turnkeeper.core import limits
from turnkeeper.core.rows import Overheard
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import overheard
from turnkeeper.store.db.transaction import Transaction

KEPT = 10_000  # in all, since anyone can add a bot to a group

_FIND = Prepared(select(overheard).where(overheard.c.key == bindparam("key")))


def find(tx: Transaction, key: str) -> Overheard | None:
    return tx.first(Overheard, _FIND, key=key)


def is_older(tx: Transaction, post: Overheard) -> bool:
    """Returns whether the post's place is full of newer posts, in which case it has been let go already."""
    kept = after(tx, post.place, 0)
    return len(kept) >= limits.OVERHEARD and (post.at, post.key) < (kept[0].at, kept[0].key)


def add(tx: Transaction, post: Overheard) -> None:
    """Adds the post, and deletes the oldest if its place, or the whole table, has too many."""
    tx.add(post)
    here = overheard.c.place == post.place
    newest = select(overheard.c.id).where(here).order_by(overheard.c.id.desc()).limit(limits.OVERHEARD)
    tx.execute(overheard.delete().where(here, overheard.c.id.not_in(newest)))
    tx.execute(overheard.delete().where(overheard.c.id <= post.id - KEPT))


def after(tx: Transaction, place: str, post_id: int) -> list[Overheard]:
    """Returns the place's posts that follow the one with that id, oldest first."""
    query = select(overheard).where(overheard.c.place == place, overheard.c.id > post_id)
    return tx.all(Overheard, query.order_by(overheard.c.id))
