"""Installs, lists and removes skills for the operator."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path

from turnkeeper.agents.builtin.skills import bundles, installing
from turnkeeper.agents.builtin.skills.shelf import Skills
from turnkeeper.agents.builtin.tools import skill_fetching
from turnkeeper.agents.builtin.tools.base import ToolError
from turnkeeper.app.settings import load
from turnkeeper.app.tool_settings import instructions
from turnkeeper.config import home, named_agents
from turnkeeper.config.settings import expand
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import printable


def install(source: str, agent: str, choice: installing.Choice, agrees: Callable[[], bool]) -> None:
    skills = _skills(agent)
    try:
        plans = installing.plan(_bundle(source), choice, skills)
        for plan in plans:
            _show([*plan.describe(skills), ""])
        if not agrees():
            raise SetupError("Nothing was installed.")
        for plan in plans:
            aside = installing.install(plan, home.prepare())
            _show([f"Installed {plan.skill.folder}.{f' The old one is in {aside}.' if aside else ''}"])
    except (OSError, ValueError, ToolError) as error:
        raise SetupError(printable(f"Cannot install from {source}: {_cause(error)}.")) from None
    print("A chat that is under way learns of it after /new.")


def show_all(agent: str) -> None:
    _show(_skills(agent).report().split("\n"))


def remove(name: str, agent: str) -> None:
    try:
        aside = installing.remove(name, _skills(agent), home.prepare())
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot remove {name}: {_cause(error)}.") from None
    _show([f"Removed {name}. Its files are kept in {aside}."])


def _skills(agent: str) -> Skills:
    settings = load()
    if agent not in (known := named_agents.workspaces(settings)):
        raise SetupError(f"There is no built-in agent {agent}, only {', '.join(known)}.")
    return instructions(settings, agent).skills


def _bundle(source: str) -> bundles.Bundle:
    if remote := skill_fetching.remote(source):
        return bundles.from_bytes(asyncio.run(skill_fetching.for_operator(remote)), remote.name)
    return bundles.from_path(expand(Path(source), "the source"))


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).rstrip(".")


def _show(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))
