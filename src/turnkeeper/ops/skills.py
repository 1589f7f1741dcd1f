"""Carries out `turnkeeper skills install`, `list` and `remove`."""

import asyncio
from collections.abc import Callable, Iterable

from turnkeeper.agents.builtin.skills.installing import Choice
from turnkeeper.app.extensions import skills
from turnkeeper.app.settings import load
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import printable


def install(source: str, agent: str, choice: Choice, agrees: Callable[[], bool]) -> None:
    installed = skills.of_agent(load(), agent)
    plans = asyncio.run(skills.plan(source, choice, installed, in_terminal=True))
    for plan in plans:
        _show([*plan.describe(installed), ""])
    if not agrees():
        raise SetupError("Nothing was installed.")
    _show(map(skills.install, plans))
    print(skills.AFTER_NEW)


def show_all(agent: str) -> None:
    _show(skills.of_agent(load(), agent).report().split("\n"))


def remove(name: str, agent: str) -> None:
    _show([skills.remove(name, skills.of_agent(load(), agent))])


def _show(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))
