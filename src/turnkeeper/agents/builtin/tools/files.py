"""The file tools."""

import asyncio
import os
from abc import abstractmethod
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pathlib import Path

from pydantic import Field, PrivateAttr

from turnkeeper.agents import nofollow
from turnkeeper.agents.builtin import protected
from turnkeeper.agents.builtin.tools import reading
from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS, Illustrated, Tool, ToolContext, ToolError
from turnkeeper.agents.builtin.tools.output import visible
from turnkeeper.agents.media import documents
from turnkeeper.agents.media.documents import FILE_BYTES
from turnkeeper.agents.media.text import Decoded, decode
from turnkeeper.agents.workspace import HOME, Workspace
from turnkeeper.core.approval import Question, plain_question
from turnkeeper.core.errors import Unreadable
from turnkeeper.core.text import clip, diff
from turnkeeper.core.tool_facts import Trace

LISTED = 300


class ReadFile(Tool):
    """Read a text, PDF, Office or picture file. A long one comes in parts."""

    tool = "read_file"
    read_only = True

    path: str
    offset: int = Field(0, ge=0, description="characters to skip")
    limit: int = Field(OUTPUT_CHARS, ge=1, description="characters to read")
    picture: int = Field(0, ge=0, description="PDF page or picture to see")

    def file_bytes(self, context: ToolContext) -> int:
        return size(context.workspace, self.path)

    async def run(self, context: ToolContext) -> Illustrated:
        file, data = await asyncio.to_thread(read, context.workspace, self.path, FILE_BYTES)
        if file.suffix == ".md":
            data = await asyncio.to_thread(context.settings.instructions.skills.for_model, file, data)
        try:
            document = await documents.read(data)
            if self.picture:
                return await reading.picture(document, context, self.picture)
            return await reading.part(document, context, self.offset, self.limit)
        except Unreadable as error:
            raise ToolError(f"cannot read {self.path}: {error}") from error


class _Change(Tool):
    """What the tools that change a file share: the approval, the copy for /undo, and the write."""

    trace = Trace("changed", "path", changes_files=True, fails_cleanly=True)
    only_saves = True

    path: str
    _checked_file: Path | None = PrivateAttr(None)  # where the path led when it was decided whether to ask
    _shown: tuple[bytes, str] | None = PrivateAttr(None)  # the old content and the new text, if a diff was approved

    @abstractmethod
    def changed(self, workspace: Workspace, file: Path) -> Decoded:
        """Returns the file's new text, and the encoding to save it in."""

    async def question(self, context: ToolContext) -> Question | None:
        file = self._checked_file = await context.workspace.locate_async(self.path)
        obstacle = await context.changes.prepare_file(file)
        if title := await _reason_to_ask(context, file):
            change = await asyncio.to_thread(self._diff, context.workspace, file)
            return plain_question(visible(title), f"{obstacle}\n\n{change}".lstrip("\n"))
        return plain_question(f"Change {visible(str(file))}", obstacle) if obstacle else None

    def _diff(self, workspace: Workspace, file: Path) -> str:
        old = self._text(workspace, file) if file.exists() else Decoded("", "utf-8")
        new = self.changed(workspace, file).text
        self._shown = old.text.encode(old.encoding, "replace"), new
        return visible(diff(str(file), old.text, new))

    def write(self, context: ToolContext) -> str:
        """Saves the change, and returns any lines that the result should end with."""
        file = context.workspace.locate(self.path)
        if self._checked_file and file != self._checked_file:
            raise ValueError(f"{self.path} has just come to lead to another file, so nothing was changed")
        new = self.changed(context.workspace, file)
        try:
            data = new.text.encode(new.encoding)
        except UnicodeEncodeError as error:
            lacking = f"{new.encoding}, which has no {new.text[error.start]!r}"
            raise ValueError(f"{self.path} is in {lacking}, so it was left as it is; write_file saves UTF-8") from None
        namesake = "" if file.exists() else _namesake(context.workspace, self.path)
        context.workspace.check_target(file)
        announcing: AbstractContextManager[None] = nullcontext()
        if self._shown and self._shown[1] == new.text:
            announcing = context.settings.known_changes.approved(file, self._shown[0], data, context.workspace.root)
        with context.changes.watch_file(file), announcing:
            nofollow.write(file, [data])
        return new.note + namesake

    def _text(self, workspace: Workspace, file: Path) -> Decoded:
        """Returns the text for a change, which must leave every other byte as it is."""
        data = _bytes(workspace, self.path, file, FILE_BYTES)
        try:
            decoded = decode(data)
        except Unreadable:
            decoded = None
        if not decoded or documents.is_pdf(data):  # a PDF can pass for text
            raise ValueError(f"{self.path} is not a text file, so it was left as it is")
        if decoded.text.encode(decoded.encoding, "replace") != data:
            cause = f"saving {self.path} as {decoded.encoding} would change other bytes too"
            raise ValueError(f"{cause}, so it was left as it is")
        return decoded


