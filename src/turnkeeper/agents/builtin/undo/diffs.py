"""Shows a turn's changes as a unified diff."""

import difflib
import os
import re
import stat
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from turnkeeper.agents.builtin.undo import repositories
from turnkeeper.agents.builtin.undo.database import Database
from turnkeeper.agents.builtin.undo.states import UNKNOWN, Change, State
from turnkeeper.agents.media.text import Binary, decode
from turnkeeper.core.text import count

FILE_BYTES = 2**20
CHARS = 2_000_000
SECONDS = 10
_CONTEXT = 3
_COMPARISONS = 1_000_000  # of lines with lines; beyond that, a changed stretch is shown as replaced whole


def show(database: Database, changes: Sequence[Change], name: Callable[[Path], str]) -> str:
    """Returns the diff. `name` gives a path as it is to be shown."""
    in_git = Counter(filter(None, map(repositories.git_folder, changes)))
    others = sorted((one for one in changes if not repositories.git_folder(one)), key=lambda one: one.path)
    parents = {change.path.parent for change in others}
    parts: list[str] = []
    size = 0
    deadline = time.monotonic() + SECONDS
    for number, change in enumerate(others):
        if size > CHARS or time.monotonic() > deadline:
            parts.append(f"[{count(len(others) - number, 'more change')} not shown]")
            break
        if change.path not in parents or (change.before and change.after):  # or the files in it say enough
            parts.append("\n".join(_lines(database, change, name(change.path))))
            size += len(parts[-1])
    parts += (f"{name(folder)}: {count(number, 'change')} to git's own files" for folder, number in in_git.items())
    return "\n".join(parts)


def _lines(database: Database, change: Change, name: str) -> Iterator[str]:
    before, after = change.before, change.after
    if before and before.content is None:
        yield f"{name}: no copy was kept"
    elif after == UNKNOWN:
        yield f"{name}: changed while a command ran in the background, or since it was cut off"
    elif before and after and before.content == after.content and before.kind == after.kind:
        yield f"{name}: mode {stat.S_IMODE(before.mode):o} became {stat.S_IMODE(after.mode):o}"
    else:
        old, new = _text(database, before), _text(database, after)
        if old is None or new is None or old == new:
            yield f"{name}: {_describe(before)} became {_describe(after)}"
            return
        yield f"--- {name if before else os.devnull}\n+++ {name if after else os.devnull}"
        yield from _hunks(old, new)


def _describe(state: State | None) -> str:
    if state is None:
        return "nothing"
    if state.is_file:
        return f"a file of {state.size:,} bytes"
    return "a folder" if state.is_folder else f"a link to {(state.content or b'').decode(errors='replace')}"


def _text(database: Database, state: State | None) -> list[str] | None:
    """Returns a file's lines, or None if it is not a text that can be shown."""
    if state is None:
        return []
    if not state.is_file or state.content is None or state.size > FILE_BYTES:
        return None
    data = b"".join(database.pieces(state))
    try:
        text = data.decode()
    except UnicodeDecodeError:
        try:
            text = decode(data).text
        except Binary:
            return None
    return None if "\0" in text else text.splitlines()


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    """Compares only the stretch between the first and the last difference, since difflib is slow on long texts."""
    head = max(_common_length(old, new) - _CONTEXT, 0)
    tail = max(_common_length(old[head:][::-1], new[head:][::-1]) - 2 * _CONTEXT, 0)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) * len(new) > _COMPARISONS:
        yield f"@@ -{head + 1},{len(old)} +{head + 1},{len(new)} @@"
        yield from (f"{sign}{line}" for sign, lines in (("-", old), ("+", new)) for line in lines)
        return
    for line in list(difflib.unified_diff(old, new, n=_CONTEXT, lineterm=""))[2:]:
        is_header = line.startswith("@@")
        yield re.sub(r"(?<=[-+])\d+", lambda start: str(int(start[0]) + head), line) if is_header else line


def _common_length(one: list[str], other: list[str]) -> int:
    differing = (number for number, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
