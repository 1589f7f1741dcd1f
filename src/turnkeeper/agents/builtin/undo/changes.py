"""Gives a tool what it must call so that its changes can be undone."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import TypeVar

from turnkeeper.agents.builtin.undo import copies
from turnkeeper.agents.builtin.undo.copies import Copies
from turnkeeper.agents.builtin.undo.database import Kind, Watch
from turnkeeper.agents.builtin.undo.presence import Presence
from turnkeeper.agents.builtin.undo.states import Author
from turnkeeper.agents.builtin.undo.survey import Bound, NoCopy
from turnkeeper.agents.workspace import Workspace

log = logging.getLogger(__name__)
T = TypeVar("T")

# A folder up to this size is copied for every command. A larger one is copied only for a command that runs in it.
SMALL = Bound(files=5000, megabytes=200)
RENEW_S = 0.25
FRESH_S = 1  # for this long, the copy that was made to decide whether to ask need not be checked again
SURE_S = 10  # for this long after its start, a job's changes count like those of any command
REFRESH_S = 10  # after that, what has changed in its folders is copied this often
SLOWEST_REFRESH_S = 300  # for a file that keeps changing, a very large folder, or once half of the room is used
REFRESH_SHARE = 0.01  # of the time, at most, so a large folder is looked at less often
REFRESH_BYTES = 200 * 2**20  # in all, for one job
LEAST_REFRESH_BYTES = 2 * 2**20  # each time, once that is used up

_NOT_KEPT_UP = (
    "Not all that changes in a running job's folders can be copied, so /undo may not bring back work that the job "
    "destroys from now on. /jobs shows which are running."
)


@dataclass(frozen=True)
class _Backup:
    """Says what was copied for one call."""

    place: Path  # the file, or the folder in which the command runs
    copied: tuple[Path, ...]
    uncopied: Path | None = None  # what the call may change although no copy of it could be kept
    obstacle: str = ""  # why none could be kept
    made_at: float = field(default_factory=time.monotonic)


class _Pace:
    """Lets a file wait longer after each copy, so that a job's own log does not use up the room for people's work."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._copied: dict[str, tuple[int, float]] = {}  # how often each file has been, and when it last was

    def take_turn(self, path: str) -> bool:
        """Returns whether the file may be copied now, and if so counts that."""
        times, at = self._copied.get(path, (0, -inf))
        if 0 <= self._now() - at < min((times - 1) * REFRESH_S, SLOWEST_REFRESH_S):
            return False
        self._copied[path] = times + 1, self._now()
        return True


