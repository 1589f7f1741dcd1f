"""Runs `turnkeeper import openclaw`."""

import time
from collections.abc import Sequence
from pathlib import Path

from turnkeeper.importers import personal, plan
from turnkeeper.importers.files import FileCopies
from turnkeeper.importers.openclaw import access, bots, matrix, skills, tools
from turnkeeper.importers.openclaw.agents import Agents
from turnkeeper.importers.openclaw.groups import Groups
from turnkeeper.importers.openclaw.jobs import JobReader
from turnkeeper.importers.openclaw.models import Models
from turnkeeper.importers.openclaw.source import Source
from turnkeeper.importers.openclaw.workspace import Workspace
from turnkeeper.importers.people import CHAT, choose_admins, plan_users

# Why each of these is left behind.
_OTHER_FILES = {
    "hooks": "OpenClaw's hooks do not run here",
    "extensions": "OpenClaw's plugins do not run here",
    "npm": "OpenClaw's plugins do not run here",
    "credentials": "its sign-ins stay with OpenClaw",
}


def run(folder: Path | None, *, dry_run: bool, admins: Sequence[str], account: str | None) -> None:
    prepare(Source(folder), dry_run=dry_run, admins=admins, account=account).run(dry_run=dry_run)


def prepare(source: Source, *, dry_run: bool, admins: Sequence[str], account: str | None) -> plan.Plan:
    draft = plan.begin(source)
    report = draft.report
    chosen = bots.find(source, account and account.lower(), draft)
    agents = Agents(source, chosen, draft)
    models = Models(source, agents, draft)
    models.plan_main()
    tools.plan_settings(source, agents, draft)
    tools.plan_agents(source, agents, models, draft)
    models.report_the_rest()

    owners = access.owners(source, chosen)
    people = access.find(chosen, agents, owners, draft)
    admins = admins or [str(who) for who in owners if who in people.names]
    choose_admins(source.program, people, admins, report, dry_run=dry_run, may_assume=not access.names_owners(source))
    for bot in chosen:
        plan_users(bot.channel, people, draft, report)
        if bot.channel == "matrix":
            matrix.plan(bot, draft)
        else:
            Groups(bot, agents, people, draft).plan()
            bots.plan_tokens(bot, draft)

    files = FileCopies(report)
    skills.plan(source, agents, files, draft)  # before the texts are copied, so that its keys are masked in them
    memories = {}
    for agent in agents.carried.values():
        workspace = Workspace(source, agent, draft)
        workspace.plan(files)
        memories[agent.name] = personal.memories(workspace.memories(), people, report)

    with_chats = [bot for bot in chosen if bot.channel in CHAT]
    jobs = JobReader(source, with_chats, agents, models, people, draft, time.time()).read()
    report.leave("The sessions", "each chat starts afresh, with the memory that is carried over")
    source.report_files(_OTHER_FILES, report)
    return plan.Plan(
        source=source,
        draft=draft,
        people=people,
        files=files,
        memories=memories,
        jobs=jobs,
        agent_to_offer=models.agent_to_offer,
    )
