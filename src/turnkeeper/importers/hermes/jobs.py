"""Hermes's cron jobs as schedules."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from turnkeeper.app import platforms
from turnkeeper.config.settings import Settings
from turnkeeper.core import limits
from turnkeeper.core.channel import Role
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import Schedule, When
from turnkeeper.core.text import one_line, zone
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.features.schedules import timing
from turnkeeper.importers.hermes import sessions
from turnkeeper.importers.hermes.access import People, Who
from turnkeeper.importers.hermes.chats import Chats, Place, locate
from turnkeeper.importers.hermes.files import skill_name
from turnkeeper.importers.hermes.report import Report
from turnkeeper.importers.hermes.source import Source, items, mapping
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import imported
from turnkeeper.store.queries.schedules import living

_CANNOT = {
    "script": "it runs a script",
    "monitor_script": "it runs only when a script's output changes",
    "monitor_url": "it runs only when a page changes",
    "output_schema": "its answer must fit a schema",
    "no_agent": "it runs without an agent",
    "context_from": "it reads another job's output",
    "workdir": "it has a folder of its own",
    "enabled_toolsets": "it is kept to some tools",
    "model": "it has a model of its own",
    "base_url": "it has a model server of its own",
}


@dataclass(frozen=True)
class Job:
    id: str
    title: str
    place: Place
    maker: Who
    role: Role
    text: str
    when: When
    due_at: float
    paused: bool


@dataclass
class Planner:
    source: Source
    chats: Chats
    people: People
    settings: Settings
    skills: set[str]
    now: float

    def plan(self, report: Report) -> tuple[list[Job], set[str]]:
        """With the ids of all that Hermes has yet to run."""
        found = self.source.json("cron/jobs.json")
        listed = found.get("jobs", []) if isinstance(found, dict) else found
        if not isinstance(listed, list):
            raise SetupError(f"{self.source.folder / 'cron/jobs.json'} holds no list of jobs. Nothing was imported.")
        jobs, pending = [], set()
        for number, job in enumerate(map(mapping, listed), 1):
            name = str(job.get("id") or number)
            title = f"The job {one_line(report.mask.content(str(job.get('name') or name)), 60)!r}"
            once = mapping(job.get("schedule")).get("kind") == "once"
            claimed = job.get("last_run_at") or mapping(job.get("repeat")).get("completed")
            if job.get("state") == "completed" or (once and claimed):
                report.leave(title, "it has run already")
                continue
            pending.add(name)
            try:
                jobs.append(self._job(name, title, job))
            except (ValueError, OverflowError) as error:
                report.leave(title, str(error))
        return jobs, pending

    def _job(self, name: str, title: str, job: dict[str, Any]) -> Job:
        for key, why in _CANNOT.items():
            if job.get(key) and job[key] != self.settings.turnkeeper_model.partition(":")[2]:
                raise ValueError(why)
        times, due_at = self._times(job)
        if mapping(job.get("repeat")).get("times") and (times.cron or times.every_s):
            raise ValueError("it stops after a number of runs")
        skills = [skill_name(one) for one in items(job.get("skills") or job.get("skill"))]
        if missing := [one for one in skills if one not in self.skills]:
            raise ValueError(f"it needs the skill {missing[0]}")
        text = "".join(f"Use the skill {one}.\n" for one in skills) + str(job.get("prompt") or "")
        if not 0 < len(text := text.strip()) <= limits.SCHEDULE_CHARS:
            raise ValueError(f"it needs a prompt, of {limits.SCHEDULE_CHARS:,} characters at most")
        origin = mapping(job.get("origin"))
        place, maker = self._target(job, origin), self._maker(origin)
        role = platforms.roles(self.settings).get(maker) or (Role.GUEST if maker in self.people.guests else None)
        if role is None:
            raise ValueError(f"its maker, {':'.join(maker)}, is not let in")
        own = replace(place.address, person=maker[1])
        place = self.chats.places.get(own) or self.chats.places.get(place.address) or place
        paused = not job.get("enabled", True) or job.get("state") == "paused"
        return Job(name, title, place, maker, role, text, times, due_at, paused)

    def _times(self, job: dict[str, Any]) -> tuple[When, float]:
        """The first time is always ahead: those behind are Hermes's."""
        schedule = mapping(job.get("schedule"))
        zone_name = str(job.get("timezone") or self.source.env("HERMES_TIMEZONE") or self.source.get("timezone") or "")
        words = {
            "once": schedule.get("run_at"),
            "interval": f"every {schedule.get('minutes')}m",
            "cron": schedule.get("expr"),
        }.get(str(schedule.get("kind")))
        if not words:
            raise ValueError(f"its kind of schedule, {schedule.get('kind')}, is unknown")
        times, due_at = timing.parse(str(words), zone(zone_name).key if zone_name else "", self.now)
        if times.every_s and job.get("next_run_at"):
            at = datetime.fromisoformat(str(job["next_run_at"]))
            due_at = at.replace(tzinfo=at.tzinfo or ZoneInfo(times.zone)).timestamp()
            due_at = due_at if due_at > self.now else timing.around(times, due_at, self.now)[1] or due_at
        return times, due_at

    def _target(self, job: dict[str, Any], origin: dict[str, Any]) -> Place:
        targets = items(job.get("deliver") or "local")
        if len(targets) != 1 or targets[0] in ("local", "all"):
            raise ValueError("it must answer in exactly one chat")
        channel, chat, thread = [*targets[0].split(":"), "", ""][:3]
        if not chat and origin and channel in ("origin", origin.get("platform")):
            channel, chat, thread = (str(origin.get(key) or "") for key in ("platform", "chat_id", "thread_id"))
        elif not chat:
            homes = (name for name in self.chats.accounts if self._home_chat(name)[0])
            channel = next(homes, "home") if channel == "origin" else channel
            chat, thread = self._home_chat(channel)
        for address, place in self.chats.places.items():  # its sessions know more of a chat than a job does
            same = address.thread == thread and (address.chat == chat or chat == thread)
            if address.channel == channel and same and not address.person:
                return place
        own = {"user_id": origin.get("user_id")} if str(origin.get("chat_id")) == chat else {}
        return locate(self.chats.accounts, channel, chat, thread, own)

    def _home_chat(self, channel: str) -> tuple[str, str]:
        """Returns the chat and the thread that /sethome chose on that platform."""
        variable = f"{channel.upper()}_HOME_CHANNEL"
        if chat := self.source.env(variable):
            return chat, self.source.env(f"{variable}_THREAD_ID")
        written = mapping(self.source.written(channel, "home_channel"))
        return str(written.get("chat_id") or ""), str(written.get("thread_id") or "")

    def _maker(self, origin: dict[str, Any]) -> Who:
        """One with no origin was made at Hermes's command line."""
        channel, chat = str(origin.get("platform")), str(origin.get("chat_id"))
        theirs = (p.user for a, p in self.chats.places.items() if (a.channel, a.chat) == (channel, chat))
        if user := origin.get("user_id") or next(theirs, "") or (chat if (channel, chat) in self.people.names else ""):
            return channel, str(user)
        if self.people.owner and (not origin or len(self.people.names) == 1):
            return self.people.owner
        raise ValueError("it is not known whose rights it would have")


