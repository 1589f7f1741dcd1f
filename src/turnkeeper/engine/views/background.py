"""Sums up jobs for the page, the metrics and the command line. The field names here are public."""

from collections import Counter
from dataclasses import dataclass

from turnkeeper.core.rows import Job, JobKind
from turnkeeper.core.states import JOB_MOVES, JobState
from turnkeeper.core.text import one_line
from turnkeeper.engine.features import why
from turnkeeper.engine.features.jobs import overseeing
from turnkeeper.engine.views.fates import Happening
from turnkeeper.engine.views.lookup import NotFound
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse, jobs

ASKING = "approval"  # the state under which the metrics count a job that waits for one


@dataclass(frozen=True)
class JobSummary:
    id: int
    kind: JobKind
    state: JobState
    standing: str  # its state and its age, in words
    asks: bool  # it waits for approval
    task: str  # the start of it
    origin: str
    channel: str
    chat: str
    conversation: int  # its chat's
    parent: int  # the conversation that gets its result: its chat's, or another job's own
    own_conversation: int
    started_at: float
    ended_at: float | None


@dataclass(frozen=True)
class JobAccount:
    """All that is known of one job."""

    job: JobSummary
    task: str
    output: str  # the end of what its command or its check has printed
    answer: str
    account: str  # its history in words
    events: list[Happening]


@dataclass(frozen=True)
class Load:
    running: dict[tuple[JobKind, str], int]  # by kind and state, with every pair present
    oldest_s: float


def numbered(tx: Transaction, number: int) -> Job:
    job = jobs.numbered(tx, number)
    if job is None:
        raise NotFound(f"There is no job {number}.", "id")
    return job


def summary(tx: Transaction, job: Job, now: float) -> JobSummary:
    own = overseeing.own_rows(tx, job, now)
    return JobSummary(
        id=job.id,
        kind=job.kind,
        state=job.state,
        standing=overseeing.state_in_words(tx, job, now),
        asks=job.ended_at is None and bool(own.approvals_asked()),
        task=one_line(job.task),
        origin=job.origin,
        channel=own.conversation.channel,
        chat=own.conversation.chat,
        conversation=job.chat_id,
        parent=job.parent_id,
        own_conversation=job.conversation_id,
        started_at=job.started_at,
        ended_at=job.ended_at,
    )


def running(tx: Transaction, limit: int, now: float) -> list[JobSummary]:
    """Returns every chat's running jobs, with those that wait for approval first."""
    return [summary(tx, job, now) for job in browse.running_jobs(tx, limit)]


def running_first(tx: Transaction, limit: int, now: float) -> list[JobSummary]:
    """Returns the running jobs, and then the latest of the others."""
    found = running(tx, limit, now)
    return found + [summary(tx, job, now) for job in browse.ended_jobs(tx, limit - len(found))]


def account(tx: Transaction, number: int, now: float, zone: str = "") -> JobAccount:
    job = numbered(tx, number)
    own = overseeing.own_rows(tx, job, now)
    events = [Happening(event.at, event.kind, event.detail, event.turn_id) for event in why.job_events(own)]
    return JobAccount(summary(tx, job, now), job.task, job.output, job.result, why.job_account(own, zone), events)


def load(tx: Transaction, now: float) -> Load:
    found = browse.job_backlog(tx)
    counted = Counter((kind, ASKING if asks else state) for kind, state, asks, _ in found)
    running = {(kind, state): counted[kind, state] for kind in JobKind for state in (*JOB_MOVES, ASKING)}
    return Load(running, max((now - started_at for *_, started_at in found), default=0))
