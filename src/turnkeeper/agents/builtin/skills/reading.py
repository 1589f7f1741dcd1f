"""Reads one skill's SKILL.md."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from turnkeeper.agents.builtin.skills import needs
from turnkeeper.agents.media.text import Binary, decode
from turnkeeper.core.text import one_line

FILE = "SKILL.md"
FILE_BYTES = 200_000
DESCRIPTION_CHARS = 1024

_UNQUOTED_DESCRIPTION = re.compile(r"""^description:[ \t]+([^\s"'>|].*(?:\n[ \t]+\S.*)*)""", re.MULTILINE)
_PLACEHOLDER = r"\{baseDir\}|\$\{(HERMES_|CLAUDE_)?SKILL_DIR\}|(?<![\w/])\$?(HERMES_|CLAUDE_)?SKILL_DIR(?=/)"
_OTHER_HOMES = (
    r"(~|\$HOME|\$\{HOME\})/\.(hermes|openclaw|clawdbot|nanobot|claude)(/workspace)?"
    r"|\$HERMES_HOME|\$\{HERMES_HOME(:-[^}\s]{0,40})?\}"
)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    file: Path
    needs: needs.Needs
    only_by_command: bool  # the model is not told of it, and /name still works

    @property
    def folder(self) -> Path:
        return self.file.parent

    def with_folder(self, text: str) -> str:
        """Replaces the placeholders for the skill's folder, and the places where other gateways would keep it."""
        names = "|".join(map(re.escape, (self.name, self.folder.name)))
        elsewhere = rf"({_OTHER_HOMES})/skills/([\w-]+/){{0,2}}({names})(?![\w-])"
        return re.sub(f"{_PLACEHOLDER}|{elsewhere}", lambda _: str(self.folder), text)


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


def load(file: Path) -> Skill:
    """Returns the skill of that file. Raises `OSError`, or `ValueError` with what is wrong."""
    stat = file.stat()
    return _load(file, stat.st_mtime_ns, stat.st_size, stat.st_ino)


@lru_cache(400)
def _load(file: Path, *_version: int) -> Skill:
    """`_version` is only there to make the cache miss once the file has changed."""
    return parse(read_text(file), file)


def parse(text: str, file: Path) -> Skill:
    text = text.replace("\r", "\n")
    parts = re.fullmatch(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", text, re.DOTALL | re.MULTILINE)
    if not parts:
        raise ValueError("it must begin with its name and description, between two lines of ---")
    match head := _head(parts[1].replace("\N{NO-BREAK SPACE}", " ")):  # as copying from a web page leaves it
        case {"description": str(description)} if description.strip():
            given = head.get("name")
            name = as_name(given if given and isinstance(given, str) else file.parent.name)
        case _:
            raise ValueError("it has no description")
    if not re.fullmatch(r"[\w-]{1,64}", name):
        raise ValueError("its name must be up to 64 letters, digits and dashes")
    if isinstance(head.get("metadata"), str):  # JSON within a text
        with suppress(ValueError):
            head["metadata"] = _yaml(head["metadata"])
    only_by_command = needs.is_true(head.get("disable-model-invocation"))
    description = one_line(description, DESCRIPTION_CHARS)
    return Skill(name, description, parts[2].strip(), file, needs.read(head), only_by_command)


def as_name(text: str) -> str:
    """Returns the name in its one form. Telegram's commands have no dashes, so an underscore counts as one."""
    return re.sub(r"[\s_.]+", "-", text.strip().lower())


def _head(text: str) -> Any:
    try:
        return _yaml(text)
    except ValueError:  # other gateways take a description that holds a colon and has no quotes
        return _yaml(_UNQUOTED_DESCRIPTION.sub(r"description: |\n \1", text))


def _yaml(text: str) -> Any:
    import yaml  # most gateways have no skills

    try:
        return yaml.load(text, yaml.BaseLoader)  # every value is text
    except (yaml.YAMLError, RecursionError) as error:
        where = f" in line {mark.line + 2}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise ValueError(f"its head is not YAML{where}; a value that holds a colon needs quotes") from None
