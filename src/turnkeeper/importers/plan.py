"""Shows or applies all that an import has worked out. Everything is read and checked before anything is written."""

import asyncio
import sys
import time
from dataclasses import dataclass, field

import typer

from turnkeeper.app import settings, storage
from turnkeeper.app.setup import providers, saving
from turnkeeper.config import acp_agents, home
from turnkeeper.config.settings import home as home_folder
from turnkeeper.core import limits
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rules import Rule
from turnkeeper.core.text import Mask
from turnkeeper.importers import personal, schedules, servers
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.files import FileCopies
from turnkeeper.importers.other_home import OtherHome
from turnkeeper.importers.people import People
from turnkeeper.importers.report import Report
from turnkeeper.importers.schedules import CronJobs
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction

_SERVING = "Turnkeeper is serving, and would share the bot with {}. Stop it, and import again."


def begin(source: OtherHome) -> Draft:
    """Checks that an import from there can be written here, and returns an empty draft with its report."""
    existing = settings.load()
    if home_folder().is_relative_to(source.folder):
        raise SetupError(f"TURNKEEPER_HOME is within {source.folder}, which is only read. Set it to another folder.")
    servers.models_of(existing)  # a fault in our own settings would stop the saving halfway
    return Draft(existing, Report(Mask([*source.secrets, *existing.secrets])))


@dataclass(kw_only=True)
class Plan:
    """All that an import would do. Making one writes nothing."""

    source: OtherHome
    draft: Draft
    people: People
    files: FileCopies
    memories: dict[str, list[str]]  # by the built-in agent that gets them
    jobs: CronJobs
    agent_to_offer: str | None  # an ACP agent that could use the subscription which the model ran on
    rules: list[Rule] = field(default_factory=list)  # for every admin

    def run(self, *, dry_run: bool) -> None:
        program, report = self.source.program, self.draft.report
        self.source.report_unread(report)
        if dry_run:
            self._describe(report)
            report.show(planned=True)
            report.say("\nNothing was written.")
            return
        try:
            self._apply(report)
        except OSError as error:
            raise SetupError(f"The import stopped: {error}. Run it again, and it goes on from there.") from None
        report.show(planned=False)
        if not _can_answer(program, self.agent_to_offer, report):
            raise SetupError(f"The import is done, but no model answers. Leave {program} running until one does.")
        report.say(
            f"\nNow stop {program} (`{self.source.stop_command}`), or both would share the bot and run the same jobs.\n"
            f"Then run this import once more, for what {program} has done meanwhile, and start `turnkeeper serve`."
        )

    def _describe(self, report: Report) -> None:
        """Adds to the report what would be written to the store."""
        report.carried += (f"{who}, as an admin" for who in self.people.admins)
        report.carried += (f"{who}, as a guest" for who in self.people.guests)
        report.carried += (f"The allowed command {str(rule)!r}, for admins" for rule in self.rules)
        for agent, memories in self.memories.items():
            personal.fit(agent, memories, limits.NOTES, report)
        report.carried += (job.describe() for job in self.jobs.carried)

    def _apply(self, report: Report) -> None:
        """Writes everything. The settings come last, so that a run that is cut short has started no bot."""
        serving = _SERVING.format(self.source.program)
        with storage.open_store() as store:
            if storage.is_serving(store):
                raise SetupError(serving)
            with home.lock("serve", serving):
                self._write_history(store)
                self.files.write()
                written = store.run_now(self._write_rows)
                report.carried += written.carried
                report.left += written.left
                self.draft.save()

    def _write_history(self, store: Store) -> None:
        """Writes the past sessions, in an import that brings them."""

    def _write_rows(self, tx: Transaction) -> Report:
        """Writes the people's rows and the schedules. It has a report of its own, since it may be run twice."""
        program, report = self.source.program, Report(self.draft.report.mask)
        now = time.time()
        personal.write_guests(tx, program, self.people, report)
        personal.write_allow_rules(tx, program, self.people, self.rules, report)
        if self.people.owner:
            for agent, memories in self.memories.items():
                personal.write_notes(tx, program, self.people.owner, agent, memories, now, report)
        schedules.write(tx, program, self.jobs, now, report)
        return report


def _can_answer(program: str, agent: str | None, report: Report) -> bool:
    """Tests the model, offers that ACP agent if there is one, and returns whether anything will answer a message."""
    loaded = settings.load()
    works = False
    if model := loaded.turnkeeper_model:
        try:
            report.say(f"\n{model} answers: {asyncio.run(providers.test(loaded, model))}")
            works = True
        except SetupError as error:
            report.say(f"\nThe model's test failed. {error}")
    else:
        report.say("\nNo model is set. `turnkeeper setup` sets one.")
    if acp_agents.is_default(loaded):
        report.say("An ACP agent answers here. `turnkeeper doctor` tests it.")
        return True
    if agent:
        report.say(
            f"{program} used a subscription. The ACP agent {agent} can use it too: set TURNKEEPER_AGENT={agent}, "
            f"and {acp_agents.PRESETS[agent].login}."
        )
        if "turnkeeper_agent" not in loaded.model_fields_set and sys.stdin.isatty() and typer.confirm("Set it now?"):
            saving.save({"TURNKEEPER_AGENT": agent})
            return True
    return works
