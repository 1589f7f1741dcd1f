"""Copies files before a tool runs, and finds afterwards what it changed.

The database holds the state in which each path was last seen, with its content. A look at the disk brings that up to
date, and each difference that it finds belongs to the tools that are watching the path. So a command that was cut
off needs no recovery of its own: the next look finds what it did. The plain methods block.
"""

import asyncio
import fcntl
import logging
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import NamedTuple

from turnkeeper.agents.builtin import protected
from turnkeeper.agents.builtin.undo import database, presence, states
from turnkeeper.agents.builtin.undo.database import Database, Kind, Watch
from turnkeeper.agents.builtin.undo.states import UNKNOWN, Author, State
from turnkeeper.agents.builtin.undo.survey import Bound, Found, NoCopy, Survey
from turnkeeper.agents.workspace import RECEIVED
from turnkeeper.core.turn_agent import BUILTIN

log = logging.getLogger(__name__)

FOLDER = "undo"  # in the home folder
KEPT_S = 7 * 86_400
TOTAL_BYTES = 5000 * 2**20
GUEST_BYTES = 200 * 2**20  # of the versions that one guest's changes keep
SPARE_BYTES = 100 * 2**20  # of the disk, which the copies leave free
LARGEST = Bound(files=100_000, megabytes=2000)
GUESTS_LARGEST = Bound(files=10_000, megabytes=100)
UNDONE_DIFFS = 20
RECOVERED = "recovered"  # in the folder of whoever sends /undo
REFRESHED_FILE_BYTES = 2**20  # a larger file is seldom written by hand, and may be a job's log or database

PRUNE_EVERY_S = 3600
DYING_S = 1.5  # a command may still write this long after it was last known to run
IN_USE_S = 60  # what was copied for a tool this recently is not dropped to make room
_OF_NAMED_AGENTS = "agents"
_UNDONE = "undone-*.diff"
# One transaction writes no more than this, so that other turns need not wait long.
_BATCH_BYTES = 8 * 2**20
_BATCH_PATHS = 2000

# The gateway saves what people send whenever it arrives, so such a file is not a command's doing.
_ARRIVAL = re.compile(rf"(/(guests|groups)(/-?\d+)?)?(/{RECEIVED}(/(\d+\.\d+-|message-\d+\.|\.writing-)[^/]*)?)?")
_RECOVERED = re.compile(rf"(/guests/\d+)?/{RECOVERED}(/|$)")


class _NoRoom(NoCopy):
    """A copy does not fit, but might once others have been dropped."""


