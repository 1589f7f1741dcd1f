"""`turnkeeper import hermes`: reads and checks everything, and only then writes."""

import asyncio
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import typer
from rich.console import Console
from rich.progress import Progress

from turnkeeper.app import storage, wiring
from turnkeeper.app.setup import providers, saving
from turnkeeper.config import acp_agents, home, settings
from turnkeeper.core import limits
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import Mask, count
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.importers.hermes import access, files, hermes_state, jobs, models, personal, sessions, tools
from turnkeeper.importers.hermes.chats import Chats, accounts
from turnkeeper.importers.hermes.draft import Draft
from turnkeeper.importers.hermes.report import Report
from turnkeeper.importers.hermes.source import Source
from turnkeeper.store.db.transaction import Transaction

_SERVING = "Turnkeeper is serving, and would share the bot with Hermes. Stop it, and import again."
_OTHER_FILES = {
    "auth.json": "sign-ins and pools of keys stay with Hermes",
    "hooks": "there are no hooks here",
    "plugins": "Hermes's plugins do not run here",
    "scripts": "schedules run no scripts",
    "profiles": "import each from its own folder, into a TURNKEEPER_HOME of its own",
}


def run(folder: Path | None, *, dry_run: bool, admins: Sequence[str]) -> None:
    source, existing = Source(folder), settings.load()
    if settings.home().is_relative_to(source.folder):
        raise SetupError(f"TURNKEEPER_HOME is within {source.folder}, which is only read. Set it to another folder.")
    wiring.models(existing)  # a fault in our own settings would stop the saving halfway
    report, database = Report(Mask([*source.secrets, *existing.secrets])), source.folder / "state.db"
    state, sessions_lost = None, False
    with ExitStack() as stack:
        try:
            if database.exists():
                state = stack.enter_context(hermes_state.snapshot(database))
        except hermes_state.Unreadable as error:
            report.leave("The sessions", str(error))
            sessions_lost = True
        plan = Plan(source, state, Draft(existing, report), report, admins, dry_run=dry_run)
        if dry_run:
            plan.show()
            return
        try:
            plan.apply()
        except OSError as error:
            raise SetupError(f"The import stopped: {error}. Run it again, and it goes on from there.") from None
    report.show(planned=False)
    if sessions_lost:
        report.say("\nHermes's sessions could not be read. A later import brings them, once that is put right.")
    if not _can_answer(plan.agent, report):
        raise SetupError("The import is done, but no model answers. Leave Hermes running until one does.")
    report.say(
        "\nNow stop Hermes (`hermes gateway stop`), or both would share the bot and fire the same jobs.\n"
        "Then run this import once more, for what Hermes has done meanwhile, and start `turnkeeper serve`."
    )


class Plan:
    def __init__(
        self,
        source: Source,
        state: hermes_state.State | None,
        draft: Draft,
        report: Report,
        admins: Sequence[str],
        *,
        dry_run: bool,
    ) -> None:
        self.source, self.draft, self.report = source, draft, report
        self.people = access.find(source, report)
        access.choose_admins(source, self.people, admins, report, dry_run=dry_run)
        self.agent = models.plan(source, draft, report)
        access.plan(source, self.people, draft, report)
        tools.plan_settings(source, draft, report)
        tools.plan_servers(source, draft, report)
        self.rules = tools.allowed_commands(source, report)
        if self.rules and not self.people.admins:
            report.leave("The allowed commands", "they are for admins, and there is none")
        self.chats = Chats(state, accounts(source, draft.settings, report), source.profile, report)
        access.plan_groups(source, self.chats.groups, draft, report)
        self.files = files.plan(source, report)
        self.memories = personal.memories(source, self.people, report)
        planner = jobs.Planner(source, self.chats, self.people, draft.settings, self.files.skills, time.time())
        self.jobs, self.pending = planner.plan(report)
        for names, file in zip(source.unread(), (".env", "config.yaml"), strict=True):
            if names:
                report.leave(f"From {file}, {', '.join(names)}", "nothing here means just the same")
        for name, why in _OTHER_FILES.items():
            if (path := source.folder / name).is_file() or any(path.glob("*")):
                report.leave(name, why)
        if self.chats.messages:
            report.leave("The sessions' pictures, files, reasoning and rewound messages", "only the talk is kept")

    def show(self) -> None:
        report = self.report
        report.carried += (f"{':'.join(who)}, as an admin" for who in self.people.admins)
        report.carried += (f"{':'.join(who)}, as a guest" for who in self.people.guests)
        report.carried += (f"The allowed command {str(rule)!r}, for admins" for rule in self.rules)
        personal.fit(self.memories, limits.NOTES, report)
        report.carried += map(jobs.describe, self.jobs)
        report.carry(f"{count(self.chats.sessions, 'session')}, with {count(self.chats.messages, 'message')}")
        report.show(planned=True)
        report.say("\nNothing was written.")

    def apply(self) -> None:
        """The settings come last, so that a run that is cut short has started no bot."""
        with storage.open_store() as store:
            if storage.is_serving(store):
                raise SetupError(_SERVING)
            with home.lock("serve", _SERVING), Progress(console=Console(stderr=True), transient=True) as bar:
                advance = partial(bar.advance, bar.add_task("Importing sessions", total=self.chats.messages))
                sessions.write(store, self.chats, self.draft.settings.turnkeeper_timezone, self.report, advance)
                self.files.write()
                written = store.run_now(self._write)
                self.report.carried += written.carried
                self.report.left += written.left
                self.draft.save()

    def _write(self, tx: Transaction) -> Report:
        report, now = Report(self.report.mask), time.time()  # its own, since a transaction may run twice
        personal.write(tx, self.people, self.rules, self.memories, now, report)
        jobs.write(tx, self.jobs, self.pending, str(self.source.folder), now, report)
        return report


def _can_answer(agent: str, report: Report) -> bool:
    loaded, works = settings.load(), False
    if model := loaded.turnkeeper_model:
        try:
            report.say(f"\n{model} answers: {asyncio.run(providers.test(loaded, model))}")
            works = True
        except SetupError as error:
            report.say(f"\nThe model's test failed. {error}")
    else:
        report.say("\nNo model is set. `turnkeeper setup` sets one.")
    if acp_agents.default(loaded) != BUILTIN:
        report.say("An ACP agent answers here. `turnkeeper doctor` tests it.")
        return True
    if agent:
        report.say(
            f"Hermes used a subscription. The ACP agent {agent} can use it too: set TURNKEEPER_AGENT={agent}, "
            f"and {acp_agents.PRESETS[agent].login}."
        )
        if not loaded.model_fields_set & {"turnkeeper_agent"} and sys.stdin.isatty() and typer.confirm("Set it now?"):
            saving.save({"TURNKEEPER_AGENT": agent})
            return True
    return works
