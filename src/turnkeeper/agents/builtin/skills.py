"""Finds the skills, which are folders with a SKILL.md in the Agent Skills format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from turnkeeper.agents.media.text import Binary, decode
from turnkeeper.core.text import one_line

SKILLS = 200
FILE_BYTES = 200_000
DESCRIPTION_CHARS = 1024
DEPTH = 3  # folders may sort them into categories


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    file: Path


@dataclass(frozen=True)
class Scan:
    """The skills that were found, by name, and a sentence for each that cannot be used."""

    skills: dict[str, Skill] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


class Skills:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def scan(self) -> Scan:
        scan = Scan()
        for file in _find(self.folder, DEPTH):
            try:
                stat = file.stat()
                skill = _load(file, stat.st_mtime_ns, stat.st_size)
                if skill.name in scan.skills:
                    raise ValueError(f"another skill is called {skill.name} too")
                if len(scan.skills) == SKILLS:
                    scan.faults.append(f"Only the first {SKILLS} skills in {self.folder} are used.")
                    break
                scan.skills[skill.name] = skill
            except (OSError, ValueError) as error:
                scan.faults.append(f"The skill {file} cannot be used: {getattr(error, 'strerror', error)}.")
        return scan

    def invoke(self, word: str) -> str:
        """Returns what `/word` gives the agent, or nothing if it is no skill. Telegram's commands have no dashes."""
        skill = self.scan().skills.get(word.lower().replace("_", "-"))
        return f"[Use the skill {skill.name}, whose files are in {skill.file.parent}:]\n{skill.body}" if skill else ""

    def report(self) -> str:
        """Returns the reply to /skills."""
        scan = self.scan()
        lines = [f"/{skill.name} - {one_line(skill.description, 100)}" for skill in scan.skills.values()]
        return "\n".join([*lines, *scan.faults]) or f"There are no skills. Each is a folder in {self.folder}."


def read_text(file: Path) -> str:
    if not file.is_file() or file.stat().st_size > FILE_BYTES:
        raise ValueError(f"it must be a file of at most {FILE_BYTES // 1000} kB")
    return as_text(file.read_bytes())


def as_text(data: bytes) -> str:
    try:
        # A plain turn reads these files, and should not load the detector.
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        try:
            decoded = decode(data)
        except Binary:
            raise ValueError("it must be plain text") from None
        return decoded.text.replace("\r\n", "\n") + decoded.note


def _find(folder: Path, depth: int) -> Iterator[Path]:
    for child in sorted(folder.glob("[!.]*/")):
        if (child / "SKILL.md").exists():
            yield child / "SKILL.md"
        elif depth > 1:
            yield from _find(child, depth - 1)


@lru_cache(2 * SKILLS)
def _load(file: Path, *_version: int) -> Skill:
    """Reads a skill. `_version` is only there to make the cache miss once the file has changed."""
    import yaml  # most gateways have no skills

    parts = re.fullmatch(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", read_text(file), re.DOTALL | re.MULTILINE)
    if not parts:
        raise ValueError("it must begin with its name and description, between two lines of ---")
    try:
        head = yaml.load(parts[1], yaml.BaseLoader)  # every value is text
    except (yaml.YAMLError, RecursionError) as error:
        where = f" in line {mark.line + 2}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise ValueError(f"its head is not YAML{where}; a value that holds a colon needs quotes") from None
    match head:
        case {"description": str(description)} if description.strip():
            name = re.sub(r"[\s_]+", "-", str(head.get("name") or file.parent.name).strip().lower())
        case _:
            raise ValueError("it has no description")
    if not re.fullmatch(r"[\w-]{1,64}", name):
        raise ValueError("its name must be up to 64 letters, digits and dashes")
    return Skill(name, one_line(description, DESCRIPTION_CHARS), parts[2].strip(), file)
