"""Recognises a command that runs a skill's own script and nothing else."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from hashlib import file_digest, sha256
from pathlib import Path

from turnkeeper.agents.builtin.skills.needs import find_program
from turnkeeper.agents.builtin.skills.reading import Skill
from turnkeeper.agents.builtin.skills.shelf import Skills

VERSIONED_FILES = 20_000
VERSIONED_BYTES = 200 * 2**20

# A piece of a word that the shell takes literally. Within quotes, `&` or `;` is only a part of an argument.
_PIECE = re.compile(r"""'([^']*)'|"((?:[^"\\$`]|\\.)*+)"|\\(.)|([^\s'"\\$`;&|<>(){}*]+)""", re.DOTALL)
_WORD = re.compile(rf"(?!#)(?:{_PIECE.pattern})++", re.DOTALL)
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*+")
_ENDINGS = {
    r"python[\d.]*( -u)?|uv run": (".py",),
    r"(ba|z)?sh": (".sh", ".bash", ".zsh"),
    r"node": (".js", ".mjs", ".cjs", ".ts"),
    r"ruby": (".rb",),
    r"perl": (".pl",),
}


@dataclass(frozen=True)
class Script:
    """One call of a skill's script."""

    skill: Skill
    file: Path  # its real path
    words: list[str]  # to be run as they are, with no shell to read them

    @property
    def name(self) -> str:
        return f"{self.skill.name}/{self.file.relative_to(os.path.realpath(self.skill.folder))}"

    def environment(self, path: str, python_path: str) -> Mapping[str, str]:
        """Returns variables that keep Python and uv from loading code out of the folder where the script runs."""
        modules = (str(self.file.parent), str(self.skill.folder / "scripts"), python_path)
        return {
            "PATH": path,
            "PYTHONSAFEPATH": "1",
            "PYTHONPATH": os.pathsep.join(filter(None, modules)),
            "PYTHONDONTWRITEBYTECODE": "1",  # or the first run would change the skill's version
            "UV_NO_CONFIG": "1",
            "UV_NO_PROJECT": "1",
            "UV_PYTHON": find_program("python3", path) or sys.executable,
        }


def plain_words(command: str) -> list[str]:
    """Returns the words of one command that has no shell syntax but quotes, and otherwise none."""
    text = command.strip(" \t\n").removesuffix(" 2>&1")  # a command's errors are in its output anyway
    words, at = [], 0
    while at < len(text):
        word = _WORD.match(text, at)
        if not word:
            return []
        literal = "".join(map(_unquoted, _PIECE.finditer(word[0])))
        words.append(os.path.expanduser(literal) if word[0].startswith("~/") else literal)  # noqa: PTH111
        blanks = _BLANKS.match(text, word.end())
        at = blanks.end() if blanks else word.end()
        if at == word.end() < len(text):
            return []
    return words


def _unquoted(piece: re.Match[str]) -> str:
    single, double, escaped, bare = piece.groups("")
    return single + re.sub(r'\\(?:\n|([$`"\\]))', r"\1", double) + escaped.strip("\n") + bare


def recognise(command: str, folder: Path, skills: Skills, path: str) -> Script | None:
    """Returns the script that the command runs, if that is all it does. `path` is where to look for an interpreter."""
    words = plain_words(command)
    at = next((at for at, word in enumerate(words[:3]) if "/" in word), None)
    if at is None or not os.path.isfile(file := Path(os.path.realpath(folder / words[at]))):  # noqa: PTH113
        return None
    skill = skills.holding(file)
    if skill and not skills.obstacle(skill) and (start := _start(words[:at], file, path)):
        return Script(skill, file, [*start, *words[at + 1 :]])
    return None


def _start(interpreter: list[str], file: Path, path: str) -> list[str]:
    """Returns the words that run the file, or none if the interpreter does not fit it."""
    with file.open("rb") as opened:
        first_line = opened.readline(256).decode(errors="replace")
    named = first_line[2:].split() if first_line.startswith("#!") else []
    if not interpreter:
        if os.access(file, os.X_OK):
            return [str(file)]
        return [*named, str(file)] if named else []  # copying has cost it the permission to be run
    endings = next((_ENDINGS[known] for known in _ENDINGS if re.fullmatch(known, shlex.join(interpreter))), ())
    fits = file.suffix in endings or (endings and any(Path(word).name.startswith(interpreter[0]) for word in named))
    if not fits or not (program := find_program(interpreter[0], path)):
        return []
    return [program, *interpreter[1:], *(["--no-project"] if interpreter[0] == "uv" else []), str(file)]


def version(skill: Skill, is_changeable: Callable[[Path], bool]) -> str:
    """Returns a digest of every file in the skill's folder, since a script may load any of them.

    Raises `ValueError` with the cause if no digest could vouch for them.
    """
    digest, size = sha256(), 0
    try:
        for number, (path, real) in enumerate(_entries(skill.folder), 1):
            if is_changeable(real):
                raise ValueError(f"the agent can change {real}")
            digest.update(ascii((str(path.relative_to(skill.folder)), path.is_symlink() and str(real))).encode())
            size += real.stat().st_size if real.is_file() else 0
            if number > VERSIONED_FILES or size > VERSIONED_BYTES:
                raise ValueError("the skill's folder is too large to tell when it changes")
            if real.is_file():
                with real.open("rb") as opened:
                    digest.update(file_digest(opened, "sha256").digest())
    except OSError as error:
        raise ValueError(f"{error.filename} cannot be read") from None
    return digest.hexdigest()[:20]


def _entries(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Yields the folder and all that is in it, each with its real path. Links are followed, but not in a circle."""
    waiting, seen = [folder], set()
    while waiting:
        path = waiting.pop()
        real = Path(os.path.realpath(path))
        yield path, real
        if real.is_dir() and real not in seen:
            seen.add(real)
            waiting += sorted(child for child in path.iterdir() if child.name != ".git")
