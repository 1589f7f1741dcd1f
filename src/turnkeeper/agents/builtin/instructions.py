"""The agent's standing orders: the persona, the workspace's AGENTS.md, and the skills."""

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from turnkeeper.agents import nofollow
from turnkeeper.agents.builtin.skills import FILE_BYTES, Skills, as_text, read_text
from turnkeeper.agents.builtin.undo import copies
from turnkeeper.agents.workspace import AGENTS
from turnkeeper.core.text import clip

FILE_CHARS = 20_000


class Instructions:
    def __init__(self, home: Path) -> None:
        self.home, self.persona, self.skills = home, home / "SOUL.md", Skills(home / "skills")

    @property
    def places(self) -> tuple[Path, ...]:
        """Those outside the workspace, with links followed."""
        folders = (skill.file.parent for skill in self.skills.scan().skills.values())
        return tuple(Path(os.path.realpath(path)) for path in (self.persona, self.skills.folder, *folders))

    def hidden(self, workspace: Path) -> Iterator[Path]:
        """Yields the home folder, and the real places of the keys, the store and whatever else it links to."""
        yield from (self.home, self.home / copies.FOLDER)
        for link in filter(Path.is_symlink, self.home.glob("*")):
            real = Path(os.path.realpath(link))
            if link not in (self.persona, self.skills.folder) and real != workspace:
                yield real
                if not real.is_dir():  # SQLite puts its journals beside the real file
                    yield from (Path(f"{real}-{ending}") for ending in ("wal", "shm", "journal"))

    def holds(self, file: Path, *folders: Path) -> bool:
        """Whether to change that file is to change them, in one of those folders. Some file systems ignore case."""
        places = (*self.places, *(Path(os.path.realpath(folder / AGENTS)) for folder in folders))
        folded = Path(str(file).casefold())
        return folded.name == AGENTS.casefold() or any(folded.is_relative_to(str(place).casefold()) for place in places)

    def fingerprint(self, workspace: Path) -> str:
        """Changes when they do."""
        texts = (*(text for text, _ in self._files(workspace)), *map(repr, self.skills.scan().skills.values()))
        return sha256(ascii(texts).encode()).hexdigest()

    def read(self, workspace: Path, own_persona: str = "", chosen: Path | None = None) -> tuple[list[str], list[str]]:
        """Returns the parts of a system prompt, and what could not be read. `chosen` is the folder from /cwd."""
        files = [*self._files(workspace), _orders(chosen / AGENTS, chosen) if chosen else ("", "")]
        (persona, _), (agents, _), (project, _) = files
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
            project and f"From {AGENTS} in {chosen}:\n{project}",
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

    def _files(self, workspace: Path) -> list[tuple[str, str]]:
        return [_orders(self.persona), _orders(workspace / AGENTS, workspace)]


def _orders(file: Path, within: Path | None = None) -> tuple[str, str]:
    """Returns a file's text, and what is wrong with it. It may be a link, but only to a file `within` that folder."""
    try:
        real = Path(os.path.realpath(file))
        if within and not real.is_relative_to(within):
            raise ValueError("it is a link that leads out of the workspace")
        if not real.exists():
            return "", ""
        text = (as_text(nofollow.read(real, FILE_BYTES)) if within else read_text(file)).strip()
    except (OSError, ValueError, RuntimeError) as error:
        return "", f"{file} cannot be used: {getattr(error, 'strerror', None) or error}."
    return clip(text, FILE_CHARS), f"{file} was cut at {FILE_CHARS:,} characters." * (len(text) > FILE_CHARS)
