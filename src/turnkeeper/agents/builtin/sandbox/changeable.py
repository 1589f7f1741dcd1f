"""Guesses whether a command runs a file that the agent can change, so that its request can warn of that."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from turnkeeper.agents.workspace import Workspace
from turnkeeper.core import rules

_WORDS = 500  # a longer command is attached as a file, and is not read word by word

_BETWEEN_COMMANDS = re.compile(r"[;&|(){}`\n]")
# No new command begins within these: a continued line, a variable, and quotes that hold no substitution.
_INERT = re.compile(r"""\\\n|\$\{[^{}(`]*\}|'[^']*'|"(?:[^"$`\\]|\$\{[^{}(`]*\}|\$(?![({])|\\.)*+\"""")
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s<>"'=])+""")
_WRAPPER = re.compile(r"command|do|else|env|exec|if|nice|nohup|sudo|then|time|timeout|while|xargs|-.*|\d+\w?")
# These run the files of the folder that they start in, whether or not one is named.
_PROJECT_RUNNER = re.compile(
    r"bun|bundle|cargo|cmake|composer|deno|docker-compose|dotnet|g?make|go|gradle|just|mvn|ninja|nox|np[mx]|pdm|pnpm"
    r"|poetry|pip[\d.]*|pre-commit|py\.?test|python[\d.]*|rake|terraform|tox|uv|yarn"
)
_INTERPRETER = re.compile(r"\.|source|(ba|da|k|z)?sh|awk|eval|fish|java|lua|node|perl|php|python[\d.]*|Rscript|ruby")


def warning(command: str, folder: Path, workspace: Workspace, path: str) -> str:
    """Returns a sentence for the request, or nothing. `path` is the PATH that the command gets."""
    if rules.only_reads(command):
        return ""
    if len(_WORD.findall(command)) > _WORDS:
        return "Warning: it is too long to tell whether it runs a file that the agent can change."
    what = next(_runs(command, folder, workspace, path), "")
    return f"Warning: it runs {what}, which the agent can change, also after you allow this." if what else ""


def _runs(command: str, folder: Path, workspace: Workspace, path: str) -> Iterator[str]:
    """Yields each thing that the command may run, and that lies in a folder which the agent can write."""

    def changeable(word: str) -> Path | None:
        place = folder / os.path.expanduser(word)  # noqa: PTH111 (Path's raises)
        places = (Path(os.path.normpath(place)), Path(os.path.realpath(place)))
        return next((one for one in places if any(map(one.is_relative_to, workspace.writable))), None)

    command = _INERT.sub(lambda inert: _BETWEEN_COMMANDS.sub("_", inert[0].replace("\\\n", " ")), command)
    for part in _BETWEEN_COMMANDS.split(re.sub(r"\b\w+=\S*", "", command)):
        words = [re.sub(r"""["'\\]""", "", word) for word in _WORD.findall(part)]
        while words and _WRAPPER.fullmatch(words[0]):
            del words[0]
        if not words:
            continue
        above, _, name = words[0].rpartition("/")
        program = words[0] if above else shutil.which(name, path=path)
        if program and (file := changeable(program)):
            yield str(file)
        if _INTERPRETER.fullmatch(name):
            files = (changeable(word) for word in words[1:])
            yield from (str(file) for file in files if file and os.path.isfile(file))  # noqa: PTH113 (Path's raises)
        if _INTERPRETER.fullmatch(name) or _PROJECT_RUNNER.fullmatch(name):
            yield f"{name} among the files in {folder}"
