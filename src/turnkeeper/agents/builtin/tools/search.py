"""Finds files by their names and their text."""

import asyncio
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from turnkeeper.agents import nofollow
from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS, Kit, Tool
from turnkeeper.agents.media.documents import FILE_BYTES
from turnkeeper.agents.media.text import Decoded, decode
from turnkeeper.agents.workspace import Workspace
from turnkeeper.core.errors import Unreadable

SEARCH_S = 10
FILES = 20_000
MATCHES = 100
LINE_CHARS = 200


class SearchFiles(Tool):
    """Find literal text in files' names and lines, ignoring case."""

    tool, read_only = "search_files", True
    query: str = Field(min_length=1)
    path: str = "."
    glob: str = Field("", description="as in *.md")

    async def run(self, kit: Kit) -> str:
        return await asyncio.to_thread(self._search, kit)

    def _search(self, kit: Kit) -> str:
        found: list[str] = []
        size = 0
        for line in self._matches(kit):
            size += len(line) + 1
            if len(found) == MATCHES or size > OUTPUT_CHARS:
                found.append("[There are more: narrow the search]")
                break
            found.append(line)
        return "\n".join(found).encode(errors="replace").decode() or "[No matches]"

    def _matches(self, kit: Kit) -> Iterator[str]:
        root, top, query = kit.workspace.folder, kit.workspace.locate(self.path), self.query.casefold()
        deadline, glob = time.monotonic() + SEARCH_S, self.glob.replace("**/", "") or "*"
        for count, (file, folder) in enumerate(_walk(top, kit.workspace)):
            if count == FILES or time.monotonic() > deadline:
                yield f"[Stopped after {count:,} files and folders: narrow the path]"
                return
            shown = file.relative_to(root) if file.is_relative_to(root) else file
            if not shown.match(glob):
                continue
            if query in file.name.casefold():
                yield str(shown)
            decoded = _text(file, folder)
            if not decoded or query not in decoded.text.casefold():
                continue
            note, text = decoded.note, kit.equipment.mask.content(decoded.text)  # before a cut can part a secret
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


def _text(file: Path, folder: int) -> Decoded | None:
    """Returns None for a link, a folder, a pipe, and a file that is binary or too large."""
    with suppress(OSError, Unreadable), nofollow.open_file(file.name, folder) as opened:
        if (size := os.fstat(opened.fileno()).st_size) <= FILE_BYTES:
            return decode(opened.read(size))
    return None
