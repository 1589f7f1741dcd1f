"""Opens files by their real paths, without following any link on the way.

A command can swap a folder for a link after a path was checked. Each part of the path is therefore opened from the
descriptor of the part before it, and a link in any place is an error.
"""

import errno
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

LISTING = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# Where the system can, a folder on the way is opened without the right to list it.
_PASSING = getattr(os, "O_PATH", getattr(os, "O_SEARCH", os.O_RDONLY)) | os.O_DIRECTORY | os.O_NOFOLLOW


@contextmanager
def folder(path: Path, *, make: bool = False, listing: bool = False) -> Iterator[int]:
    """Yields a folder's descriptor. With `make`, the folders that are missing are created."""
    opened = os.open(path.anchor, _PASSING)
    try:
        for name in path.parts[1:]:
            parent, opened = opened, _enter(opened, name, make)
            os.close(parent)
        if listing:
            parent, opened = opened, os.open(".", LISTING, dir_fd=opened)
            os.close(parent)
        yield opened
    finally:
        os.close(opened)


def _enter(parent: int, name: str, make: bool) -> int:
    try:
        return os.open(name, _PASSING, dir_fd=parent)
    except FileNotFoundError:
        if not make:
            raise
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=parent)
    return os.open(name, _PASSING, dir_fd=parent)


def status(path: Path) -> os.stat_result | None:
    """Returns the status of what is at the path, which may be a link, or None if nothing is there."""
    try:
        with folder(path.parent) as parent:
            return os.lstat(path.name or ".", dir_fd=parent)
    except (FileNotFoundError, NotADirectoryError):
        return None


def open_file(name: str, parent: int) -> BinaryIO:
    """Opens a regular file in an open folder for reading."""
    opened = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)  # a pipe would block
    mode = os.fstat(opened).st_mode
    if stat.S_ISREG(mode):
        return os.fdopen(opened, "rb")
    os.close(opened)
    if stat.S_ISDIR(mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    raise PermissionError(f"{name} is not a regular file")


def read(path: Path, limit: int) -> bytes:
    """Returns a file's bytes. Raises `OSError`, also if there are more than `limit`."""
    with folder(path.parent) as parent, open_file(path.name, parent) as file:
        size = os.fstat(file.fileno()).st_size
        if size > limit:
            shown = f"{limit >> 20} MB" if limit >= 2**20 else f"{limit // 1000} kB"
            raise OSError(errno.EFBIG, f"{path.name} is larger than {shown}")
        return file.read(size)


def write(path: Path, pieces: Iterable[bytes], mode: int | None = None, *, sync: bool = True) -> None:
    """Replaces a file atomically, so that a crash or a full disk leaves the old one whole.

    Missing folders are made. Unless a mode is given, the file keeps the one that it has.
    """
    draft = f".writing-{secrets.token_hex(8)}"
    with folder(path.parent, make=True) as parent:
        if mode is None:
            mode = 0o644
            with suppress(FileNotFoundError):
                if stat.S_ISREG(old := os.lstat(path.name, dir_fd=parent).st_mode):
                    mode = stat.S_IMODE(old)
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent), "wb") as file:
                file.writelines(pieces)
                file.flush()
                os.fchmod(file.fileno(), mode)
                if sync:
                    os.fsync(file.fileno())
            os.replace(draft, path.name, src_dir_fd=parent, dst_dir_fd=parent)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=parent)


def overwrite(path: Path, pieces: Iterable[bytes], mode: int) -> None:
    """Writes into the file that is there, so that its other hard links get the content too. It is not atomic."""
    with folder(path.parent) as parent:
        opened = os.open(path.name, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
    with os.fdopen(opened, "wb") as file:
        file.writelines(pieces)
        file.truncate()
        os.fchmod(file.fileno(), mode)
        os.fsync(file.fileno())
