"""Keeps what confined commands save under `~`, from one command to the next.

The lasting files are an ordinary folder of the workspace, so /undo, backups and `forget` cover them. A command works
on a copy of it, in which caches and the links to toolchains can stand too. Its changes are copied back when it ends.
"""

import fcntl
import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from . import paths, records
from .plan import SandboxPlan, is_within

FILES = 2000  # with the folders
BYTES = 50 * 2**20
NAMED = 3  # of the files that are not kept

Listing = dict[str, os.stat_result]  # by the path within a home folder

# Programs write here by themselves, and nobody misses it.
_CACHES = re.compile(
    r"\.(cache|npm|cargo|rustup|m2|gradle|java|dotnet|nuget|bun|deno|yarn|nv|pki|dbus|fontconfig|matplotlib|wget-hsts)"
    r"|\.lesshst|\.\w+_history|go|Library/Caches|\.config/(go|matplotlib|libreoffice|configstore)"
    r"|\.local/(share|state)/(uv|pnpm|virtualenv|mise|lesshst)"
)
# Git, Python and zsh run what these hold or name. A command could plant code there for one that is always allowed.
_RUN_AT_START = re.compile(r"\.gitconfig|\.config/git|\.local/lib|Library/Python|\.zshenv", re.IGNORECASE)
_MADE_FOR_CACHES = (".config", ".local", ".local/share", ".local/state", "Library")


class Home:
    """One command's home folder. Making it copies the lasting files in."""

    def __init__(self, plan: SandboxPlan, scratch: str) -> None:
        self._plan = plan
        self._own, self._lasting = f"{os.path.realpath(scratch)}/home", plan.lasting_home
        self._fault = ""  # why the command did not get the lasting files
        self._originals: Listing = {}
        if self._lasting:
            try:
                with records.lock(plan.state, fcntl.LOCK_SH):
                    self._load()
            except OSError as error:
                self._fault = f"It did not get all the files of {self._lasting} in its home folder: {_cause(error)}."
        self._given = dict(self._entries(self._own))

    def _load(self) -> None:
        self._originals = self._listing(self._lasting)
        for name, status in self._originals.items():
            if _can_last(name, status):
                _copy(f"{self._lasting}/{name}", f"{self._own}/{name}", status)

    def save(self) -> tuple[tuple[str, ...], str]:
        """Copies back what the command has changed. Returns a few of the files that could not be kept, and why."""
        if why := self._obstacle():
            found = islice(self._entries(self._own), FILES + len(self._given))
            files = [name for name, status in found if self._is_changed(name, status) and not _is_folder(status)]
            return (tuple(files[:NAMED]), why) if files or self._fault else ((), "")
        try:
            now = self._listing(self._own)
        except OSError as error:
            return (), f"Not kept: what it changed in its home folder, since {_cause(error)}."
        changed = {name: status for name, status in now.items() if self._is_changed(name, status)}
        removed = [name for name in self._originals if name in self._given and self._is_removed(name, now)]
        if not (changed or removed):
            return (), ""
        with records.lock(self._plan.state, fcntl.LOCK_EX):
            for name in sorted(removed, reverse=True):  # a folder after what is in it
                with suppress(OSError):  # another command has put more into that folder
                    self._remove(name)
            faults = {name: why for name, status in changed.items() if (why := self._keep(name, status))}
        named = tuple(faults)[:NAMED]
        return named, " ".join(dict.fromkeys(faults[name] for name in named))

    def _obstacle(self) -> str:
        if not self._lasting:
            return "A confined command that gets a key or the network has a home folder that ends with it."
        if not is_within(self._lasting, self._plan.writable):
            return self._fault or f"This command could not write {self._lasting}."
        return self._fault

    def _is_changed(self, name: str, status: os.stat_result) -> bool:
        if _is_folder(status) and name in _MADE_FOR_CACHES:
            return False
        return _version(status) != _version(self._given.get(name))

    def _is_removed(self, name: str, now: Listing) -> bool:
        return name not in now or _is_folder(now[name]) != _is_folder(self._given[name])

    def _is_as_loaded(self, name: str) -> bool:
        """Returns whether nobody else has changed that lasting file while the command ran."""
        try:
            with paths.parent_of(f"{self._lasting}/{name}") as (folder, last):
                found = os.stat(last, dir_fd=folder, follow_symlinks=False)
        except FileNotFoundError:
            return True
        return _version(found) == _version(self._originals.get(name))

    def _remove(self, name: str) -> None:
        if self._is_as_loaded(name):
            with paths.parent_of(f"{self._lasting}/{name}") as (folder, last):
                (os.rmdir if _is_folder(self._given[name]) else os.unlink)(last, dir_fd=folder)

    def _keep(self, name: str, status: os.stat_result) -> str:
        """Copies one file or folder back. Returns why it is not in its place, or nothing."""
        if not _can_last(name, status):
            return "Links, and files that a program runs when it starts, are not kept in a home folder."
        source, target = f"{self._own}/{name}", f"{self._lasting}/{name}"
        try:
            if _is_folder(status) or self._is_as_loaded(name):
                _copy(source, target, status, sync=True)
                return ""
            ending = f".conflict-{os.urandom(2).hex()}"
            _copy(source, target + ending, status, sync=True)
        except OSError as error:
            return f"Saving it failed: {_cause(error)}."
        return f"Something else changed it meanwhile. This command's version is beside it, with the ending {ending}."

    def _listing(self, top: str) -> Listing:
        """Returns a home folder's entries. Raises `OSError` if there is too much."""
        found = dict(islice(self._entries(top), FILES + 1))
        if len(found) > FILES or sum(one.st_size for one in found.values() if not _is_folder(one)) > BYTES:
            raise OSError(f"it holds more than {FILES:,} files or {BYTES >> 20} MB")
        return found

    def _entries(self, top: str) -> Iterator[tuple[str, os.stat_result]]:
        """Yields all but the caches and what every command is given. A folder comes before what is in it."""
        given = {*self._plan.home_links, *self._plan.home_files}
        with suppress(FileNotFoundError, RecursionError), paths.parent_of(top) as (parent, last):
            if not _is_folder(os.stat(last, dir_fd=parent, follow_symlinks=False)):
                return
            for above, folders, files, opened in os.fwalk(last, dir_fd=parent):
                within = f"{above}/".removeprefix(f"{last}/")
                names = (name for name in folders + files if within + name not in given)
                wanted = {name for name in names if not _CACHES.fullmatch(within + name)}
                folders[:] = sorted(wanted.intersection(folders))
                for name in sorted(wanted):
                    with suppress(FileNotFoundError):
                        yield within + name, os.stat(name, dir_fd=opened, follow_symlinks=False)