def write(tx: Transaction, jobs: list[Job], pending: set[str], home: str, now: float, report: Report) -> None:
    """A schedule that has neither fired nor been changed here keeps up with what Hermes has served."""
    known: dict[str, list[Any]] = imported.recall(tx, "hermes:jobs") or {}
    ours, planned = {schedule.id: schedule for schedule in living(tx)}, {job.id: job for job in jobs}
    for name, (schedule_id, due_at, its_home) in known.items():
        if (schedule := ours.get(schedule_id)) and schedule.due_at == due_at and its_home == home:
            if name not in pending:
                schedule.ended_at = now
            elif job := planned.get(name):
                schedule.when, schedule.text = job.when, report.mask.content(job.text)
                schedule.due_at = known[name][1] = job.due_at
    for job in (job for job in jobs if job.id not in known):
        conversation = sessions.conversation_at(tx, job.place)
        if len(living(tx, conversation.id)) >= limits.SCHEDULES:
            report.leave(job.title, f"its chat has {limits.SCHEDULES} schedules already")
            continue
        schedule = Schedule(
            conversation_id=conversation.id,
            person_id=sessions.person(tx, *job.maker, "").id,
            role=job.role,
            agent=BUILTIN,
            text=report.mask.content(job.text),
            when=job.when,
            due_at=job.due_at,
            paused=job.paused,
        )
        known[job.id] = [tx.add(schedule).id, job.due_at, home]
        report.carry(describe(job))
    imported.mark(tx, "hermes:jobs", known)


def describe(job: Job) -> str:
    return f"{job.title}: {'Paused' if job.paused else timing.describe(job.when, job.due_at)}"
