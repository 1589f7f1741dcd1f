"""Gives a file that has a hard link outside the writable folders a copy of its own, before a command can change it.

A sandbox judges a write by the path, so it would let the command change the file under all of its names.
"""

import fcntl
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from . import paths
from .plan import SandboxPlan, is_within

# In one folder. More may be a library of films or of backups, and no command runs there without being asked about.
MOST_BYTES = 2000 * 2**20
SPARE_BYTES = 100 * 2**20  # of the disk, which the copies leave free
_BATCH = 5000  # copies that one sync covers


class _Shared(NamedTuple):
    status: os.stat_result
    names: list[str]  # those in the writable folders

    @property
    def draft(self) -> str:
        """The copy's name beside the file. It is the same at each try, so what a crash has left is replaced."""
        return f".copy-of-inode-{self.status.st_ino}"


def separate(plan: SandboxPlan, files: Iterable[str]) -> bool:
    """Returns whether any of the files was linked to the outside. Raises `OSError` if one cannot be copied."""
    shared = list(_shared(files))
    if not shared:
        return False
    with open(f"{plan.state}/links.lock", "w") as lock:
        for folder in plan.writable:
            here = [one for one in shared if is_within(one.names[0], [folder])]
            if here and sum(one.status.st_size for one in here) <= MOST_BYTES:
                fcntl.flock(lock, fcntl.LOCK_EX)  # after which another warden may have done the work
                _separate_in(folder, list(_shared(name for one in here for name in one.names)))
    return True


def _shared(files: Iterable[str]) -> Iterator[_Shared]:
    """Yields each file that has more names than are listed, and that this user could change."""
    linked: dict[tuple[int, int], _Shared] = {}
    for path in dict.fromkeys(files):
        try:
            status = os.lstat(path)
        except OSError:
            continue
        if status.st_nlink > 1 and stat.S_ISREG(status.st_mode):
            linked.setdefault((status.st_dev, status.st_ino), _Shared(status, [])).names.append(path)
    for one in linked.values():
        if len(one.names) < one.status.st_nlink and (
            one.status.st_uid == os.geteuid() or os.access(one.names[0], os.W_OK)
        ):
            yield one


def _separate_in(folder: str, shared: list[_Shared]) -> None:
    try:
        if shared and sum(one.status.st_size for one in shared) > shutil.disk_usage(folder).free - SPARE_BYTES:
            raise OSError("the disk is too full")
        for at in range(0, len(shared), _BATCH):
            _replace_by_copies(shared[at : at + _BATCH])
    except OSError as error:
        raise OSError(
            f"files in {folder} have hard links elsewhere, and could not be given copies of their own: {error}"
        ) from error


def _replace_by_copies(batch: list[_Shared]) -> None:
    waiting = batch[::-1]
    try:
        for one in batch:
            _copy(one)
        os.sync()  # so that a power cut leaves no empty file in the place of a whole one
        while waiting:
            _put_in_place(waiting[-1])
            waiting.pop()
    finally:
        for one in waiting:
            with suppress(OSError), paths.parent_of(one.names[0]) as (folder, _):
                os.unlink(one.draft, dir_fd=folder)


def _copy(one: _Shared) -> None:
    with paths.parent_of(one.names[0]) as (folder, name):
        with suppress(FileNotFoundError):
            os.unlink(one.draft, dir_fd=folder)
        with (
            open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as source,
            open(os.open(one.draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as copy,
        ):
            shutil.copyfileobj(source, copy)
            copy.flush()
            with suppress(PermissionError):
                os.fchown(copy.fileno(), one.status.st_uid, one.status.st_gid)
            os.fchmod(copy.fileno(), stat.S_IMODE(one.status.st_mode))
            os.utime(copy.fileno(), ns=(one.status.st_atime_ns, one.status.st_mtime_ns))  # builds go by these


def _put_in_place(one: _Shared) -> None:
    """Gives the copy each of the file's names, so that those stay links to each other."""
    first, *others = one.names
    with paths.parent_of(first) as (source, first_name):
        for path in others:
            with paths.parent_of(path) as (folder, name):
                _require_unchanged(one, folder, name)
                link = f"{one.draft}-link"
                with suppress(FileNotFoundError):
                    os.unlink(link, dir_fd=folder)
                os.link(one.draft, link, src_dir_fd=source, dst_dir_fd=folder, follow_symlinks=False)
                os.rename(link, name, src_dir_fd=folder, dst_dir_fd=folder)
        _require_unchanged(one, source, first_name)
        os.rename(one.draft, first_name, src_dir_fd=source, dst_dir_fd=source)


def _require_unchanged(one: _Shared, folder: int, name: str) -> None:
    now, old = os.lstat(name, dir_fd=folder), one.status
    if (now.st_ino, now.st_size, now.st_mtime_ns) != (old.st_ino, old.st_size, old.st_mtime_ns):
        raise OSError(f"{name} changed meanwhile")