def _is_folder(status: os.stat_result) -> bool:
    return stat.S_ISDIR(status.st_mode)


def _can_last(name: str, status: os.stat_result) -> bool:
    return (_is_folder(status) or stat.S_ISREG(status.st_mode)) and not _RUN_AT_START.match(name)


def _version(status: os.stat_result | None) -> tuple[int, ...] | None:
    """Returns something that changes whenever a file does. All folders have the same."""
    if status is None:
        return None
    return () if _is_folder(status) else (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _cause(error: OSError) -> str:
    return error.strerror or str(error)


def _copy(source: str, target: str, status: os.stat_result, *, sync: bool = False) -> None:
    """Makes a folder, or replaces a file whole. It follows no link, since a command may be swapping one in."""
    with paths.parent_of(target, create=True) as (folder, name):
        if _is_folder(status):
            with suppress(FileExistsError):
                os.mkdir(name, 0o700, dir_fd=folder)
            return
        draft = f".writing-{os.urandom(4).hex()}"
        try:
            with (
                paths.parent_of(source) as (above, last),
                open(os.open(last, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=above), "rb") as old,
                open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as new,
            ):
                if not os.path.samestat(status, os.fstat(old.fileno())):
                    raise OSError("a file was replaced while it was being copied")
                shutil.copyfileobj(old, new)
                new.flush()
                os.fchmod(new.fileno(), status.st_mode & 0o777 | stat.S_IRUSR)
                os.utime(new.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
                if sync:
                    os.fsync(new.fileno())
            os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)
