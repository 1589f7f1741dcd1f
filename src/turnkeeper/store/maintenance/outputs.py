"""Finds the files in a workspace's `.output/` that the record names: long results, and pictures that tools showed."""

import re

from sqlalchemy import Text, func, select, type_coerce

from turnkeeper.store.db.tables import IS_KEPT, conversations, entries, jobs, sessions
from turnkeeper.store.db.transaction import Transaction

BATCH = 2000

_NAME = re.compile(r"\.output/(picture-[0-9a-f]+\.[a-z]+|[0-9]+\.txt)")
_BODY = type_coerce(entries.c.body, Text)
_NAMES_ONE = _BODY.contains(".output/")


def named_by(tx: Transaction, chat_id: int) -> set[str]:
    """Returns the names that stand in the chat's record, or in those of its jobs."""
    its_sessions = select(sessions.c.id).where(sessions.c.conversation_id.in_(_with_jobs(tx, chat_id)))
    texts = list(tx.execute(select(_BODY).where(entries.c.session_id.in_(its_sessions), _NAMES_ONE)).scalars())
    texts += tx.execute(select(jobs.c.output).where(jobs.c.chat_id == chat_id)).scalars()
    return {name for text in texts for name in _NAME.findall(text)}


def batches(tx: Transaction) -> range:
    """Returns the id with which each batch of entries begins."""
    first, last = tx.execute(select(func.min(entries.c.id), func.max(entries.c.id))).one()
    return range(first, last + 1, BATCH) if first else range(0)


def named_by_others(tx: Transaction, chat_id: int, first: int) -> set[str]:
    """Returns the names that stand in any other record, within the batch of entries that begins with that id."""
    query = select(_BODY).join(sessions, sessions.c.id == entries.c.session_id)
    query = query.join(conversations, conversations.c.id == sessions.c.conversation_id)
    query = query.where(entries.c.id.between(first, first + BATCH - 1), _NAMES_ONE, IS_KEPT)
    texts = tx.execute(query.where(sessions.c.conversation_id.not_in(_with_jobs(tx, chat_id)))).scalars()
    return {name for text in texts for name in _NAME.findall(text)}


def _with_jobs(tx: Transaction, chat_id: int) -> list[int]:
    """Returns the ids of the chat and of its jobs' conversations."""
    return [chat_id, *tx.execute(select(jobs.c.conversation_id).where(jobs.c.chat_id == chat_id)).scalars()]
