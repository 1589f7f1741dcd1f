"""Finds the guarded files in the writable folders: those that instruct the agent later, or that git runs or obeys."""

import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from . import paths
from .plan import SandboxPlan, is_within

# A file beyond these sizes is still locked and compared, but cannot be restored.
FILE_BYTES = 8 * 2**20
ALL_BYTES = 64 * 2**20

_GIT_FOLDER = {"head", "objects", "refs"}  # git takes any folder with these for a repository, whatever its name
_NAMED_IN_CONFIG = re.compile(r'^\s*(?:\[[^\]\n]*\]\s*)?(hookspath|path)\s*=\s*"?([^"\n#;]*[^"\s#;])', re.I | re.M)


class Saved(NamedTuple):
    """Holds a guarded file as it was found."""

    mode: int
    content: str | None  # its bytes as Latin-1, or a link's target
    inode: int
    changed_ns: int
    names: int  # how many hard links it has

    @property
    def stamp(self) -> tuple[int, int]:
        """A pair that stays the same until the file is changed. Moving the folder that holds it is no change."""
        return self.inode, self.changed_ns

    def is_like(self, other: "Saved") -> bool:
        if self.content is None or other.content is None:
            return self.stamp == other.stamp
        return (self.mode, self.content) == (other.mode, other.content)


class Survey:
    """Walks the writable folders once."""

    def __init__(self, plan: SandboxPlan, *, after: bool = False) -> None:
        self._plan = plan
        self._folders = plan.writable
        self._after = after  # the command has run already
        self._skipped = {*plan.hidden, *plan.fixed}
        self._endings = tuple(f"/{name.casefold()}" for name in plan.guarded)  # some file systems ignore case
        # A link with the name of one of these folders would have their guarded entries looked for elsewhere.
        self._holders = {".git", *(name.partition("/")[0] for name in plan.guarded if "/" in name)}
        self._room = ALL_BYTES
        self.files: dict[str, Saved] = {}
        self.places: set[str] = set()  # the guarded files and folders, whether or not they exist
        self.repositories: list[str] = []
        self.endpoints: list[str] = []  # sockets and named pipes
        self.ordinary: list[str] = []  # the files that are not guarded
        for folder in plan.writable:
            self._walk(folder)

    def guard(self, places: Iterable[str]) -> None:
        """Guards each file, or everything in each folder."""
        for place in places:
            if place not in self.places and is_within(place, self._folders) and place not in self._folders:
                self.places.add(place)
                self._save(place)

    def _walk(self, top: str) -> None:
        waiting = [top]
        while waiting:
            entries = self._entries(folder := waiting.pop())
            for entry in entries:
                if entry.path in self._skipped:
                    continue
                if entry.path.casefold().endswith(self._endings):
                    self.guard([entry.path])
                elif entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                elif self._stands_for_a_holder(entry):
                    self.guard([entry.path])
                elif entry.is_file(follow_symlinks=False):
                    self.ordinary.append(entry.path)
                elif not entry.is_symlink():
                    self.endpoints.append(entry.path)
            names = {entry.name.casefold() for entry in entries}
            if names >= _GIT_FOLDER or names >= {"head", "commondir"} or folder.casefold().endswith("/.git"):
                self.repositories.append(folder)
                self.guard(f"{folder}/{name}" for name in self._plan.guarded_in_git)

    def _stands_for_a_holder(self, entry: os.DirEntry[str]) -> bool:
        """Returns whether it is a link with a holder's name, or a `.git` file, which names the real folder."""
        name = entry.name.casefold()
        return name == ".git" or (name in self._holders and entry.is_symlink())

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        if self._after and not os.access(folder, os.R_OK | os.X_OK):
            paths.open_up(folder)
        try:
            with os.scandir(folder) as entries:
                return list(entries)
        except OSError:
            return []

    def _save(self, place: str) -> None:
        waiting = [place]
        while waiting:
            path = waiting.pop()
            with suppress(OSError):
                if (saved := read(path, min(self._room, FILE_BYTES))) is None:
                    inert = (".sample", self._plan.aside)
                    waiting += (entry.path for entry in self._entries(path) if not entry.name.endswith(inert))
                    continue
                self.files[path] = saved
                self._room -= len(saved.content or "")
                # What a command has left behind must not choose which other files are put aside.
                # Nor is the whole of a holder's target guarded: most of it must stay writable.
                if not self._after and os.path.basename(path).casefold() not in self._holders:
                    self.guard(map(os.path.realpath, named_by(path, saved)))


def read(path: str, most_bytes: int = FILE_BYTES) -> Saved | None:
    """Returns the file or the link as it is now, or None for a folder."""
    with paths.parent_of(path) as (folder, name):
        found = os.stat(name, dir_fd=folder, follow_symlinks=False)
        content = None
        if stat.S_ISDIR(found.st_mode):
            return None
        if stat.S_ISLNK(found.st_mode):
            content = os.readlink(name, dir_fd=folder)
        elif stat.S_ISREG(found.st_mode) and found.st_size <= most_bytes:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with suppress(PermissionError), open(os.open(name, flags, dir_fd=folder), "rb") as file:
                content = (file.read(found.st_size + 1) or b"").decode("latin-1")
    return Saved(found.st_mode, content, found.st_ino, found.st_ctime_ns, found.st_nlink)


def named_by(path: str, saved: Saved) -> Iterable[str]:
    """Yields what a guarded file stands for: a link's target, or the hooks and the files that a config names."""
    folder, name = os.path.split(path)
    if stat.S_ISLNK(saved.mode):
        yield path
    elif "config" in name and saved.content:
        for key, value in _NAMED_IN_CONFIG.findall(os.fsdecode(saved.content.encode("latin-1"))):
            start = folder if key.lower() == "path" else folder.removesuffix("/.git")
            yield os.path.join(start, os.path.expanduser(value))
