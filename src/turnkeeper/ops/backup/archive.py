"""Writes and reads a backup's file: a gzipped tar that begins with a manifest. Its checksum covers every byte."""

import gzip
import json
import os
import shutil
import stat
import tarfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO

from turnkeeper.agents.builtin.browser.profiles import PROFILES
from turnkeeper.config.home import AGENTS, STORE
from turnkeeper.core.errors import SetupError
from turnkeeper.store.db.schema import REVISIONS

MANIFEST = "turnkeeper-backup.json"
LAYOUT = 1
OF_HOME = (".env", "config.toml", "mcp.json", "SOUL.md", "skills", AGENTS, PROFILES)
WORKSPACE = "workspace"
ELSEWHERE = "workspaces"  # holds those of the named agents' workspaces that lie outside the home folder

_CHUNK = 2**20


class Writer:
    def __init__(self, tar: tarfile.TarFile, scratch: Path, leaves_out: Callable[[Path], bool]) -> None:
        self._tar = tar
        self._scratch = scratch
        self._leaves_out = leaves_out
        self.files = 0
        self.unread: list[str] = []  # each a path, and why it could not be read

    def add_finished(self, name: str, stream: IO[bytes], mode: int = 0o600, changed: float | None = None) -> None:
        """Adds a file whose content no longer changes."""
        member = _member(name, tarfile.REGTYPE, mode, changed)
        member.size = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        self._put(member, stream)

    def add_folder(self, name: str) -> None:
        self._put(_member(name, tarfile.DIRTYPE, 0o700, None))

    def add(self, name: str, path: Path, parent: int | None = None) -> None:
        """Adds whatever is there, while an agent may be changing it. Below `path`, no link is followed."""
        if self._leaves_out(path):
            return
        where = str(path) if parent is None else path.name
        try:
            found = os.lstat(where, dir_fd=parent)
            if stat.S_ISLNK(found.st_mode):
                link_target = os.readlink(where, dir_fd=parent)
            elif stat.S_ISDIR(found.st_mode) or stat.S_ISREG(found.st_mode):
                opened = os.open(where, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
            else:
                return  # a socket, a pipe or a device has no content
        except FileNotFoundError:
            return
        except OSError as error:
            self.unread.append(f"{path}: {error.strerror}")
            return
        # The writing is outside that block, since an error in it must fail the backup.
        if stat.S_ISLNK(found.st_mode):
            link = _member(name, tarfile.SYMTYPE, 0o777, found.st_mtime)
            link.linkname = link_target
            self._put(link)
            return
        try:
            self._add_opened(name, path, opened)
        finally:
            os.close(opened)

    def _add_opened(self, name: str, path: Path, opened: int) -> None:
        found = os.fstat(opened)
        if stat.S_ISDIR(found.st_mode):
            self._put(_member(name, tarfile.DIRTYPE, found.st_mode, found.st_mtime))
            for child in sorted(os.listdir(opened)):
                self.add(f"{name}/{child}", path / child, opened)
        elif stat.S_ISREG(found.st_mode):
            # A tar states a file's size first, and this one may shrink meanwhile.
            with SpooledTemporaryFile(_CHUNK, dir=str(self._scratch)) as copy:
                while chunk := os.read(opened, min(_CHUNK, found.st_size - copy.tell())):
                    copy.write(chunk)
                self.add_finished(name, copy, found.st_mode, found.st_mtime)
            self.files += 1

    def _put(self, member: tarfile.TarInfo, content: IO[bytes] | None = None) -> None:
        self._tar.addfile(member, content)
        _forget_members(self._tar)


@contextmanager
def writing(path: Path, revision: str, leaves_out: Callable[[Path], bool]) -> Iterator[Writer]:
    path.touch(mode=0o600, exist_ok=False)
    with path.open("wb") as file:
        with gzip.GzipFile("", "wb", 3, file) as packed, tarfile.open(fileobj=packed, mode="w") as tar:
            writer = Writer(tar, path.parent, leaves_out)
            writer.add_finished(MANIFEST, BytesIO(json.dumps({"layout": LAYOUT, "revision": revision}).encode()))
            yield writer
        file.flush()
        os.fsync(file.fileno())


def is_backup(path: Path) -> bool:
    if path.is_file():
        with suppress(OSError, EOFError, zlib.error, tarfile.TarError), tarfile.open(path, "r:gz") as tar:
            return (first := tar.next()) is not None and first.name == MANIFEST
    return False


def unpack(path: Path, folder: Path) -> None:
    """Unpacks a backup into a new folder, which is of use only if this returns."""
    foreign = SetupError(f"{path} is not a Turnkeeper backup. Give a file that `turnkeeper backup` wrote.")
    has_manifest = False
    try:
        with gzip.open(path) as packed, tarfile.open(fileobj=packed, mode="r|") as tar:
            if (first := tar.next()) is None or first.name != MANIFEST or not first.isfile():
                raise foreign
            has_manifest = True
            _check_manifest(path, _content(tar, first).read(_CHUNK))
            while member := tar.next():
                _extract(tar, member, folder.resolve())
                _forget_members(tar)
            while packed.read(_CHUNK):  # the checksum is at the very end
                pass
    except EOFError:
        raise SetupError(f"{path} is cut short. Copy it again, or use another backup.") from None
    except (gzip.BadGzipFile, zlib.error, tarfile.TarError, ValueError, OverflowError, FileExistsError) as error:
        if not has_manifest and not isinstance(error, zlib.error):
            raise foreign from None
        raise SetupError(f"{path} is damaged: {error}. Copy it again, or use another backup.") from None


def _check_manifest(path: Path, text: bytes) -> None:
    match json.loads(text):
        case {"layout": int(layout)} if layout > LAYOUT:
            raise SetupError(f"{path} is from a newer Turnkeeper. Upgrade Turnkeeper.")
        case {"layout": int(), "revision": str(revision)}:
            if revision not in REVISIONS:
                raise SetupError(f"{path} is from a newer Turnkeeper (format {revision}). Upgrade Turnkeeper.")
        case _:
            raise ValueError("its manifest is incomplete")


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    """Writes one member into the folder, or raises `ValueError` if it does not belong in a backup.

    It does not use tarfile's filters. They refuse a link to /usr/bin/python, which is harmless if nothing follows it.
    """
    parts = PurePosixPath(member.name).parts
    path = folder / member.name
    if not parts or parts[0] not in (STORE, WORKSPACE, ELSEWHERE, *OF_HOME) or ".." in parts:
        raise ValueError(f"{member.name!r} has no place in a backup")
    if Path(os.path.realpath(path.parent)) != path.parent or not path.parent.is_dir():
        raise ValueError(f"{member.name!r} is not in a folder of the backup")
    is_folder = parts[0] in (WORKSPACE, ELSEWHERE, AGENTS, "skills")
    is_top = len(parts) == 1 or (len(parts) == 2 and parts[0] == ELSEWHERE)
    if is_top and not (member.isdir() if is_folder else member.isfile()):
        raise ValueError(f"{member.name!r} is of the wrong kind")
    if member.isdir():
        path.mkdir()
        path.chmod(member.mode & 0o777 | 0o700)
    elif member.issym():
        path.symlink_to(member.linkname)
    else:
        with path.open("xb") as file:
            shutil.copyfileobj(_content(tar, member), file, _CHUNK)
        path.chmod(0o600 if len(parts) == 1 else member.mode & 0o777)
        os.utime(path, (member.mtime, member.mtime))


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    if not member.isfile() or (content := tar.extractfile(member)) is None:
        raise ValueError(f"{member.name!r} is of the wrong kind")
    return content


def _member(name: str, kind: bytes, mode: int, changed: float | None) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.type = kind
    member.mode = mode & 0o777
    member.mtime = int(time.time() if changed is None else changed)
    return member


def _forget_members(tar: tarfile.TarFile) -> None:
    """Empties the tar's list of members, which would keep every header in memory."""
    vars(tar)["members"].clear()
