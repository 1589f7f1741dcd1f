"""The file tools."""

import asyncio
from abc import abstractmethod
from itertools import islice

from pydantic import Field

from turnkeeper.agents.builtin.tools import reading
from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS, Illustrated, Kit, Tool, ToolError
from turnkeeper.agents.builtin.tools.output import visible
from turnkeeper.agents.media import documents
from turnkeeper.agents.media.documents import FILE_BYTES
from turnkeeper.agents.media.text import Decoded, decode
from turnkeeper.agents.workspace import Workspace
from turnkeeper.core.approval import Question, plain_question
from turnkeeper.core.errors import Unreadable
from turnkeeper.core.text import clip, diff

LISTED = 300


class ReadFile(Tool):
    """Read a text, PDF, Office or picture file. A long one comes in parts."""

    tool, read_only = "read_file", True
    path: str
    offset: int = Field(0, ge=0, description="characters to skip")
    limit: int = Field(OUTPUT_CHARS, ge=1, description="characters to read")
    picture: int = Field(0, ge=0, description="PDF page or picture to see")

    async def run(self, kit: Kit) -> Illustrated:
        data = await asyncio.to_thread(_bytes, kit.workspace, self.path)
        try:
            document = await documents.read(data)
            if self.picture:
                return await reading.picture(document, kit, self.picture)
            return await reading.part(document, kit, self.offset, self.limit)
        except Unreadable as error:
            raise ToolError(f"cannot read {self.path}: {error}") from error


class _Change(Tool):
    path: str

    @abstractmethod
    def changed(self, workspace: Workspace) -> Decoded:
        """Returns the file's new text, and the encoding to save it in."""

    async def question(self, kit: Kit) -> Question | None:
        file = kit.workspace.locate(self.path)
        orders = kit.equipment.standing.holds(file, kit.workspace.root)
        # Git runs what its hooks and settings name, so even an allowed `git status` would run it unasked.
        if not orders and ".git" not in map(str.casefold, file.parts):
            return None
        old = _read(kit.workspace, self.path).text if file.exists() else ""
        change = diff(str(file), old, self.changed(kit.workspace).text)
        return plain_question(f"Change {'its standing orders in ' * orders}{file}", visible(change))

    def write(self, workspace: Workspace) -> Decoded:
        new = self.changed(workspace)
        try:
            data = new.text.encode(new.encoding)
        except UnicodeEncodeError as error:
            lacking = f"{new.encoding}, which has no {new.text[error.start]!r}"
            raise ValueError(f"{self.path} is in {lacking}, so it was left as it is; write_file saves UTF-8") from None
        workspace.write(self.path, data)
        return new


class WriteFile(_Change):
    """Create or replace a text file, with its folders."""

    tool = "write_file"
    content: str

    def changed(self, workspace: Workspace) -> Decoded:
        return Decoded(self.content, "utf-8")

    async def run(self, kit: Kit) -> str:
        await asyncio.to_thread(self.write, kit.workspace)
        return f"Wrote {len(self.content):,} characters to {self.path}."


class EditFile(_Change):
    """Replace text that occurs exactly once in a file."""

    tool = "edit_file"
    old_text: str = Field(min_length=1)
    new_text: str

    def changed(self, workspace: Workspace) -> Decoded:
        before = _read(workspace, self.path)
        text, old, new = before.text, self.old_text, self.new_text
        if "\r\n" in text:  # models write bare newlines whatever they have read
            crlf = [part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new)]
            old, new = crlf if crlf[0] in text else (old, new)
        if (times := text.count(old)) != 1:
            raise ValueError(f"old_text occurs {times} times in {self.path}; it must occur exactly once")
        return Decoded(text.replace(old, new), before.encoding)

    async def run(self, kit: Kit) -> str:
        written = await asyncio.to_thread(self.write, kit.workspace)
        return f"Edited {self.path}.{written.note}"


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


def _read(workspace: Workspace, path: str) -> Decoded:
    """Returns the text for a change, which must leave every other byte as it is."""
    data = _bytes(workspace, path)
    try:
        decoded = decode(data)
    except Unreadable:
        decoded = None
    if not decoded or documents.is_pdf(data):  # a PDF can pass for text
        raise ValueError(f"{path} is not a text file, so it was left as it is")
    if decoded.text.encode(decoded.encoding, "replace") != data:
        raise ValueError(f"saving {path} as {decoded.encoding} would change other bytes too, so it was left as it is")
    return decoded