class Changes:
    """Records one step's changes. A tool first asks what stands in the way of a copy, and then runs in a watch."""

    def __init__(self, kept: Copies, workspace: Workspace, author: Author) -> None:
        self._copies = kept
        self._workspace = workspace
        self._author = author
        self._backup: _Backup | None = None
        self.is_job = False  # its command goes on while the chat does
        self.notices: list[str] = []  # for the chat, until its command takes them
        self._largest = copies.LARGEST if author.guest is None else copies.GUESTS_LARGEST

    # For a command.

    async def prepare(self, folder: Path) -> str:
        """Copies what a command in this folder may change. Returns why that cannot be done, or nothing."""
        self._backup = await self._back_up_for_command(folder)
        return self._backup.obstacle

    def take_over(self, other: "Changes") -> None:
        """Takes what the other has prepared, for a command that may go on after its call."""
        self._backup = other._take_backup()

    @asynccontextmanager
    async def watch(self, folder: Path) -> AsyncIterator[tuple[Path, ...]]:
        """Records what changes meanwhile, and yields the folders that the command may write.

        It runs without a copy only if `prepare` has said that there would be none. Otherwise it raises `ValueError`.
        """
        backup = asked = self._take_backup()
        if not (backup and backup.place == folder and time.monotonic() - backup.made_at < FRESH_S):
            backup = await self._back_up_for_command(folder)
        _require_consent(backup, asked)
        writable = backup.copied
        if backup.uncopied:
            writable += (backup.uncopied,)
            await asyncio.to_thread(self._note_uncopied, backup.uncopied)
        if not backup.copied:
            yield writable
            return
        with closing(Presence(self._copies.folder)) as presence:
            watch = self._watch(presence.name, backup.copied)
            await asyncio.to_thread(self._copies.begin, watch)
            following = asyncio.create_task(self._follow(presence, watch))
            try:
                yield writable
            finally:
                following.cancel()
                await asyncio.wait([following])
                await asyncio.to_thread(self._end, presence, watch)

    async def _follow(self, presence: Presence, watch: Watch) -> None:
        """Shows that the command still runs. If it becomes a job, this keeps its copy up to date instead."""
        clock = asyncio.get_running_loop().time
        sure_until = clock() + SURE_S
        try:
            while not (self.is_job and clock() >= sure_until):
                await asyncio.sleep(RENEW_S)
                presence.renew()
            await _to_the_end(self._copies.turn_into_job, watch)
            await self._keep_refreshing(watch)
        except OSError as error:
            log.warning("The copy for a running command could not be kept up: %s.", error)
            if self.is_job:
                self.notices.append(_NOT_KEPT_UP)

    async def _keep_refreshing(self, watch: Watch) -> None:
        clock = asyncio.get_running_loop().time
        pace = _Pace(self._copies.now)
        room, wait_s = REFRESH_BYTES, float(REFRESH_S)
        has_told = False
        while True:
            await asyncio.sleep(wait_s)
            began = clock()
            most = max(room, LEAST_REFRESH_BYTES)
            copied, all_fit = await _to_the_end(self._copies.refresh, watch, 0.9 * wait_s, most, pace.take_turn)
            room -= copied
            if not (all_fit or has_told):
                has_told = True
                self.notices.append(_NOT_KEPT_UP)
            wait_s = max(REFRESH_S, (clock() - began) / REFRESH_SHARE)
            if wait_s > SLOWEST_REFRESH_S or room < REFRESH_BYTES / 2:
                wait_s = SLOWEST_REFRESH_S

    async def _back_up_for_command(self, folder: Path) -> _Backup:
        stop = threading.Event()
        try:
            return await asyncio.to_thread(self._copy_folders, folder, stop)
        finally:
            stop.set()

    def _copy_folders(self, folder: Path, stop: threading.Event) -> _Backup:
        """Copies the command's project, and each writable folder that is small. The others stay read-only."""
        watch = self._watch("", ())
        writable = self._workspace.writable
        top = max(filter(folder.is_relative_to, writable), key=lambda one: len(one.parts), default=folder)
        project = _project(folder, top)
        copied: list[Path] = []
        small = SMALL if self._author.guest is None else self._largest
        for other in sorted(set(writable) - {project}, key=lambda one: (one != top, one)):
            with suppress(NoCopy):
                self._copies.copy(watch, str(other), small, stop)
                copied.append(other)
        if top not in copied:
            try:
                self._copies.copy(watch, str(project), self._largest, stop)
            except NoCopy as error:
                if self._author.is_check:  # nobody is there to ask, so the project stays read-only too
                    return _Backup(folder, tuple(copied))
                return _Backup(folder, tuple(copied), uncopied=project, obstacle=_obstacle(error))
            copied.insert(0, project)
        return _Backup(folder, tuple(copied))

    # For a file tool.

    async def prepare_file(self, file: Path) -> str:
        """Returns why no copy of this file can be kept, or nothing."""
        self._backup = None
        with suppress(OSError):
            exists = file.exists()
            size = file.stat().st_size if exists else 0
            readable = not exists or os.access(file, os.R_OK)
            if file.is_dir() or (self._author.guest is None and readable and self._copies.surely_fits(size)):
                return ""
        self._backup = await asyncio.to_thread(self._copy_file, file)
        return self._backup.obstacle

    @contextmanager
    def watch_file(self, file: Path) -> Iterator[None]:
        """Does for one file what `watch` does. It blocks, so that the whole change takes a single thread."""
        asked = self._take_backup()
        backup = self._copy_file(file)
        _require_consent(backup, asked)
        if backup.uncopied:
            yield
            self._note_uncopied(file)
            return
        with closing(Presence(self._copies.folder)) as presence:
            watch = replace(self._watch(presence.name, backup.copied), kind=Kind.FILE_TOOL)
            self._copies.begin(watch)
            try:
                yield
            finally:
                self._end(presence, watch)

    def _copy_file(self, file: Path) -> _Backup:
        root = file  # or the first folder that has to be made for it
        while not root.parent.exists():
            root = root.parent
        try:
            self._copies.copy(self._watch("", ()), str(root), self._largest)
        except NoCopy as error:
            return _Backup(file, (), uncopied=file, obstacle=_obstacle(error))
        return _Backup(file, (root,))

    def _take_backup(self) -> _Backup | None:
        """Returns what was prepared for this call. It counts for no later one."""
        backup = self._backup
        self._backup = None
        return backup

    def _watch(self, name: str, roots: tuple[Path, ...]) -> Watch:
        hidden = tuple(map(str, self._workspace.hidden))
        return Watch(name, self._author, tuple(map(str, roots)), hidden, str(self._workspace.base), Kind.COMMAND)

    def _end(self, presence: Presence, watch: Watch) -> None:
        try:
            presence.renew()
            self._copies.end(watch)
        except OSError as error:
            log.warning("A tool's changes could not be recorded yet: %s.", error)

    def _note_uncopied(self, root: Path) -> None:
        with suppress(OSError):  # such as the full disk that whoever allowed it was told of
            self._copies.note_uncopied(self._author, str(root))


def _project(folder: Path, top: Path) -> Path:
    """Returns the repository that holds the folder, or else the folder itself. It does not look above `top`."""
    within = (one for one in (folder, *folder.parents) if one.is_relative_to(top))
    return next((one for one in within if os.path.lexists(one / ".git")), folder)


def _obstacle(error: NoCopy) -> str:
    return f"/undo cannot take this back, because no copy can be kept: {error}."


def _require_consent(backup: _Backup, asked: _Backup | None) -> None:
    """Raises `ValueError` if there is no copy, unless whoever approved the call was told so."""
    if backup.obstacle and not (asked and asked.obstacle and asked.place == backup.place):
        raise ValueError(f"nothing was done. {backup.obstacle} Call it again, and an admin will be asked")


async def _to_the_end(work: Callable[..., T], *arguments: object) -> T:
    """Does the work in a thread. A cancellation waits for it, so that it cannot write to a watch that has ended."""
    working = asyncio.ensure_future(asyncio.to_thread(work, *arguments))
    try:
        return await asyncio.shield(working)
    finally:
        await asyncio.wait([working])
