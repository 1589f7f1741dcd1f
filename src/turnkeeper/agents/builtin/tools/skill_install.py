"""Installs a skill from a chat.

The model asks for it with the shell command `turnkeeper skills install`, which the gateway carries out itself. A tool
of its own would lengthen every request.
"""

import asyncio
import shlex
from collections.abc import Iterator
from dataclasses import replace
from getopt import GetoptError, gnu_getopt
from hashlib import sha256
from pathlib import Path, PurePosixPath

from turnkeeper.agents import nofollow
from turnkeeper.agents.builtin.skills import bundles, installing
from turnkeeper.agents.builtin.skills.reading import FILE
from turnkeeper.agents.builtin.skills.scripts import plain_words
from turnkeeper.agents.builtin.tools import skill_fetching, web
from turnkeeper.agents.builtin.tools.base import ToolContext, ToolError
from turnkeeper.agents.builtin.tools.output import capped, visible
from turnkeeper.core.approval import Question, plain_question

DOWNLOADS = "skill-downloads"  # in the home folder, where the agent cannot change one before it is approved
DOWNLOADS_KEPT = 5
SHOWN_CHARS = 200_000

_USAGE = "write it by itself, as: turnkeeper skills install SOURCE [--skill NAME | --all] [--replace]"


class Installation:
    """One such command. An address takes two: the first downloads, and the second, with --yes, asks and installs."""

    def __init__(self, command: str, folder: str, context: ToolContext) -> None:
        if context.rights.guest is not None:
            raise ToolError("only an admin can install a skill")
        self._words = plain_words(command)
        try:
            options, (self._source,) = gnu_getopt(self._words[3:], "y", ["skill=", "all", "replace", "yes"])
        except (GetoptError, ValueError):
            raise ToolError(_USAGE) from None
        flags = {flag for flag, _ in options}
        names = [value for flag, value in options if flag == "--skill"]
        self._choice = installing.Choice(names, every="--all" in flags, replace="--replace" in flags)
        self._folder, self._context = folder, context
        self._skills, self._home = context.settings.instructions.skills, context.settings.instructions.home
        self._remote = skill_fetching.remote(self._source)
        self._download = self._home / DOWNLOADS / sha256(ascii(self._source).encode()).hexdigest()
        is_downloaded = bool(flags & {"-y", "--yes"}) and self._download.exists()
        self._to_fetch = None if is_downloaded else self._remote
        self._plans: list[installing.SkillPlan] = []

    async def question(self) -> Question | None:
        if self._to_fetch:
            if web.WebFetch.tool in self._context.settings.disabled:
                raise ToolError("fetching is turned off, so send the skill as a file")
            question = await web.WebFetch(url=self._source).question(self._context)
            return question and replace(question, personal=False)
        self._plans = await asyncio.to_thread(self._plan)
        return await asyncio.to_thread(self._question_about_plans)

    async def run(self) -> str:
        settings = self._context.settings
        if self._to_fetch:
            data = await skill_fetching.for_agent(self._to_fetch, settings.fetch_allow, settings.environment)
            return await asyncio.to_thread(self._keep, data)
        return await asyncio.to_thread(self._install)

    def _plan(self) -> list[installing.SkillPlan]:
        workspace = self._context.workspace
        if self._remote:
            bundle = bundles.from_bytes(self._download.read_bytes(), self._remote.name)
        else:
            place = workspace.locate(str(Path(self._folder, self._source)))
            bundle = bundles.from_path(place, lambda path: not workspace.objection(path))
        return installing.plan(bundle, self._choice, self._skills)

    def _keep(self, data: bytes) -> str:
        nofollow.write(self._download, [data], 0o600)
        for old in sorted(self._download.parent.glob("[!.]*"), key=lambda file: file.stat().st_mtime)[:-DOWNLOADS_KEPT]:
            old.unlink(missing_ok=True)
        lines = [line for plan in self._plan() for line in plan.describe(self._skills)]
        again = shlex.join([*self._words, "--yes"])
        lines.append(f"[Downloaded, but not installed yet. Run this now, and the gateway asks the person: {again}]")
        return capped("\n".join(lines), self._context)

    def _question_about_plans(self) -> Question:
        """The request holds each skill's checksum, so a change while it waits leads to a new request."""
        plans = self._plans
        keys = ", ".join(dict.fromkeys(name for plan in plans for name in self._skills.keys(plan.skill)))
        what = f"the skill {plans[0].skill.name}" if len(plans) == 1 else f"{len(plans)} skills"
        parts = [f"From {self._source}", *("\n".join(plan.describe(self._skills)) for plan in plans)]
        parts += _contents(plans)
        return plain_question(f"Install {what}{', with access to ' if keys else ''}{keys}", visible("\n\n".join(parts)))

    def _install(self) -> str:
        lines = []
        for plan in self._plans or self._plan():
            skill, text = plan.skill, plan.files[PurePosixPath(FILE)].data
            with self._context.settings.known_changes.approved(skill.file, b"", text, self._context.workspace.root):
                aside = installing.install(plan, self._home)
            lines.append(f"Installed {skill.name}.{f' The old one is in {aside}.' if aside else ''}")
            lines.append(self._skills.obstacle(skill) or f"Before you use it, read {skill.file}.")
        self._download.unlink(missing_ok=True)
        return capped("\n".join(lines), self._context)


def _contents(plans: list[installing.SkillPlan]) -> Iterator[str]:
    """Yields each file's name, with its text while there is room. SKILL.md comes first."""
    room = SHOWN_CHARS
    for plan in plans:
        for path, file in sorted(plan.files.items(), key=lambda item: (str(item[0]) != FILE, item[0])):
            heading = f"=== {plan.skill.name}/{path}"
            if len(file.data) > room or b"\0" in file.data:
                yield f"{heading} ({len(file.data):,} bytes, not shown)"
            else:
                room -= len(file.data)
                text = file.data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
                yield f"{heading}\n{text.rstrip()}"
