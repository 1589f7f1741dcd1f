"""Finds jobs. To change one, first lock its own conversation, and then take it from `ConversationRows.job`."""

from collections.abc import Collection

from sqlalchemy import bindparam, func, select

from turnkeeper.core.rows import Job, JobKind
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import jobs
from turnkeeper.store.db.transaction import Transaction

_RUNNING = select(jobs).where(jobs.c.ended_at.is_(None))
_RUNNING_IN_CHAT = Prepared(_RUNNING.where(jobs.c.chat_id == bindparam("id")))
_NUMBERED = Prepared(select(jobs).where(jobs.c.id == bindparam("id")))
_KEYED = Prepared(select(jobs).where(jobs.c.key == bindparam("key")))
_LARGEST_NUMBER = 2**63 - 1


def numbered(tx: Transaction, number: int) -> Job | None:
    """Reads that job anew. There is none if the number is made up, or if the job has been pruned."""
    return tx.first(Job, _NUMBERED, id=number) if 0 < number <= _LARGEST_NUMBER else None


def keyed(tx: Transaction, key: str) -> Job | None:
    return tx.first(Job, _KEYED, key=key)


def running_in(tx: Transaction, chat_id: int) -> list[Job]:
    """Returns the chat's running jobs, and the jobs of those, oldest first."""
    return sorted(tx.all(Job, _RUNNING_IN_CHAT, id=chat_id), key=lambda job: job.id)


def running_for(tx: Transaction, person_id: int) -> list[Job]:
    """Returns that person's running jobs in any chat, oldest first."""
    return sorted(tx.all(Job, _RUNNING.where(jobs.c.person_id == person_id)), key=lambda job: job.id)


def latest_ended(tx: Transaction, chat_id: int, limit: int) -> list[Job]:
    """Returns the last that were started of the chat's jobs that have ended, oldest first."""
    query = select(jobs).where(jobs.c.chat_id == chat_id, jobs.c.ended_at.is_not(None))
    return tx.all(Job, query.order_by(jobs.c.id.desc()).limit(limit))[::-1]


def count_running_for(tx: Transaction, people: Collection[int]) -> int:
    """Returns how many commands and sub-agents are running for those people, in any chat."""
    tx.flush()
    theirs = jobs.c.person_id.in_(people), jobs.c.kind.in_((JobKind.COMMAND, JobKind.TASK))
    return tx.execute(_RUNNING.with_only_columns(func.count()).where(*theirs)).scalar_one()
