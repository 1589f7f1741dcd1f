"""Writes another gateway's jobs as schedules, and keeps them in step over several runs."""

from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from turnkeeper.app import platforms
from turnkeeper.config.settings import Settings
from turnkeeper.core import limits
from turnkeeper.core.channel import Role
from turnkeeper.core.rows import Schedule, When
from turnkeeper.core.text import one_line
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.features.schedules import timing
from turnkeeper.importers.destinations import Destination, conversation_at, find_or_add_person
from turnkeeper.importers.people import People, Who
from turnkeeper.importers.report import Report
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import imported
from turnkeeper.store.queries.schedules import not_ended


@dataclass(frozen=True)
class CronJob:
    """One of another gateway's jobs that can be a schedule here."""

    id: str  # its id there
    title: str  # for the report
    destination: Destination
    maker: Who
    role: Role
    text: str
    when: When
    due_at: float
    paused: bool
    agent: str = BUILTIN  # the name of a built-in one

    def describe(self) -> str:
        return f"{self.title}: {'Paused' if self.paused else timing.describe(self.when, self.due_at)}"


@dataclass(frozen=True)
class CronJobs:
    """What another gateway's list of jobs comes to."""

    carried: list[CronJob]
    pending_ids: set[str]  # of all that it has yet to run, carried or not
    home: str  # the folder that they are from


class _Imported(NamedTuple):
    """The schedule that an earlier run made of a job. It is stored in a marker, as a list."""

    schedule_id: int
    due_at: float  # as that run left it
    home: str
    text_digest: str = ""  # of the text that it left


def _digest(text: str) -> str:
    return sha256(ascii(text).encode()).hexdigest()


def title(name: object, report: Report) -> str:
    return f"The job {one_line(report.mask.content(str(name)), 60)!r}"


def prompt(text: str) -> str:
    """Returns the text that a schedule can have, or raises `ValueError`."""
    text = text.strip()
    if not text or len(text) > limits.SCHEDULE_CHARS:
        raise ValueError(f"it needs a prompt, of {limits.SCHEDULE_CHARS:,} characters at most")
    return text


def role_of(maker: Who, people: People, settings: Settings) -> Role:
    """Returns the rights that a job's runs have, or raises `ValueError`."""
    if role := platforms.roles(settings).get(maker):
        return role
    if maker in people.guests:
        return Role.GUEST
    raise ValueError(f"its maker, {maker}, is not let in")


def on_the_beat(when: When, beat: float, now: float) -> float:
    """Returns the first time after now of an interval that is, or was, due at `beat`."""
    return beat if beat > now else timing.around(when, beat, now)[1] or beat


def write(tx: Transaction, program: str, jobs: CronJobs, now: float, report: Report) -> None:
    """Adds a schedule for each job that no earlier run has imported, and brings the others up to date."""
    marker = f"{program.lower()}:jobs"
    known = {job_id: _Imported(*stored) for job_id, stored in (imported.recall(tx, marker) or {}).items()}
    _update(tx, jobs, known, now, report)
    for job in jobs.carried:
        if job.id in known:
            continue
        conversation = conversation_at(tx, job.destination)
        if len(not_ended(tx, conversation.id)) >= limits.SCHEDULES:
            report.leave(job.title, f"its chat has {limits.SCHEDULES} schedules already")
            continue
        schedule = Schedule(
            conversation_id=conversation.id,
            person_id=find_or_add_person(tx, job.maker).id,
            role=job.role,
            agent=job.agent,
            belongs_to=job.agent,
            text=report.mask.content(job.text),
            when=job.when,
            due_at=job.due_at,
            paused=job.paused,
        )
        known[job.id] = _Imported(tx.add(schedule).id, job.due_at, jobs.home, _digest(schedule.text))
        report.carry(job.describe())
    imported.mark(tx, marker, known)


def _update(tx: Transaction, jobs: CronJobs, known: dict[str, _Imported], now: float, report: Report) -> None:
    """Makes each imported schedule follow what its job has done since, unless it has run or been changed here."""
    schedules = {schedule.id: schedule for schedule in not_ended(tx)}
    carried = {job.id: job for job in jobs.carried}
    for job_id, before in known.items():
        schedule = schedules.get(before.schedule_id)
        if schedule is None or schedule.due_at != before.due_at or before.home != jobs.home:
            continue
        if schedule.check or before.text_digest not in ("", _digest(schedule.text)):
            continue
        if job_id not in jobs.pending_ids:
            schedule.ended_at = now
        elif job := carried.get(job_id):
            schedule.when = job.when
            schedule.text = report.mask.content(job.text)
            schedule.due_at = job.due_at
            known[job_id] = before._replace(due_at=job.due_at, text_digest=_digest(schedule.text))