class Copies:
    def __init__(self, home: Path, now: Callable[[], float] = time.time, agent: str = BUILTIN) -> None:
        self.now = now
        self._home = home
        self.folder = home / FOLDER if agent == BUILTIN else home / FOLDER / _OF_NAMED_AGENTS / agent
        self.file = self.folder / "copies.db"
        self._failed = False
        self._room_made_at = -inf

    @contextmanager
    def opened(self, *, alone: bool = False) -> Iterator[Database]:
        """Opens the database. Whoever drops pieces has it `alone`, since others add theirs before they name them."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with (self.folder / "lock").open("a+b") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
                with database.opened(self.file) as opened:
                    yield opened
        except OSError:
            self._failed = True
            raise
        self._failed = False

    def surely_fits(self, size: int) -> bool:
        """Returns whether an admin's file of this size can be copied, as far as that shows without the database."""
        return not self._failed and size <= LARGEST.megabytes << 20 and size < self._room()

    def _room(self) -> int:
        used = self.file.stat().st_size if self.file.exists() else 0
        return min(TOTAL_BYTES - used, self._free())

    def _free(self) -> int:
        return shutil.disk_usage(self.folder if self.folder.exists() else self._home).free - SPARE_BYTES

    def _room_for(self, opened: Database, author: Author) -> int:
        if author.guest is None:
            return self._room()
        return min(self._room(), GUEST_BYTES - opened.bytes_for(author.guest))

    def copy(self, watch: Watch, root: str, bound: Bound, stop: threading.Event | None = None) -> None:
        """Brings the copy of a folder or a file up to date for a tool that is about to run. Raises `NoCopy`."""
        try:
            try:
                self._copy(watch, root, bound, stop)
            except _NoRoom:
                self._make_room()
                self._copy(watch, root, bound, stop)
        except OSError as error:
            raise NoCopy(f"the copy failed ({error.strerror or error})") from error

    def _copy(self, watch: Watch, root: str, bound: Bound, stop: threading.Event | None) -> None:
        with self.opened() as opened:
            self.settle(opened)
            survey = Survey(opened, bound, watch.hidden, watch.base, strict=True)
            survey.run(root)
            needed = sum(found.outline.size for found in survey.found if found.outline)
            if needed > self._room_for(opened, watch.author):
                raise _NoRoom("the disk is too full" if needed > self._free() else "the room for copies is used up")
            update = _Update(opened, self.now())
            for path, old, outline in survey.found:
                if stop and stop.is_set():
                    raise NoCopy("it was stopped")
                try:
                    update.add(path, old, outline and states.read(Path(path), update.keep))
                except PermissionError:
                    raise NoCopy(f"{path} cannot be read") from None
            update.commit(lambda: opened.use(root, self.now()))

    def _make_room(self) -> None:
        """Drops the copies of other folders, which can be made again. What a turn has changed always stays."""
        if time.monotonic() - self._room_made_at > IN_USE_S:
            self._room_made_at = time.monotonic()
            self.prune(unused_s=IN_USE_S)

    def begin(self, watch: Watch) -> None:
        """Gives the watch's turn whatever changes under its roots from now on. They must have just been copied."""
        with self.opened() as opened:
            opened.add_watch(watch)

    def end(self, watch: Watch) -> None:
        """Records what the tool changed. If this fails, a later `settle` does it."""
        with self.opened() as opened:
            self._close(opened, watch, inf)

    def turn_into_job(self, watch: Watch) -> None:
        """Records what the command has changed so far. Later changes count as a job's."""
        with self.opened() as opened:
            self._look(opened, watch, inf).commit(lambda: opened.add_watch(replace(watch, kind=Kind.JOB)))

    def refresh(
        self, watch: Watch, older_than_s: float, most_bytes: int, is_due: Callable[[str], bool]
    ) -> tuple[int, bool]:
        """Copies the small files that have changed during a job, which could yet destroy them.

        Returns their size, and whether there was room for all. The latest come first, so that what a build has left
        behind does not keep out people's new work.
        """
        copied, all_fit = 0, True
        with self.opened() as opened:
            for root in watch.roots:
                if opened.is_used_since(root, self.now() - older_than_s):  # so jobs in one folder share the work
                    continue
                opened.use(root, self.now())
                room = min(most_bytes - copied, self._room_for(opened, watch.author))
                update = _Update(opened, self.now())
                for path, old, outline in sorted(_survey(opened, watch, root), key=_latest_first):
                    if not outline or outline.size > REFRESHED_FILE_BYTES:
                        continue
                    if outline.size > room:
                        all_fit = False
                    elif is_due(path):
                        room, copied = room - outline.size, copied + outline.size
                        update.add(path, old, _read_if_possible(path, outline, update))
                update.commit()
        return copied, all_fit

    def settle(self, opened: Database) -> None:
        """Records what was changed by the tools that were cut off."""
        for watch in opened.watches():
            if (ended := presence.ended_at(self.folder / watch.name)) is not None:
                self._close(opened, watch, ended + DYING_S)

    def _close(self, opened: Database, watch: Watch, until: float) -> None:
        """Records what has changed under a watch whose tool ran until that time, and removes the watch."""
        self._look(opened, watch, until, closing=watch.name).commit(lambda: opened.drop_watch(watch.name))
        (self.folder / watch.name).unlink(missing_ok=True)

    def _look(self, opened: Database, watch: Watch, until: float, closing: str | None = None) -> "_Update":
        """Finds all that has changed under a watch. The caller commits the last batch."""
        room = min(self._room_for(opened, watch.author), _bound(watch).megabytes << 20)
        update = _Update(opened, self.now(), closing)
        for root in watch.roots:
            for path, old, outline in _survey(opened, watch, root):
                new = outline
                if outline and not outline.is_folder and (outline.size <= room or not outline.is_file):
                    room -= outline.size
                    new = _read_if_possible(path, outline, update)
                update.add(path, old, new, late=watch if outline and states.changed_at(outline) > until else None)
        return update

    def note_uncopied(self, author: Author, root: str) -> None:
        """Records that a turn was allowed to change something of which there is no copy, so that /undo can say so."""
        with self.opened() as opened, opened.transaction():
            opened.record(author, root, UNKNOWN, UNKNOWN, self.now())

    def keep_undone(self, diff: str) -> None:
        """Keeps what /undo is about to take back, since someone's edit during a command counts as the command's."""
        (self.folder / f"undone-{time.time_ns()}.diff").write_text(diff + "\n")
        for file in sorted(self.folder.glob(_UNDONE))[:-UNDONE_DIFFS]:
            file.unlink(missing_ok=True)

    def prune(self, unused_s: float = KEPT_S) -> None:
        """Drops the changes that are past their time, and the copies of folders that no tool has used lately."""
        if not self.file.exists():
            return
        with self.opened(alone=True) as opened:
            self.settle(opened)
            with opened.transaction():
                opened.expire(self.now() - KEPT_S, self.now() - unused_s)
                opened.drop_unused_pieces()
        for file in (*self.folder.glob(presence.PATTERN), *self.folder.glob(_UNDONE)):
            if (ended := presence.ended_at(file)) is not None and ended < time.time() - KEPT_S:
                file.unlink(missing_ok=True)

    def erase(self, people: Iterable[int], paths: Iterable[Path]) -> None:
        """Does as `erase_versions` does, and removes the files that /undo has set aside as well."""
        if not self.file.exists():
            return
        self.erase_versions(people, paths)
        for file in self.folder.glob(_UNDONE):  # nothing says whose they are
            file.unlink(missing_ok=True)

    def erase_versions(self, people: Iterable[int], paths: Iterable[Path]) -> None:
        """Drops what these people's turns changed, and every version of these files and folders."""
        with self.opened(alone=True) as opened:
            self.settle(opened)
            with opened.transaction():
                for person in people:
                    opened.erase_person(person)
                for path in paths:
                    opened.erase(str(path))
                opened.drop_names_of_the_missing()
                opened.drop_unused_pieces()


