"""Searches files' names and text. It runs in a child process, since in a thread it would slow every chat."""

import os
import pickle
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from turnkeeper.agents import nofollow
from turnkeeper.agents.media.text import Decoded, decode
from turnkeeper.agents.workspace import Workspace
from turnkeeper.core.errors import Unreadable
from turnkeeper.core.text import Mask

LINE_CHARS = 200


@dataclass(frozen=True)
class Bounds:
    seconds: float
    files: int
    file_bytes: int
    matches: int
    chars: int


@dataclass(frozen=True)
class Search:
    workspace: Workspace
    top: Path
    query: str
    glob: str
    mask: Mask
    bounds: Bounds


def run(pickled: bytes) -> bytes:
    """Takes a pickled `Search` from the gateway, and returns the tool's result."""
    search: Search = pickle.loads(pickled)
    found: list[str] = []
    size = 0
    try:
        for line in _matches(search):
            size += len(line) + 1
            if len(found) == search.bounds.matches or size > search.bounds.chars:
                found.append("[There are more: narrow the search]")
                break
            found.append(line)
    except (OSError, ValueError, RecursionError) as error:
        raise Unreadable(getattr(error, "strerror", None) or str(error)) from error
    return "\n".join(found).encode(errors="replace") or b"[No matches]"


def _matches(search: Search) -> Iterator[str]:
    root = search.workspace.folder
    query = search.query.casefold()
    glob = search.glob.replace("**/", "") or "*"
    deadline = time.monotonic() + search.bounds.seconds
    for count, (file, folder) in enumerate(_walk(search.top, search.workspace)):
        if count == search.bounds.files or time.monotonic() > deadline:
            yield f"[Stopped after {count:,} files and folders: narrow the path]"
            return
        shown = file.relative_to(root) if file.is_relative_to(root) else file
        if not shown.match(glob):
            continue
        if query in file.name.casefold():
            yield str(shown)
        decoded = _text(file, folder, search.bounds.file_bytes)
        if not decoded or query not in decoded.text.casefold():
            continue
        note = decoded.note
        text = search.mask.content(decoded.text)  # before a cut can halve a secret
        for number, line in enumerate(text.split("\n"), 1):
            if (at := line.casefold().find(query)) >= 0:
                start = max(at - LINE_CHARS // 2, 0) if len(line) > LINE_CHARS else 0
                yield f"{shown}:{number}: {line[start : start + LINE_CHARS].strip()}{note}"
                note = ""  # once for each file


def _walk(top: Path, workspace: Workspace) -> Iterator[tuple[Path, int]]:
    """Yields each entry that the turn may reach with its open folder, so that no link is followed to it."""
    with nofollow.folder(top.parent) as parent:
        if not stat.S_ISDIR(os.lstat(top.name or ".", dir_fd=parent).st_mode):
            yield top, parent
            return
    with nofollow.folder(top, listing=True) as opened:
        for path, folders, files, folder in os.fwalk(".", dir_fd=opened):
            here = top / path
            reachable = {name for name in (*folders, *files) if not workspace.objection(here / name)}
            folders[:] = sorted(reachable.intersection(folders) - {".git"}, key=lambda name: (name[0] == ".", name))
            yield from ((here / name, folder) for name in (*sorted(reachable.intersection(files)), *folders))


def _text(file: Path, folder: int, limit: int) -> Decoded | None:
    """Returns a file's text, or None for a link, a folder, a pipe, and a file that is binary or too large."""
    with suppress(OSError, Unreadable), nofollow.open_file(file.name, folder) as opened:
        if (size := os.fstat(opened.fileno()).st_size) <= limit:
            return decode(opened.read(size))
    return None
