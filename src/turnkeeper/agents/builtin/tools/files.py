"""The file tools."""

import asyncio
from abc import abstractmethod
from contextlib import suppress
from itertools import islice

from pydantic import Field

from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS, Kit, Tool, ToolError
from turnkeeper.agents.builtin.tools.output import visible
from turnkeeper.agents.media.documents import FILE_BYTES, text_of
from turnkeeper.agents.workspace import Workspace
from turnkeeper.core.approval import Question, plain_question
from turnkeeper.core.errors import Unreadable
from turnkeeper.core.text import clip, diff

LISTED = 300


class ReadFile(Tool):
    """Read a text, CSV, PDF or Word file. A long one comes in parts."""

    tool, read_only = "read_file", True
    path: str
    offset: int = Field(0, ge=0, description="characters to skip")
    limit: int = Field(OUTPUT_CHARS, ge=1, description="characters to read")

    async def run(self, kit: Kit) -> str:
        data = await asyncio.to_thread(_bytes, kit.workspace, self.path)
        try:
            text = await text_of(self.path, data)
        except Unreadable as error:
            raise ToolError(f"cannot read {self.path}: {error}") from error
        return part(await asyncio.to_thread(kit.equipment.mask.content, text), self.offset, self.limit)


def part(text: str, offset: int, limit: int = OUTPUT_CHARS) -> str:
    """Mask the text first: half a secret would not be recognised."""
    end = offset + min(limit, OUTPUT_CHARS)
    more = f"\n[{len(text) - end:,} more characters: read on with offset={end}]" if end < len(text) else ""
    return text[offset:end] + more or f"[Nothing here: it has {len(text):,} characters]"


class _Change(Tool):
    path: str

    @abstractmethod
    def changed(self, workspace: Workspace) -> str:
        """The file's new text."""

    async def question(self, kit: Kit) -> Question | None:
        file = kit.workspace.locate(self.path)
        orders = kit.equipment.standing.holds(file, kit.workspace.root)
        # Git runs what its hooks and settings name, so even an allowed `git status` would run it unasked.
        if not orders and ".git" not in map(str.casefold, file.parts):
            return None
        old = _read(kit.workspace, self.path) if file.exists() else ""
        change = diff(str(file), old, self.changed(kit.workspace))
        return plain_question(f"Change {'its standing orders in ' * orders}{file}", visible(change))

    async def write(self, workspace: Workspace) -> None:
        await asyncio.to_thread(lambda: workspace.write(self.path, self.changed(workspace).encode()))


class WriteFile(_Change):
    """Create or replace a text file, with its folders."""

    tool = "write_file"
    content: str

    def changed(self, workspace: Workspace) -> str:
        return self.content

    async def run(self, kit: Kit) -> str:
        await self.write(kit.workspace)
        return f"Wrote {len(self.content):,} characters to {self.path}."


class EditFile(_Change):
    """Replace text that occurs exactly once in a file."""

    tool = "edit_file"
    old_text: str = Field(min_length=1)
    new_text: str

    def changed(self, workspace: Workspace) -> str:
        text, old, new = _read(workspace, self.path), self.old_text, self.new_text
        if "\r\n" in text:  # models write bare newlines whatever they have read
            crlf = [part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new)]
            old, new = crlf if crlf[0] in text else (old, new)
        if (times := text.count(old)) != 1:
            raise ValueError(f"old_text occurs {times} times in {self.path}; it must occur exactly once")
        return text.replace(old, new)

    async def run(self, kit: Kit) -> str:
        await self.write(kit.workspace)
        return f"Edited {self.path}."


class ListFiles(Tool):
    """List a folder."""

    tool, read_only = "list_files", True
    path: str = "."

    async def run(self, kit: Kit) -> str:
        return await asyncio.to_thread(self._list, kit.workspace)

    def _list(self, workspace: Workspace) -> str:
        found = sorted(islice(workspace.locate(self.path).iterdir(), LISTED + 1))
        lines = [f"{p.name}/" if p.is_dir() else f"{p.name} ({p.lstat().st_size:,} bytes)" for p in found[:LISTED]]
        more = f"\n[Only {LISTED} are listed]" if len(found) > LISTED else ""
        return clip("\n".join(lines), OUTPUT_CHARS) + more or "[The folder is empty]"


def _bytes(workspace: Workspace, path: str) -> bytes:
    file = workspace.locate(path)
    if file.stat().st_size > FILE_BYTES:
        raise ValueError(f"{path} is larger than {FILE_BYTES >> 20} MB")
    return file.read_bytes()


def _read(workspace: Workspace, path: str) -> str:
    """For a change, which is written as UTF-8 and must leave every other byte as it is."""
    data = _bytes(workspace, path)
    if b"\0" not in data and not data.startswith(b"%PDF-"):  # UTF-16 and PDF can pass for UTF-8
        with suppress(UnicodeDecodeError):
            return data.decode()
    raise ValueError(f"{path} is not UTF-8 text, so it was left as it is")
