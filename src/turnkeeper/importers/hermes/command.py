"""Runs `turnkeeper import hermes`, which reads and checks everything before it writes anything."""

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

from turnkeeper.app import settings, storage, wiring
from turnkeeper.app.setup import providers, saving
from turnkeeper.config import acp_agents, home
from turnkeeper.config.settings import home as home_folder
from turnkeeper.core import limits
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import Mask, count
from turnkeeper.importers.hermes import access, files, hermes_state, jobs, models, personal, sessions, tools
from turnkeeper.importers.hermes.chats import Chats, accounts
from turnkeeper.importers.hermes.draft import Draft
from turnkeeper.importers.hermes.report import Report
from turnkeeper.importers.hermes.source import Source
from turnkeeper.store.db.transaction import Transaction

_SERVING = "Turnkeeper is serving, and would share the bot with Hermes. Stop it, and import again."
# Why each of these is left behind.
_OTHER_FILES = {
    "auth.json": "sign-ins and pools of keys stay with Hermes",
    "hooks": "there are no hooks here",
    "plugins": "Hermes's plugins do not run here",
    "scripts": "schedules run no scripts",
    "profiles": "import each from its own folder, into a TURNKEEPER_HOME of its own",
}


def run(folder: Path | None, *, dry_run: bool, admins: Sequence[str]) -> None:
    source = Source(folder)
    existing = settings.load()
    if home_folder().is_relative_to(source.folder):
        raise SetupError(f"TURNKEEPER_HOME is within {source.folder}, which is only read. Set it to another folder.")
    wiring.models(existing)  # a fault in our own settings would stop the saving halfway
    report = Report(Mask([*source.secrets, *existing.secrets]))
    database = source.folder / "state.db"
    state = None
    sessions_lost = False
    with ExitStack() as stack:
        try:
            if database.exists():
                state = stack.enter_context(hermes_state.snapshot(database))
        except hermes_state.Unreadable as error:
            report.leave("The sessions", str(error))
            sessions_lost = True
        planned = _Import(source, state, Draft(existing, report), report, admins, dry_run=dry_run)
        if dry_run:
            planned.show()
            return
        try:
            planned.apply()
        except OSError as error:
            raise SetupError(f"The import stopped: {error}. Run it again, and it goes on from there.") from None
    report.show(planned=False)
    if sessions_lost:
        report.say("\nHermes's sessions could not be read. A later import brings them, once that is put right.")
    if not _can_answer(planned.agent_to_offer, report):
        raise SetupError("The import is done, but no model answers. Leave Hermes running until one does.")
    report.say(
        "\nNow stop Hermes (`hermes gateway stop`), or both would share the bot and run the same jobs.\n"
        "Then run this import once more, for what Hermes has done meanwhile, and start `turnkeeper serve`."
    )


class _Import:
    """All that an import would do. Making one writes nothing."""

    def __init__(
        self,
        source: Source,
        state: hermes_state.HermesState | None,
        draft: Draft,
        report: Report,
        admins: Sequence[str],
        *,
        dry_run: bool,
    ) -> None:
        self.draft = draft
        self.report = report
        self.people = access.find(source, report)
        access.choose_admins(source, self.people, admins, report, dry_run=dry_run)
        self.agent_to_offer = models.plan(source, draft, report)
        access.plan_bots(source, self.people, draft, report)
        tools.plan_settings(source, draft, report)
        tools.plan_mcp_servers(source, draft, report)
        self.rules = tools.allowed_commands(source, report)
        if self.rules and not self.people.admins:
            report.leave("The allowed commands", "they are for admins, and there is none")
        self.chats = Chats(state, accounts(source, draft.settings, report), source.profile, report)
        access.plan_groups(source, self.chats.groups, draft, report)
        self.files = files.plan(source, report)
        self.memories = personal.read_memories(source, self.people, report)
        reader = jobs.JobReader(source, self.chats, self.people, draft.settings, self.files.skills, time.time())
        self.jobs = reader.read(report)
        _report_the_rest(source, report)
        if self.chats.message_count:
            report.leave("The sessions' pictures, files, reasoning and rewound messages", "only the talk is kept")

    def show(self) -> None:
        """Prints what `apply` would do."""
        report = self.report
        report.carried += (f"{who}, as an admin" for who in self.people.admins)
        report.carried += (f"{who}, as a guest" for who in self.people.guests)
        report.carried += (f"The allowed command {str(rule)!r}, for admins" for rule in self.rules)
        personal.fit(self.memories, limits.NOTES, report)
        report.carried += (job.describe() for job in self.jobs.carried)
        report.carry(f"{count(self.chats.session_count, 'session')}, with {count(self.chats.message_count, 'message')}")
        report.show(planned=True)
        report.say("\nNothing was written.")

    def apply(self) -> None:
        """Writes everything. The settings come last, so that a run that is cut short has started no bot."""
        with storage.open_store() as store:
            if storage.is_serving(store):
                raise SetupError(_SERVING)
            with home.lock("serve", _SERVING), Progress(console=Console(stderr=True), transient=True) as bar:
                advance = partial(bar.advance, bar.add_task("Importing sessions", total=self.chats.message_count))
                sessions.write(store, self.chats, self.draft.settings.turnkeeper_timezone, self.report, advance)
                self.files.write()
                written = store.run_now(self._write)
                self.report.carried += written.carried
                self.report.left += written.left
                self.draft.save()

    def _write(self, tx: Transaction) -> Report:
        """Writes the people's rows and the schedules. It has a report of its own, since it may be run twice."""
        report = Report(self.report.mask)
        now = time.time()
        personal.write_guests(tx, self.people, report)
        personal.write_allow_rules(tx, self.people, self.rules, report)
        if self.people.owner:
            personal.write_notes(tx, self.people.owner, self.memories, now, report)
        jobs.write(tx, self.jobs, now, report)
        return report


def _report_the_rest(source: Source, report: Report) -> None:
    """Reports the settings and files that nothing has read, so it comes after all that reads them."""
    for file, names in ((".env", source.unread_variables()), ("config.yaml", source.unread_settings())):
        if names:
            report.leave(f"From {file}, {', '.join(names)}", "nothing here means just the same")
    for name, why in _OTHER_FILES.items():
        path = source.folder / name
        if path.is_file() or any(path.glob("*")):
            report.leave(name, why)


def _can_answer(agent: str | None, report: Report) -> bool:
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
            f"Hermes used a subscription. The ACP agent {agent} can use it too: set TURNKEEPER_AGENT={agent}, "
            f"and {acp_agents.PRESETS[agent].login}."
        )
        if "turnkeeper_agent" not in loaded.model_fields_set and sys.stdin.isatty() and typer.confirm("Set it now?"):
            saving.save({"TURNKEEPER_AGENT": agent})
            return True
    return works
