"""Runs `turnkeeper import hermes`."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from turnkeeper.core.text import count
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.importers import personal, plan
from turnkeeper.importers.database import Unreadable
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.files import FileCopies
from turnkeeper.importers.hermes import access, hermes_state, instructions, jobs, models, sessions, tools
from turnkeeper.importers.hermes.chats import Chats, accounts
from turnkeeper.importers.hermes.source import Source
from turnkeeper.importers.people import choose_admins
from turnkeeper.importers.report import Report
from turnkeeper.store.db.store import Store

# Why each of these is left behind.
_OTHER_FILES = {
    "auth.json": "sign-ins and pools of keys stay with Hermes",
    "hooks": "there are no hooks here",
    "plugins": "Hermes's plugins do not run here",
    "scripts": "schedules run no scripts",
    "profiles": "import each from its own folder, into a TURNKEEPER_HOME of its own",
}


@dataclass(kw_only=True)
class _PlanWithSessions(plan.Plan):
    chats: Chats

    def _describe(self, report: Report) -> None:
        super()._describe(report)
        report.carry(f"{count(self.chats.session_count, 'session')}, with {count(self.chats.message_count, 'message')}")

    def _write_history(self, store: Store) -> None:
        with Progress(console=Console(stderr=True), transient=True) as bar:
            advance = partial(bar.advance, bar.add_task("Importing sessions", total=self.chats.message_count))
            sessions.write(store, self.chats, self.draft.settings.turnkeeper_timezone, self.draft.report, advance)


def run(folder: Path | None, *, dry_run: bool, admins: Sequence[str]) -> None:
    source = Source(folder)
    draft = plan.begin(source)
    database = source.folder / "state.db"
    state = None
    with ExitStack() as stack:
        try:
            if database.exists():
                state = stack.enter_context(hermes_state.snapshot(database))
        except Unreadable as error:
            draft.report.leave("The sessions", str(error))
            draft.report.warnings.append(
                "Hermes's sessions could not be read. A later import brings them, once that is put right."
            )
        _plan(source, state, draft, admins, dry_run=dry_run).run(dry_run=dry_run)


def _plan(
    source: Source, state: hermes_state.HermesState | None, draft: Draft, admins: Sequence[str], *, dry_run: bool
) -> plan.Plan:
    report = draft.report
    people = access.find(source, report)
    choose_admins(source.program, people, admins, report, dry_run=dry_run)
    agent_to_offer = models.plan(source, draft, report)
    access.plan_bots(source, people, draft, report)
    tools.plan_settings(source, draft, report)
    tools.plan_mcp_servers(source, draft, report)
    rules = tools.allowed_commands(source, report)
    if rules and not people.admins:
        report.leave("The allowed commands", "they are for admins, and there is none")
    chats = Chats(state, accounts(source, draft.settings, report), source.profile, report)
    access.plan_groups(source, chats.groups, draft, report)
    files = FileCopies(report)
    skills = instructions.plan(source, files, draft)
    source.report_files(_OTHER_FILES, report)
    if chats.message_count:
        report.leave("The sessions' pictures, files, reasoning and rewound messages", "only the talk is kept")
    return _PlanWithSessions(
        source=source,
        draft=draft,
        people=people,
        files=files,
        memories={BUILTIN: personal.memories(instructions.memories(source), people, report)},
        jobs=jobs.JobReader(source, chats, people, draft.settings, skills, time.time()).read(report),
        agent_to_offer=agent_to_offer,
        rules=rules,
        chats=chats,
    )
