"""Puts back what a turn changed, except where someone has changed it since. Doing so twice is harmless."""

import errno
import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from turnkeeper.agents import nofollow
from turnkeeper.agents.builtin.undo import repositories, states
from turnkeeper.agents.builtin.undo.database import Database
from turnkeeper.agents.builtin.undo.states import UNKNOWN, Change, State, same

_SYNCED_SINGLY = 200  # with more files than this, the disk is synced once for all


class Restoration:
    """Takes back one turn's changes. After `run`, its lists say what became of each."""

    def __init__(self, database: Database, changes: Sequence[Change]) -> None:
        self._database = database
        self._changes = sorted(changes, key=lambda change: change.path)
        self._sync_singly = len(changes) <= _SYNCED_SINGLY
        self.done: list[Change] = []
        self.changed_since: list[Change] = []
        self.uncopied: list[Change] = []
        self.failed: list[tuple[Change, str]] = []
        self.moved_on: list[Path] = []  # the `.git` folders that have been used since
        self.unplaced: list[Change] = []  # those whose earlier version was not put back, and may be missed

    def run(self) -> None:
        due = self._without_git_history(self._restorable())
        for change in due:  # a folder that the turn made read-only would keep its files from being restored
            if change.after and change.after.is_folder:
                with suppress(OSError):
                    self._open_up(change)
        left: set[Path] = set()  # the paths that are left as they are
        for change in reversed(due):  # a folder after what is in it
            with self._trying(change, left):
                self._clear(change, left)
        for change in due:
            if change.before and change.path not in left:
                with self._trying(change, left):
                    self._put_back(change.path, change.before)
        for change in reversed(due):
            if change.before and change.before.is_folder and change.path not in left:
                with self._trying(change, left):
                    _set_mode(change.path, change.before.mode)
        self.done = [change for change in due if change.path not in left]
        self.unplaced += [*self.changed_since, *(change for change, _ in self.failed)]
        self._sync()

    def save_unplaced(self, folder: Path) -> bool:
        """Saves the earlier versions that could not go to their own places. Returns whether there were any."""
        files: defaultdict[Path, list[State]] = defaultdict(list)
        for change in self.unplaced:
            if change.before and change.before.is_file:
                files[change.path].append(change.before)
        if not files:
            return False
        common = os.path.commonpath([path.parent for path in files])
        for path, versions in files.items():
            place = folder / path.relative_to(common)
            for number, state in enumerate(versions, 1):
                name = place.name if number == 1 else f"{place.name[:60]}.~{number}~"
                nofollow.write(place.with_name(name), self._database.pieces(state), 0o600, sync=self._sync_singly)
        self._sync()
        return True

    def _sync(self) -> None:
        if not self._sync_singly:
            os.sync()

    def _restorable(self) -> list[Change]:
        """Returns the last change of each path. A path has several if someone else changed it during the turn."""
        last: dict[Path, Change] = {}
        for change in self._changes:
            if change.before and change.before.content is None:
                self.uncopied.append(change)
                continue
            if earlier := last.get(change.path):
                self.changed_since.append(earlier)
            last[change.path] = change
        return list(last.values())

    def _without_git_history(self, changes: list[Change]) -> list[Change]:
        """Leaves out what would damage a repository: the removal of objects, and all else once it has been used."""
        by_folder: defaultdict[Path, list[Change]] = defaultdict(list)
        for change in changes:
            if folder := repositories.git_folder(change):
                by_folder[folder].append(change)
        spared: set[Path] = set()
        for folder, its in by_folder.items():
            made = its[0].path == folder and its[0].before is None
            others = [one for one in its if not repositories.is_object(one)]
            moved_on = any(not repositories.is_index(one) and _differs(one) for one in others)
            if moved_on or (made and repositories.has_other_files(folder, its)):
                self.moved_on.append(folder)
                self.unplaced += (one for one in others if one.after is None)
                spared.update(one.path for one in (its if made else others))
            if not made:
                spared.update(one.path for one in its if repositories.is_object(one) and one.before is None)
        return [change for change in changes if change.path not in spared]

    def _open_up(self, change: Change) -> None:
        if change.after and change.after.mode & 0o700 != 0o700 and same(_current(change), change.after):
            _set_mode(change.path, change.after.mode | 0o700)

    def _clear(self, change: Change, left: set[Path]) -> None:
        """Removes what the turn put at a path, unless a file can simply be replaced."""
        current = _current(change)
        before, after = change.before, change.after
        if current and current.is_folder and before and before.is_folder:
            return
        as_left = same(current, after) or (current and after and current.is_folder and after.is_folder)
        # After a crash in the middle of this, a path whose kind has to change is empty.
        halfway = current is None and not (before and after and before.kind == after.kind)
        if not (as_left or halfway or same(current, before) or repositories.was_only_refreshed(self._database, change)):
            self.changed_since.append(change)
            left.add(change.path)
        elif current and not (before and before.kind == current.kind):
            with nofollow.folder(change.path.parent) as parent:
                remove = os.rmdir if current.is_folder else os.unlink
                remove(change.path.name, dir_fd=parent)

    def _put_back(self, path: Path, state: State) -> None:
        if state.is_file and _has_other_names(path, state):
            nofollow.overwrite(path, self._database.pieces(state), stat.S_IMODE(state.mode))
            return
        if state.is_file:
            nofollow.write(path, self._database.pieces(state), stat.S_IMODE(state.mode), sync=self._sync_singly)
            return
        with nofollow.folder(path.parent, make=True) as parent:
            if state.is_folder and (found := nofollow.status(path)) and stat.S_ISDIR(found.st_mode):
                return
            with suppress(FileNotFoundError):
                os.unlink(path.name, dir_fd=parent)  # the turn's link, or a pipe
            if state.is_folder:
                os.mkdir(path.name, 0o700, dir_fd=parent)
            else:
                os.symlink(state.content or b"", path.name, dir_fd=parent)

    @contextmanager
    def _trying(self, change: Change, left: set[Path]) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            left.add(change.path)
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                self.failed.append((change, error.strerror or str(error)))
            elif change.before or not any(one.is_relative_to(change.path) for one in left - {change.path}):
                self.changed_since.append(change)  # a folder into which someone has put more


