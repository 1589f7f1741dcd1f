"""Finds an agent's skills, and installs or removes one. What cannot be done raises `SetupError`."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from turnkeeper.agents.builtin.skills import bundles, installing
from turnkeeper.agents.builtin.skills.shelf import Skills
from turnkeeper.agents.builtin.tools import skill_fetching
from turnkeeper.agents.builtin.tools.base import ToolError
from turnkeeper.app.tool_settings import instructions
from turnkeeper.config import home, named_agents
from turnkeeper.config.settings import Settings, expand
from turnkeeper.core.errors import SetupError
from turnkeeper.core.extensions import SkillSummary
from turnkeeper.core.text import printable

AFTER_NEW = "A chat that is under way learns of it after /new."


def of_agent(settings: Settings, agent: str) -> Skills:
    if agent not in (known := named_agents.workspaces(settings)):
        raise SetupError(f"There is no built-in agent {agent}, only {', '.join(known)}.")
    return instructions(settings, agent).skills


def summaries(skills: Skills) -> list[SkillSummary]:
    """Returns the skills that can be read, and then the others, each under its folder's name."""
    scan = skills.scan()
    usable = (
        SkillSummary(one.name, one.description, str(one.needs), skills.obstacle(one)) for one in scan.skills.values()
    )
    return [*usable, *(SkillSummary(file.parent.name, "", "", fault) for file, fault in scan.faults_by_file.items())]


async def plan(
    source: str, choice: installing.Choice, skills: Skills, *, in_terminal: bool
) -> list[installing.SkillPlan]:
    """Reads the source, and returns what would be installed. Only in a terminal may git ask for a password."""
    with _failing_as(f"Cannot install from {source}"):
        if remote := skill_fetching.remote(source):
            archive = await skill_fetching.for_operator(remote, in_terminal=in_terminal)
            bundle = await asyncio.to_thread(bundles.from_bytes, archive, remote.name)
        else:
            bundle = await asyncio.to_thread(bundles.from_path, expand(Path(source), "the source"))
        return await asyncio.to_thread(installing.plan, bundle, choice, skills)


def install(planned: installing.SkillPlan) -> str:
    with _failing_as(f"Cannot install {planned.skill.name}"):
        aside = installing.install(planned, home.prepare())
    return f"Installed {planned.skill.folder}.{f' The old one is in {aside}.' if aside else ''}"


def remove(name: str, skills: Skills) -> str:
    with _failing_as(f"Cannot remove {name}"):
        return f"Removed {name}. Its files are kept in {installing.remove(name, skills, home.prepare())}."


@contextmanager
def _failing_as(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, ToolError) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise SetupError(printable(f"{what}: {cause}.")) from None
