"""Finds files by their names and their text."""

import asyncio
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS, Kit, Tool
from turnkeeper.agents.media.documents import FILE_BYTES
from turnkeeper.agents.media.text import Decoded, decode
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
        root, top, query = kit.workspace.root, kit.workspace.locate(self.path), self.query.casefold()
        deadline, glob = time.monotonic() + SEARCH_S, self.glob.replace("**/", "") or "*"
        for count, (file, folder) in enumerate(_walk(top)):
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


def _walk(top: Path) -> Iterator[tuple[Path, int | None]]:
    """Each entry with its open folder, so that a link that is put in its way meanwhile is not followed either."""
    if not stat.S_ISDIR(top.stat().st_mode):
        yield top, None
        return
    for path, folders, files, folder in os.fwalk(top):
        folders[:] = sorted(set(folders) - {".git"}, key=lambda name: (name.startswith("."), name))
        yield from ((Path(path, name), folder) for name in (*sorted(files), *folders))


def _text(file: Path, folder: int | None) -> Decoded | None:
    """Returns None for a link, a folder, a pipe, and a file that is binary or too large."""

    def opener(path: str, flags: int) -> int:
        return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)

    with suppress(OSError, Unreadable), open(file if folder is None else file.name, "rb", opener=opener) as opened:
        status = os.fstat(opened.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size <= FILE_BYTES:
            return decode(opened.read(FILE_BYTES))
    return None