def _has_other_names(path: Path, state: State) -> bool:
    """Returns whether it is still the same file, and has hard links. A change then shows under each of its names."""
    found = nofollow.status(path)
    return found is not None and found.st_nlink > 1 and found.st_ino == states.inode(state)


def _current(change: Change) -> State | None:
    """Returns the path's state now. The file is read only if its size and its stamp do not decide."""
    status = nofollow.status(change.path)
    outline = states.outline(status) if status else None
    if outline is None or outline.is_folder:
        return outline
    if change.after and same(outline, change.after):
        return change.after
    if outline.size not in (one.size for one in (change.before, change.after) if one):
        return outline
    try:
        return states.read(change.path)
    except PermissionError:
        return outline


def _differs(change: Change) -> bool:
    """Returns whether a path is neither as the turn left it, nor as it was before."""
    try:
        current = _current(change)
    except OSError:
        current = UNKNOWN
    return not (same(current, change.after) or same(current, change.before) or (current and current.is_folder))


def _set_mode(folder: Path, mode: int) -> None:
    try:
        with nofollow.folder(folder, listing=True) as opened:
            os.fchmod(opened, stat.S_IMODE(mode))
    except PermissionError:  # it may not be listed, so it cannot be opened for this
        with nofollow.folder(folder.parent) as parent:
            try:
                os.chmod(folder.name, stat.S_IMODE(mode), dir_fd=parent, follow_symlinks=False)
            except (NotImplementedError, ValueError):  # an old C library cannot do so without following a link
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES)) from None
