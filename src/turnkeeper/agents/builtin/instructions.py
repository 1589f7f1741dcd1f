"""Reads the agent's instructions: the persona, the workspace's AGENTS.md, and the skills."""

import os
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from turnkeeper.agents import nofollow
from turnkeeper.agents.builtin.skills.reading import FILE_BYTES, Skill, as_text, read_text
from turnkeeper.agents.builtin.skills.shelf import Skills
from turnkeeper.agents.builtin.undo import copies
from turnkeeper.agents.workspace import AGENTS
from turnkeeper.config.home import AGENTS as NAMED_AGENTS
from turnkeeper.config.settings import Settings
from turnkeeper.config.skill_variables import SkillVariables
from turnkeeper.core.text import clip
from turnkeeper.core.turn_agent import BUILTIN

FILE_CHARS = 20_000
OUTSIDE = "it is a link that leads out of the workspace"

ReadWithin = Callable[[Path, Path], bytes]


def read_within(file: Path, folder: Path) -> bytes:
    """Returns a file's bytes, or none if it is missing. It may be a link, but only to a file within that folder."""
    real = Path(os.path.realpath(file))
    if not real.is_relative_to(folder):
        raise ValueError(OUTSIDE)
    return nofollow.read(real, FILE_BYTES) if real.exists() else b""


class PromptParts(NamedTuple):
    parts: list[str]  # of the system prompt
    faults: list[str]  # a sentence for each file that could not be read in full


class _FileText(NamedTuple):
    text: str = ""
    fault: str = ""


class Instructions:
    def __init__(self, home: Path, name: str = BUILTIN, settings: Settings | None = None) -> None:
        self.home = home
        self.own = home if name == BUILTIN else home / NAMED_AGENTS / name  # holds this agent's persona and skills
        self.persona = self.own / "SOUL.md"
        self.skills = Skills(self.own / "skills", SkillVariables(settings, self.own) if settings else None)

    @property
    def places(self) -> tuple[Path, ...]:
        """The real paths of the persona and the skills, which lie outside the workspace."""
        folders = (skill.file.parent for skill in self.skills.scan().skills.values())
        return tuple(Path(os.path.realpath(path)) for path in (self.persona, self.skills.folder, *folders))

    def hidden(self, workspace: Path) -> Iterator[Path]:
        """Yields the home folder, and the real places of the keys, the store and whatever else it links to."""
        yield from (self.home, self.home / copies.FOLDER)
        own = {Path(os.path.realpath(place)) for place in (self.persona, self.skills.folder, workspace)}
        of_agents = (self.home / NAMED_AGENTS).glob
        for link in filter(Path.is_symlink, (*self.home.glob("*"), *of_agents("*"), *of_agents("*/*"))):
            if (real := Path(os.path.realpath(link))) not in own:
                yield real
                if not real.is_dir():  # SQLite puts its journals beside the real file
                    yield from (Path(f"{real}-{ending}") for ending in ("wal", "shm", "journal"))

    def holds(self, file: Path, *folders: Path) -> bool:
        """Returns whether a change to that file changes the instructions for one of those folders."""
        places = (*self.places, *(Path(os.path.realpath(folder / AGENTS)) for folder in folders))
        folded = Path(str(file).casefold())  # some file systems ignore case
        return folded.name == AGENTS.casefold() or any(folded.is_relative_to(str(place).casefold()) for place in places)

    def fingerprint(self, workspace: Path) -> str:
        """Returns a digest that changes when the instructions do."""
        texts = [_read_file(self.persona).text, _read_file(workspace / AGENTS, within=workspace).text]
        texts += map(repr, self.skills.scan().skills.values())
        return sha256(ascii(texts).encode()).hexdigest()

    def read_persona(self) -> tuple[str, str]:
        """Returns the persona's text, and what is wrong with its file."""
        return _read_file(self.persona)

    def read(
        self, workspace: Path, own_persona: str = "", chosen: Path | None = None, read: ReadWithin = read_within
    ) -> PromptParts:
        """Returns the parts of a system prompt, and what could not be read. `chosen` is the folder from /cwd."""
        persona = _read_file(self.persona)
        for_workspace = _read_file(workspace / AGENTS, workspace, read)
        for_project = _read_file(chosen / AGENTS, chosen, read) if chosen else _FileText()
        scan = self.skills.scan()

        parts = []
        if own_persona:
            parts.append(f"Your persona here:\n{own_persona}")
        elif persona.text:
            parts.append(f"Your persona, from {self.persona}:\n{persona.text}")
        if for_workspace.text:
            parts.append(f"From {AGENTS} in your workspace:\n{for_workspace.text}")
        if for_project.text:
            parts.append(f"From {AGENTS} in {chosen}:\n{for_project.text}")
        if offered := [one for one in scan.skills.values() if not (one.only_by_command or self.skills.obstacle(one))]:
            heading = f"Skills. Before you use one, read {self.skills.folder}/NAME/SKILL.md."
            parts.append("\n".join([heading, *map(self._skill_line, offered)]))
        faults = [file.fault for file in (persona, for_workspace, for_project) if file.fault]
        return PromptParts(parts, faults + scan.faults)

    def _skill_line(self, skill: Skill) -> str:
        line = f"- {skill.name}: {skill.description}"
        if skill.file.parent == self.skills.folder / skill.name:
            return line
        return f"{line} (NAME is {skill.file.parent.relative_to(self.skills.folder)})"


def _read_file(file: Path, within: Path | None = None, read: ReadWithin = read_within) -> _FileText:
    """Returns a file's text, and what is wrong with it. It may be a link, but only to a file `within` that folder."""
    try:
        if not within and not Path(os.path.realpath(file)).exists():
            return _FileText()
        text = (as_text(read(file, within)) if within else read_text(file)).strip()
    except (OSError, ValueError, RuntimeError) as error:
        return _FileText(fault=f"{file} cannot be used: {getattr(error, 'strerror', None) or error}.")
    if len(text) > FILE_CHARS:
        return _FileText(clip(text, FILE_CHARS), f"{file} was cut at {FILE_CHARS:,} characters.")
    return _FileText(text)