def of_every_agent(home: Path) -> list[Copies]:
    """Returns the copies of each built-in agent that has any, even if it is no longer set up."""
    named = (folder.name for folder in (home / FOLDER / _OF_NAMED_AGENTS).glob("*/"))
    return [copies for name in (BUILTIN, *named) if (copies := Copies(home, agent=name)).file.exists()]


async def keep_pruning(home: Path) -> None:
    while True:
        for copies in of_every_agent(home):
            try:
                await asyncio.to_thread(copies.prune)
            except OSError as error:
                log.warning("The copies for /undo could not be pruned: %s.", error)
        await asyncio.sleep(PRUNE_EVERY_S)


def _bound(watch: Watch) -> Bound:
    return LARGEST if watch.author.guest is None else GUESTS_LARGEST


def _survey(opened: Database, watch: Watch, root: str) -> list[Found]:
    """Returns what may have changed under a root since its tool began."""
    survey = Survey(opened, _bound(watch), watch.hidden, watch.base, strict=False)
    survey.run(root)
    return survey.found


def _latest_first(found: Found) -> float:
    """Orders files by when they changed. Folders keep their order, and come before the files in them."""
    _, _, outline = found
    return -states.changed_at(outline) if outline and not outline.is_folder else -inf


def _is_the_gateways(path: str, watch: Watch) -> bool:
    """Returns whether a new file is one that the gateway may have saved while the command ran."""
    if watch.kind is Kind.FILE_TOOL or not path.startswith(watch.base):
        return False
    start = len(watch.base)
    return bool(_ARRIVAL.fullmatch(path, start) or (watch.kind is Kind.JOB and _RECOVERED.match(path, start)))


def _read_if_possible(path: str, outline: State, update: "_Update") -> State | None:
    try:
        return states.read(Path(path), update.keep)
    except PermissionError:
        return outline


def _runs_later(path: str, state: State) -> bool:
    return not state.is_folder and protected.runs_later(Path(path))


class _Difference(NamedTuple):
    path: str
    old: State | None
    new: State | None
    late: Watch | None  # a watch whose tool had already ended when the path last changed


class _Update:
    """Writes what a look has found, in batches."""

    def __init__(self, opened: Database, now: float, closing: str | None = None) -> None:
        self._database = opened
        self._now = now
        self._closing = closing  # the name of the watch whose tool has ended
        self._pieces: list[tuple[bytes, bytes]] = []
        self._paths: list[_Difference] = []
        self._bytes = 0

    def keep(self, digest: bytes, piece: bytes) -> None:
        self._pieces.append((digest, piece))
        self._bytes += len(piece)
        if self._bytes > _BATCH_BYTES:
            self.commit()

    def add(self, path: str, old: State | None, new: State | None, late: Watch | None = None) -> None:
        self._paths.append(_Difference(path, old, new, late))
        if len(self._paths) > _BATCH_PATHS:
            self.commit()

    def commit(self, also: Callable[[], None] = lambda: None) -> None:
        with self._database.transaction():
            self._database.add_pieces(self._pieces)
            watches = self._database.watches()
            for difference in self._paths:
                if self._database.seen(difference.path) == difference.old:  # or else another look got there first
                    self._apply(difference, watches)
            also()
        self._pieces.clear()
        self._paths.clear()
        self._bytes = 0

    def _apply(self, difference: _Difference, watches: list[Watch]) -> None:
        """Notes the path's new state, and gives the change to each turn whose tool is watching the path."""
        path, old, new, late = difference
        watching = [one for one in watches if any(f"{path}/".startswith(f"{root.rstrip('/')}/") for root in one.roots)]
        watching = [one for one in watching if one.kind is Kind.FILE_TOOL] or watching
        # A command that still runs may have written this without an approval, and its sandbox has yet to put it back.
        # If that version were kept, an /undo could bring it back.
        commands = (one for one in watching if one.kind is not Kind.FILE_TOOL and one.name != self._closing)
        if new and any(commands) and _runs_later(path, new):
            return
        self._database.see(path, new)
        if states.same(old, new):
            if old and new and old.content is None:
                self._database.fill_in(path, new)
            return
        for watch in [one for one in watching if one.kind is not Kind.JOB] or watching:
            if not old and _is_the_gateways(path, watch):
                continue
            if watch.kind is Kind.JOB:  # it may be anyone's work, so only what has gone is put back in its place
                self._database.record(watch.author, path, old, new and UNKNOWN, self._now, by_job=True)
            elif watch != late:
                self._database.record(watch.author, path, old, new, self._now)
            elif old:  # the tool may have changed it, and someone else certainly has since
                self._database.record(watch.author, path, old, UNKNOWN, self._now)
