"""Finds the persona, the instructions and the memory in an agent's workspace."""

import os
import re
from pathlib import Path

from turnkeeper.agents.builtin.instructions import FILE_CHARS, Instructions
from turnkeeper.config.home import WORKSPACE
from turnkeeper.config.settings import expand, home
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.files import FileCopies
from turnkeeper.importers.openclaw import markdown
from turnkeeper.importers.openclaw.agents import Agent
from turnkeeper.importers.openclaw.source import Source

_MEMORY_FILES = ("USER.md", "MEMORY.md")  # the one about the person comes first, as not all may fit in the notes
_READ = ("SOUL.md", "IDENTITY.md", "AGENTS.md", "TOOLS.md", *_MEMORY_FILES, "memory", "skills")
_ONLY_THERE = re.compile(r"\bNO_REPLY\b|\bHEARTBEAT_OK\b|`openclaw ")


class Workspace:
    def __init__(self, source: Source, agent: Agent, draft: Draft) -> None:
        self._source = source
        self._agent = agent
        self._report = draft.report
        self._instructions = Instructions(home(), agent.name)
        table = draft.settings.turnkeeper_agents.get(agent.name)
        chosen = draft.settings.turnkeeper_workspace if agent.name == BUILTIN else table and table.workspace
        self._ours = expand(chosen or self._instructions.own / WORKSPACE, "The workspace")

    def plan(self, files: FileCopies) -> None:
        agent, theirs = self._agent, self._agent.workspace
        files.add_text(self._instructions.persona, self._persona(), agent.its("The persona, SOUL.md"))
        if not theirs.is_dir():
            self._report.leave(agent.its("The workspace"), f"there is no folder {theirs}")
            return
        if any(self._ours.is_relative_to(os.path.realpath(folder)) for folder in (theirs, self._source.folder)):
            self._report.leave(
                agent.its("The workspace's files"), "the workspace here is OpenClaw's, which is only read"
            )
            return
        instructions = self._joined(self._text("AGENTS.md"), self._text("TOOLS.md"))
        files.add_text(self._ours / "AGENTS.md", instructions, agent.its("The instructions, AGENTS.md"))
        if words := sorted({word.strip("` ") for word in _ONLY_THERE.findall(instructions)}):
            why = f"it is copied, but names {', '.join(words)}; take those parts out"
            self._report.leave(agent.its("What AGENTS.md says of OpenClaw"), why)
        logs = [path.relative_to(theirs) for path in sorted(theirs.glob("memory/**/*.md"))]
        names = [*map(Path, _MEMORY_FILES), *logs]
        files.add_texts({self._ours / name: self._text(name) for name in names}, agent.its("The memory"))
        others = [path.name for path in sorted(theirs.glob("[!.]*")) if path.name not in _READ]
        others += (f"memory/{path.name}" for path in theirs.glob("memory/[!.]*.*") if path.suffix != ".md")
        if others:
            named = ", ".join(others[:10]) + (f" and {len(others) - 10} more" if others[10:] else "")
            self._report.leave(f"From {theirs}, {named}", f"copy what you need to {self._ours}")

    def memories(self) -> list[str]:
        return [memory for name in _MEMORY_FILES for memory in markdown.memories(self._text(name))]

    def _persona(self) -> str:
        identity = markdown.identity(self._text("IDENTITY.md"))
        for label in markdown.IDENTITY_FIELDS:
            if (value := self._agent.own.get(f"identity.{label}")) and value != self._agent.id:  # that is the default
                identity[label] = str(value)
        lines = [f"Your {label}: {value}" for label, value in identity.items()]
        return self._joined("\n".join(lines), self._text("SOUL.md"))

    def _joined(self, *texts: str) -> str:
        text = "\n\n".join(part.strip() for part in texts if part.strip())
        if len(text) > FILE_CHARS:
            why = f"it is copied whole, but the model is given only its first {FILE_CHARS:,} characters"
            self._report.leave(self._agent.its(f"The end of the text that begins {text[:30]!r}"), why)
        return f"{text}\n"

    def _text(self, name: str | Path) -> str:
        """Returns the text of one of its files. OpenClaw follows no link out of the workspace, and nor does this."""
        path = self._agent.workspace / name
        if not path.is_file():
            return ""
        if not path.resolve().is_relative_to(self._agent.workspace.resolve()):
            self._report.leave(str(path), "it is a link that leads out of the workspace")
            return ""
        return self._source.prose(path)