class WriteFile(_Change):
    """Create or replace a text file, with its folders."""

    tool = "write_file"

    content: str

    def changed(self, workspace: Workspace, file: Path) -> Decoded:
        return Decoded(self.content, "utf-8")

    async def run(self, context: ToolContext) -> str:
        note = await asyncio.to_thread(self.write, context)
        return f"Wrote {len(self.content):,} characters to {self.path}.{note}"


class EditFile(_Change):
    """Replace text that occurs exactly once in a file."""

    tool = "edit_file"

    old_text: str = Field(min_length=1)
    new_text: str

    def file_bytes(self, context: ToolContext) -> int:
        return size(context.workspace, self.path)

    def changed(self, workspace: Workspace, file: Path) -> Decoded:
        before = self._text(workspace, file)
        text = before.text
        old, new = self.old_text, self.new_text
        if "\r\n" in text and _with_crlf(old) in text:  # models write bare newlines whatever they have read
            old, new = _with_crlf(old), _with_crlf(new)
        if (times := text.count(old)) != 1:
            raise ValueError(f"old_text occurs {times} times in {self.path}; it must occur exactly once")
        return Decoded(text.replace(old, new), before.encoding)

    async def run(self, context: ToolContext) -> str:
        return f"Edited {self.path}.{await asyncio.to_thread(self.write, context)}"


class ListFiles(Tool):
    """List a folder."""

    tool = "list_files"
    read_only = True

    path: str = "."

    async def run(self, context: ToolContext) -> str:
        return await asyncio.to_thread(self._list, context.workspace)

    def _list(self, workspace: Workspace) -> str:
        folder = workspace.locate(self.path)
        with nofollow.folder(folder, listing=True) as opened, os.scandir(opened) as entries:
            reachable = (entry for entry in entries if not workspace.objection(folder / entry.name))
            found = sorted(islice(reachable, LISTED + 1), key=lambda entry: entry.name)
            lines = list(map(_line, found[:LISTED]))
        if not lines:
            return "[The folder is empty]"
        more = f"\n[Only {LISTED} are listed]" if len(found) > LISTED else ""
        return clip("\n".join(lines), OUTPUT_CHARS) + more


async def _reason_to_ask(context: ToolContext, file: Path) -> str:
    """Returns the title of the request that a change to this file needs, or nothing."""
    workspace = context.workspace
    if context.settings.instructions.holds(file, workspace.root, workspace.folder):
        return f"Change the agent's instructions in {file}"
    if protected.runs_later(file) or ".git" in map(str.casefold, file.parts):  # nothing there is meant to be edited
        return f"Change {file}"
    if protected.is_our_code(file):
        return f"Change the gateway's own code in {file}"
    if Path(str(file).casefold()).is_relative_to(str(workspace.root / HOME).casefold()):
        return f"Change {file}, which programs may take their settings from"
    if pointers := protected.pointers_above(file):
        is_pointed_to = await asyncio.to_thread(protected.is_pointed_to, file, pointers)
        if is_pointed_to:
            return f"Change {file}, which git runs or an agent obeys"
    return f"Change {file}, which people outside this chat can read" if workspace.is_anothers(file) else ""


def _with_crlf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", "\r\n")


def _line(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink():
        return f"{entry.name} (a link)"
    return f"{entry.name}/" if entry.is_dir() else f"{entry.name} ({entry.stat(follow_symlinks=False).st_size:,} bytes)"


def size(workspace: Workspace, path: str) -> int:
    """Returns the size of the file that the model named, or 0 if it will be refused unread."""
    try:
        found = workspace.resolve(path).stat().st_size
    except (OSError, ValueError):
        return 0
    return found if found <= FILE_BYTES else 0


def read(workspace: Workspace, path: str, limit: int) -> tuple[Path, bytes]:
    """Returns the real path and the bytes of the file that the model named."""
    file = workspace.locate(path)
    return file, _bytes(workspace, path, file, limit)


def _bytes(workspace: Workspace, path: str, file: Path, limit: int) -> bytes:
    try:
        return nofollow.read(file, limit)
    except FileNotFoundError as error:
        raise ToolError(f"{error.strerror}{_namesake(workspace, path)}") from None


def _namesake(workspace: Workspace, path: str) -> str:
    """Returns a last line that points to a file which the person may have meant, so that none is split in two."""
    other = workspace.namesake(path)
    return f"\n[Paths begin at {workspace.folder}. The sender has a separate file {other}]" if other else ""
