"""Turns Hermes's cron jobs into schedules."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from turnkeeper.config.settings import Settings
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import When, ZoneSource
from turnkeeper.core.text import zone
from turnkeeper.engine.features.schedules import timing
from turnkeeper.importers import schedules
from turnkeeper.importers.destinations import Destination, locate
from turnkeeper.importers.hermes.chats import Chats
from turnkeeper.importers.hermes.instructions import skill_name
from turnkeeper.importers.hermes.source import Source
from turnkeeper.importers.people import People, Who
from turnkeeper.importers.report import Report
from turnkeeper.importers.schedules import CronJob, CronJobs
from turnkeeper.importers.values import items, mapping

# Why a job cannot be carried over if it has one of these.
_UNSUPPORTED = {
    "no_agent": "it runs without an agent. Your own cron can pipe its script into `turnkeeper send`",
    # A script is not made a check unasked: it would run with nobody there, and Hermes gives it other surroundings.
    "script": "it runs a script first. `turnkeeper schedules check` can do that, but skips a run if it prints the same",
    "monitor_script": "it runs only when a script's output changes. `turnkeeper schedules check` can do the same",
    "monitor_url": "it runs only when a page changes. `turnkeeper schedules check` can do the same with curl",
    "output_schema": "its answer must fit a schema",
    "context_from": "it reads another job's output",
    "workdir": "it has a folder of its own",
    "enabled_toolsets": "it is kept to some tools",
    "model": "it has a model of its own",
    "base_url": "it has a model server of its own",
}


@dataclass
class JobReader:
    """Reads Hermes's jobs. Its private methods raise `ValueError` with the reason why one cannot be carried over."""

    source: Source
    chats: Chats
    people: People
    settings: Settings
    skills: set[str]
    now: float

    def read(self, report: Report) -> CronJobs:
        found = self.source.json("cron/jobs.json")
        listed = found.get("jobs", []) if isinstance(found, dict) else found
        if not isinstance(listed, list):
            raise SetupError(f"{self.source.folder / 'cron/jobs.json'} holds no list of jobs. Nothing was imported.")
        jobs = CronJobs(carried=[], pending_ids=set(), home=str(self.source.folder))
        for number, job in enumerate(map(mapping, listed), 1):
            job_id = str(job.get("id") or number)
            title = schedules.title(job.get("name") or job_id, report)
            if _has_run(job):
                report.leave(title, "it has run already")
                continue
            jobs.pending_ids.add(job_id)
            try:
                jobs.carried.append(self._job(job_id, title, job))
            except (ValueError, OverflowError) as error:
                report.leave(title, str(error))
        return jobs

    def _job(self, job_id: str, title: str, job: dict[str, Any]) -> CronJob:
        our_model = self.settings.turnkeeper_model.partition(":")[2]
        for key, why in _UNSUPPORTED.items():
            if job.get(key) and job[key] != our_model:
                raise ValueError(why)
        when, due_at = self._times(job)
        if mapping(job.get("repeat")).get("times") and (when.cron or when.every_s):
            raise ValueError("it stops after a number of runs")
        text = self._prompt(job)
        origin = mapping(job.get("origin"))
        target = self._target(job, origin)
        maker = self._maker(origin)
        # In a group where each person has a conversation of their own, it goes to its maker's.
        known = self.chats.destinations
        destination = known.get(replace(target.address, person=maker.user)) or known.get(target.address) or target
        paused = not job.get("enabled", True) or job.get("state") == "paused"
        role = schedules.role_of(maker, self.people, self.settings)
        return CronJob(job_id, title, destination, maker, role, text, when, due_at, paused)

    def _prompt(self, job: dict[str, Any]) -> str:
        skills = [skill_name(one) for one in items(job.get("skills") or job.get("skill"))]
        if missing := [one for one in skills if one not in self.skills]:
            raise ValueError(f"it needs the skill {missing[0]}")
        lines = [f"Use the skill {one}." for one in skills]
        return schedules.prompt("\n".join([*lines, str(job.get("prompt") or "")]))

    def _times(self, job: dict[str, Any]) -> tuple[When, float]:
        """Returns when the job runs, and its first time here. That is in the future, since past ones are Hermes's."""
        schedule = mapping(job.get("schedule"))
        zone_name = str(job.get("timezone") or self.source.env("HERMES_TIMEZONE") or self.source.get("timezone") or "")
        words = {
            "once": schedule.get("run_at"),
            "interval": f"every {schedule.get('minutes')}m",
            "cron": schedule.get("expr"),
        }.get(str(schedule.get("kind")))
        if not words:
            raise ValueError(f"its kind of schedule, {schedule.get('kind')}, is unknown")
        when, due_at = timing.parse(str(words), zone(zone_name).key if zone_name else "", self.now)
        if job.get("timezone"):
            when = replace(when, zone_source=ZoneSource.NAMED)
        if when.every_s and job.get("next_run_at"):  # an interval keeps to Hermes's beat
            next_run = datetime.fromisoformat(str(job["next_run_at"]))
            beat = next_run.replace(tzinfo=next_run.tzinfo or ZoneInfo(when.zone)).timestamp()
            due_at = schedules.on_the_beat(when, beat, self.now)
        return when, due_at

    def _target(self, job: dict[str, Any], origin: dict[str, Any]) -> Destination:
        """Returns the chat that the job answers in. Hermes names it as "origin", or as CHANNEL[:CHAT[:THREAD]]."""
        targets = items(job.get("deliver") or "local")
        if len(targets) != 1 or targets[0] in ("local", "all"):
            raise ValueError("it must answer in exactly one chat")
        channel, _, within = targets[0].partition(":")
        chat, _, thread = within.partition(":")
        thread = thread.partition(":")[0]
        if not chat and origin and channel in ("origin", origin.get("platform")):
            channel, chat, thread = (str(origin.get(key) or "") for key in ("platform", "chat_id", "thread_id"))
        elif not chat:
            if channel == "origin":  # it has none, so the first home chat stands in
                channel = self._channel_with_home_chat()
            chat, thread = self._home_chat(channel)
        for address, destination in self.chats.destinations.items():  # its sessions know more of a chat than a job
            same = address.thread == thread and (address.chat == chat or chat == thread)
            if address.channel == channel and same and not address.person:
                return destination
        known = {"user_id": origin.get("user_id")} if str(origin.get("chat_id")) == chat else {}
        return locate(self.chats.accounts, channel, chat, thread, known)

    def _channel_with_home_chat(self) -> str:
        for channel in self.chats.accounts:
            chat, _ = self._home_chat(channel)
            if chat:
                return channel
        raise ValueError("it has no chat of its own, and no bot has a home chat")

    def _home_chat(self, channel: str) -> tuple[str, str]:
        """Returns the chat and the thread that /sethome chose on that platform."""
        variable = f"{channel.upper()}_HOME_CHANNEL"
        if chat := self.source.env(variable):
            return chat, self.source.env(f"{variable}_THREAD_ID")
        written = mapping(self.source.written(channel, "home_channel"))
        return str(written.get("chat_id") or ""), str(written.get("thread_id") or "")

    def _maker(self, origin: dict[str, Any]) -> Who:
        """Returns who made the job, and so whose rights its runs have."""
        channel, chat = str(origin.get("platform")), str(origin.get("chat_id"))
        if user := origin.get("user_id") or self._user_of_private_chat(channel, chat):
            return Who(channel, str(user))
        made_at_command_line = not origin
        if self.people.owner and (made_at_command_line or len(self.people.names) == 1):
            return self.people.owner
        raise ValueError("it is not known whose rights it would have")

    def _user_of_private_chat(self, channel: str, chat: str) -> str | None:
        for address, destination in self.chats.destinations.items():
            if (address.channel, address.chat) == (channel, chat) and destination.user:
                return destination.user
        return chat if Who(channel, chat) in self.people.names else None  # on Telegram, it has the person's id


def _has_run(job: dict[str, Any]) -> bool:
    """Returns whether Hermes is done with the job, or has begun the one run that it has."""
    runs_once = mapping(job.get("schedule")).get("kind") == "once"
    has_begun = job.get("last_run_at") or mapping(job.get("repeat")).get("completed")
    return job.get("state") == "completed" or bool(runs_once and has_begun)
