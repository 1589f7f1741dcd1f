"""Compares a folder on the disk with what was last seen there, without reading any file."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from turnkeeper.agents import nofollow
from turnkeeper.agents.builtin.undo.database import Database
from turnkeeper.agents.builtin.undo.states import State, outline
from turnkeeper.agents.workspace import OUTPUT

DEPTH = 100


class NoCopy(Exception):
    """No copy can be kept. Its text says why."""


@dataclass(frozen=True)
class Bound:
    """The most that is copied of one folder."""

    files: int
    megabytes: int


class Found(NamedTuple):
    """A path that may have changed."""

    path: str
    seen: State | None  # as it was last seen
    outline: State | None  # as it is now, without its content


class Survey:
    """Finds the paths under a root that may have changed.

    Before a tool runs, a survey is `strict`, and raises `NoCopy` for whatever it cannot cover. Afterwards it has to
    find what became of every known path, so it only passes over the new ones that are too many.
    """

    def __init__(self, database: Database, bound: Bound, hidden: Collection[str], base: str, *, strict: bool) -> None:
        self._database = database
        self._bound = bound
        self._hidden = hidden
        self._base = base
        self._strict = strict
        self._files = self._bytes = 0
        self._root = ""
        self._visited: set[str] = set()
        self._passed: list[str] = []  # folders about which nothing was learnt
        self.found: list[Found] = []

    def run(self, root: str) -> None:
        self._root = root
        status = nofollow.status(Path(root))
        state = outline(status) if status else None
        self._compare(root, self._database.seen(root), state)
        if state and state.is_folder:
            with nofollow.folder(Path(root).parent) as parent:
                self._enter(root, parent, 0)
        passed = tuple(f"{folder}/" for folder in self._passed)
        for folder in self._database.folders_within(root):
            if folder not in self._visited and not f"{folder}/".startswith(passed):
                self._note_gone(folder, self._database.seen_in(folder))

    def _enter(self, folder: str, parent: int, depth: int) -> None:
        name = folder.rpartition("/")[2] or "."
        if depth > DEPTH:
            self._refuse(f"{self._root} has folders more than {DEPTH} deep")
            return
        try:
            opened = os.open(name, nofollow.LISTING, dir_fd=parent)
            try:
                for child in self._list(folder, opened):
                    self._enter(child, opened, depth + 1)
            finally:
                os.close(opened)
        except (FileNotFoundError, NotADirectoryError):
            pass  # it has just gone
        except PermissionError:
            if os.lstat(name, dir_fd=parent).st_uid == os.geteuid():  # so a command could open it up
                self._refuse(f"{folder} cannot be read")
            else:
                self._passed.append(folder)

    def _list(self, folder: str, opened: int) -> list[str]:
        """Compares a folder's entries, and returns its subfolders."""
        known = self._database.seen_in(folder)
        folders = []
        with os.scandir(opened) as entries:
            for entry in entries:
                path = _join(folder, entry.name)
                old = known.pop(entry.name, None)
                if path in self._hidden or (entry.name == OUTPUT and self._is_own_folder(folder)):
                    self._passed.append(path)
                elif self._has_room(old):
                    try:
                        new = outline(entry.stat(follow_symlinks=False))
                    except FileNotFoundError:
                        new = None
                    self._compare(path, old, new)
                    if new and new.is_folder:
                        folders.append(path)
        self._visited.add(folder)
        self._note_gone(folder, known)
        return folders

    def _note_gone(self, folder: str, entries: dict[str, State]) -> None:
        self.found += (Found(_join(folder, name), seen, None) for name, seen in entries.items())

    def _is_own_folder(self, folder: str) -> bool:
        return folder == self._base or folder.rpartition("/")[0] == f"{self._base}/guests"

    def _has_room(self, old: State | None) -> bool:
        if old and not self._strict:
            return True
        self._files += 1
        if self._files > self._bound.files:
            self._refuse(f"{self._root} has more than {self._bound.files:,} files")
        return self._files <= self._bound.files

    def _compare(self, path: str, old: State | None, new: State | None) -> None:
        self._bytes += new.size if new else 0
        if self._bytes > self._bound.megabytes << 20:
            self._refuse(f"{self._root} is larger than {self._bound.megabytes:,} MB")
        unchanged = old and new and old.mode == new.mode and old.stamp == new.stamp and old.content is not None
        if not unchanged and (old or new):
            self.found.append(Found(path, old, new))

    def _refuse(self, reason: str) -> None:
        if self._strict:
            raise NoCopy(reason)


def _join(folder: str, name: str) -> str:
    return f"{folder.rstrip('/')}/{name}"
