"""The agent's standing orders: the persona, the workspace's AGENTS.md, and the skills."""

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from turnkeeper.agents.builtin.skills import Skills, read_text
from turnkeeper.core.text import clip

FILE_CHARS = 20_000
AGENTS = "AGENTS.md"


class Standing:
    def __init__(self, home: Path) -> None:
        self.home, self.persona, self.skills = home, home / "SOUL.md", Skills(home / "skills")

    @property
    def places(self) -> tuple[Path, ...]:
        """Those outside the workspace, with links followed."""
        folders = (skill.file.parent for skill in self.skills.scan().skills.values())
        return tuple(Path(os.path.realpath(path)) for path in (self.persona, self.skills.folder, *folders))

    def holds(self, file: Path, workspace: Path) -> bool:
        """Whether to change that file is to change them. Some file systems ignore case."""
        places = (*self.places, Path(os.path.realpath(workspace / AGENTS)))
        folded = Path(str(file).casefold())
        return folded.name == AGENTS.casefold() or any(folded.is_relative_to(str(place).casefold()) for place in places)

    def fingerprint(self, workspace: Path) -> str:
        """Changes when they do."""
        texts = (*(text for text, _ in self._files(workspace)), *map(repr, self.skills.scan().skills.values()))
        return sha256(ascii(texts).encode()).hexdigest()

    def read(self, workspace: Path, own_persona: str = "") -> tuple[list[str], list[str]]:
        """The parts of a system prompt, and what could not be read."""
        (persona, _), (agents, _) = files = list(self._files(workspace))
        shelf = self.skills.scan()
        lines = (
            f"- {skill.name}: {skill.description}{self._place(skill.name, skill.file)}"
            for skill in shelf.skills.values()
        )
        parts = [
            f"Your persona here:\n{own_persona}"
            if own_persona
            else persona and f"Your persona, from {self.persona}:\n{persona}",
            agents and f"From {AGENTS} in your workspace:\n{agents}",
            "\n".join([f"Skills. Before you use one, read {self.skills.folder}/NAME/SKILL.md.", *lines])
            * bool(shelf.skills),
        ]
        return [part for part in parts if part], [*(fault for _, fault in files if fault), *shelf.faults]

    def _place(self, name: str, file: Path) -> str:
        return (
            ""
            if file.parent == self.skills.folder / name
            else f" (NAME is {file.parent.relative_to(self.skills.folder)})"
        )

    def _files(self, workspace: Path) -> Iterator[tuple[str, str]]:
        for file in (self.persona, workspace / AGENTS):
            try:
                if file != self.persona and not file.resolve().is_relative_to(workspace):
                    raise ValueError("it is a link that leads out of the workspace")
                text = read_text(file).strip() if file.exists() else ""
            except (OSError, ValueError, RuntimeError) as error:
                yield "", f"{file} cannot be used: {getattr(error, 'strerror', error)}."
            else:
                yield clip(text, FILE_CHARS), f"{file} was cut at {FILE_CHARS:,} characters." * (len(text) > FILE_CHARS)
