"""Turns OpenClaw's automations, which are its cron jobs, into schedules."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from turnkeeper.core.rows import When, ZoneSource
from turnkeeper.core.text import zone
from turnkeeper.engine.features.schedules import timing
from turnkeeper.importers import schedules
from turnkeeper.importers.destinations import Destination, account_of, locate
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.openclaw.agents import Agents
from turnkeeper.importers.openclaw.bots import Bot
from turnkeeper.importers.openclaw.models import Models
from turnkeeper.importers.openclaw.source import Source
from turnkeeper.importers.people import People, Who
from turnkeeper.importers.schedules import CronJob, CronJobs
from turnkeeper.importers.values import items, mapping

# Why a job cannot be carried over if it has one of these, or a payload of that kind.
_UNSUPPORTED = {
    "heartbeat": "there is no heartbeat here; make a schedule for each thing that it should look at",
    "declarationKey": "OpenClaw or a plugin made it for its own upkeep",
    "command": "it runs without an agent. Your own cron can pipe its command into `turnkeeper send`",
    "script": "it runs a script of OpenClaw's",
    "trigger": "it runs only when a script says so. `turnkeeper schedules check` can do much the same",
    "pacing": "it chooses its own next time",
}
# As in agent:main:telegram:direct:1001, or agent:main:telegram:ACCOUNT:direct:1001, or with group:-1001:topic:7.
_SESSION = re.compile(r"agent:[^:]+:(?P<channel>[^:]+):(?:[^:]+:)?(?P<kind>direct|dm|group|channel):(?P<peer>.+)")
_TARGET = re.compile(
    r"(?:(?P<channel>telegram|tg|discord|slack):)?(?:(?P<kind>user|group|channel):)?"
    r"(?P<chat>[\w-]+)(?::(?:topic:|thread:)?(?P<thread>[\d.]+))?"
)


@dataclass
class JobReader:
    """Its private methods raise `ValueError` with the reason why a job cannot be carried over."""

    source: Source
    bots: list[Bot]
    agents: Agents
    models: Models
    people: People
    draft: Draft
    now: float

    def read(self) -> CronJobs:
        report = self.draft.report
        jobs = CronJobs(carried=[], pending_ids=set(), home=str(self.source.folder))
        for number, job in enumerate(self.source.state.jobs(), 1):
            job_id = str(job.get("id") or job.get("jobId") or number)
            title = schedules.title(job.get("displayName") or job.get("name") or job_id, report)
            if _has_run(job):
                report.leave(title, "it has run already")
                continue
            jobs.pending_ids.add(job_id)
            try:
                jobs.carried.append(self._job(job_id, title, job))
            except (ValueError, TypeError, OverflowError) as error:
                report.leave(title, str(error))
        return jobs

    def _job(self, job_id: str, title: str, job: dict[str, Any]) -> CronJob:
        payload = mapping(job.get("payload"))
        for key, why in _UNSUPPORTED.items():
            if job.get(key) or payload.get("kind") == key:
                raise ValueError(why)
        theirs = job.get("agentId") or mapping(job.get("owner")).get("agentId") or self.agents.fallback
        if not (agent := self.agents.carried.get(str(theirs).lower())):
            raise ValueError(f"its agent, {theirs}, is not carried over")
        if payload.get("model") and not self.models.is_usual(str(payload["model"]), agent):
            raise ValueError("it has a model of its own")
        if "*" not in items(payload.get("toolsAllow", "*")) and not payload.get("toolsAllowIsDefault"):
            raise ValueError("it is kept to some tools")
        text = schedules.prompt(str(payload.get("message") or payload.get("text") or ""))
        text = re.sub(r"\b(NO_REPLY|HEARTBEAT_OK)\b", "[SILENT]", text)
        when, due_at = self._times(job)
        maker = self._maker(job)
        role = schedules.role_of(maker, self.people, self.draft.settings)
        paused = False in (job.get("enabled"), self.source.config.get("cron.enabled"))
        return CronJob(job_id, title, self._destination(job), maker, role, text, when, due_at, paused, agent.name)

    def _times(self, job: dict[str, Any]) -> tuple[When, float]:
        """Returns when the job runs, and its first time here, which is in the future."""
        schedule = mapping(job.get("schedule"))
        ours = self.draft.settings.turnkeeper_timezone
        match schedule.get("kind"):
            case "at":
                at = datetime.fromisoformat(str(schedule.get("at")))
                return timing.parse(at.replace(tzinfo=at.tzinfo or UTC).isoformat(), ours, self.now)
            case "every":
                when, due_at = timing.parse(f"every {round(schedule.get('everyMs', 0) / 1000)}s", ours, self.now)
                beat = mapping(job.get("state")).get("nextRunAtMs") or schedule.get("anchorMs")
                return when, schedules.on_the_beat(when, beat / 1000, self.now) if beat else due_at
            case "cron":
                fields = str(schedule.get("expr")).split()
                if len(fields) == 6 and fields[0] == "0":  # the first is the second of the minute
                    del fields[0]
                named = zone(str(schedule["tz"])).key if schedule.get("tz") else ""  # or else the machine's
                when, due_at = timing.parse(" ".join(fields), named, self.now)
                return replace(when, zone_source=ZoneSource.NAMED), due_at
        raise ValueError("it is started by a command, and not by the clock")

    def _maker(self, job: dict[str, Any]) -> Who:
        """Returns whose rights its runs have. In OpenClaw, only an owner or the command line can make a job."""
        key = mapping(job.get("owner")).get("sessionKey") or job.get("sessionKey")
        session = _SESSION.fullmatch(str(key))
        actor = mapping(job.get("createdActor"))
        origin = mapping(mapping(job.get("toolsAllowProvenance")).get("callerOrigin"))
        if actor.get("source") == "channel" and (channel := session["channel"] if session else origin.get("channel")):
            return Who(str(channel), str(actor.get("id")))
        if session and session["kind"] in ("direct", "dm"):
            return Who(session["channel"], session["peer"].partition(":")[0].upper())
        if not self.people.owner:
            raise ValueError("it is not known whose rights it would have; name an --admin")
        return self.people.owner

    def _destination(self, job: dict[str, Any]) -> Destination:
        delivery = mapping(job.get("delivery"))
        if delivery.get("mode") == "webhook":
            raise ValueError("it answers to a webhook")
        if delivery.get("mode") == "none" and mapping(job.get("payload")).get("kind") == "agentTurn":
            raise ValueError("its answer goes to no chat, and a schedule's always goes to one")
        channel, written = self._target(job, delivery)
        if not (target := _TARGET.fullmatch(written)):
            raise ValueError(f"its chat, {written}, is not given by its id")
        channel = channel or (target["channel"] or "").replace("tg", "telegram")
        candidates = [bot for bot in self.bots if channel in ("", bot.channel)]
        account = delivery.get("accountId") or mapping(job.get("owner")).get("accountId")
        if len(candidates) != 1 or str(account or candidates[0].account).lower() != candidates[0].account:
            raise ValueError("its bot is not carried over, or is not known")
        bot, chat = candidates[0], target["chat"].upper()
        is_person = bot.channel != "telegram" and Who(bot.channel, chat) in self.people.names
        if bot.channel != "telegram" and (target["kind"] == "user" or is_person):
            raise ValueError(f"the id of a private chat on {bot.channel} is not known; make the schedule in that chat")
        ours = account_of(bot.channel, bot.token, self.draft.report)
        thread = str(delivery.get("threadId") or target["thread"] or "")
        return locate({bot.channel: ours} if ours else {}, bot.channel, chat, thread, {})

    def _target(self, job: dict[str, Any], delivery: dict[str, Any]) -> tuple[str, str]:
        """Returns the job's channel, which is empty if it names none, and its chat as OpenClaw writes it."""
        channel = str(delivery.get("channel") or "").removeprefix("last")
        if delivery.get("to"):
            return channel, str(delivery["to"])
        key = job.get("sessionKey") or str(job.get("sessionTarget")).removeprefix("session:")
        if (session := _SESSION.fullmatch(str(key))) and channel in ("", session["channel"]):
            kind = "user" if session["kind"] in ("direct", "dm") else "group"
            return session["channel"], f"{kind}:{session['peer']}"
        # It went to whichever private chat was used last. That can be told only if there is just one.
        people = [who for who in self.people.names if channel in ("", who.channel)]
        if len(people) != 1 or self.people.open_channels:
            raise ValueError("it answers in whichever chat was used last; make the schedule in the chat that it is for")
        return people[0].channel, f"user:{people[0].user}"


def _has_run(job: dict[str, Any]) -> bool:
    """Returns whether OpenClaw has begun the one run that the job has."""
    state = mapping(job.get("state"))
    is_once = mapping(job.get("schedule")).get("kind") == "at"
    return is_once and bool(state.get("runningAtMs") or (state.get("lastRunAtMs") and not state.get("nextRunAtMs")))
