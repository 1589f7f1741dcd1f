"""Reads a folder or an archive into memory. What is shown for approval is then exactly what gets installed."""

import bz2
import gzip
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath

from turnkeeper.agents import nofollow
from turnkeeper.agents.builtin.skills.reading import FILE
from turnkeeper.core.text import one_line

FILES = 5000
BYTES = 50 * 2**20
TAR_BYTES = BYTES + 3 * 1024 * FILES  # with the headers and the padding

_CLUTTER = {".git", "__MACOSX", "__pycache__", ".DS_Store"}
_OPENERS: dict[bytes, Callable[[BytesIO], gzip.GzipFile | bz2.BZ2File | lzma.LZMAFile]] = {
    b"\x1f\x8b": lambda packed: gzip.GzipFile(fileobj=packed),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}
_TOO_LARGE = f"it holds more than {FILES:,} files or {BYTES >> 20} MB; name the skill's own folder"


@dataclass(frozen=True)
class File:
    data: bytes = field(repr=False)  # `asyncio.run` can take the repr of its result, at eight times the size
    executable: bool


@dataclass
class Bundle:
    """Files by their paths, which all begin with one folder's name."""

    name: str
    files: dict[PurePosixPath, File] = field(default_factory=dict)
    left_out: list[PurePosixPath] = field(default_factory=list)  # links and devices
    _entries: int = 0
    _bytes: int = 0

    def add(self, name: str, mode: int, size: int, read: Callable[[], bytes]) -> None:
        """Takes one entry. It is read only once its path and its size have been checked."""
        given = PurePosixPath(name.replace("\\", "/"))  # as Windows writes it in a zip file
        if given.is_absolute() or ".." in given.parts or not name.isprintable():
            raise ValueError(f"it has a path that is not allowed, {one_line(ascii(name))}")
        self._entries, self._bytes = self._entries + 1, self._bytes + size
        if self._entries > FILES or self._bytes > BYTES:
            raise ValueError(_TOO_LARGE)
        if _CLUTTER.intersection(given.parts) or given.name.startswith("._"):
            return
        if not stat.S_ISREG(mode):
            self.left_out.append(self.name / given)
            return
        data = read()
        # Registries and zip files lose the permission to run a script.
        self.files[self.name / given] = File(data, bool(mode & stat.S_IXUSR) or data.startswith(b"#!"))


def from_path(real: Path, is_reachable: Callable[[Path], bool] = lambda _: True) -> Bundle:
    """Reads a folder, an archive or a lone SKILL.md. Raises `OSError` or `ValueError`."""
    if not real.is_dir():
        return from_bytes(nofollow.read(real, BYTES), real.parent.name if real.name == FILE else real.name)
    bundle = Bundle(real.name or "skill")
    waiting = [real]
    while waiting:
        for path in filter(is_reachable, sorted(waiting.pop().iterdir())):
            found = os.lstat(path)
            if not stat.S_ISDIR(found.st_mode):
                name = str(path.relative_to(real))
                bundle.add(name, found.st_mode, found.st_size, partial(nofollow.read, path, found.st_size))
            elif path.name not in _CLUTTER:
                waiting.append(path)
    return bundle


def from_bytes(data: bytes, file_name: str) -> Bundle:
    """Reads a zip file, a tar file or a lone SKILL.md. Raises `ValueError`."""
    bundle = Bundle(file_name.partition(".")[0] or "skill")
    try:
        opener = next((opener for magic, opener in _OPENERS.items() if data.startswith(magic)), None)
        if data.startswith(b"PK"):
            _add_zip(bundle, data)
        elif opener:
            # It is unpacked first, since tarfile would read a header of any length.
            _add_tar(bundle, opener(BytesIO(data)).read(TAR_BYTES + 1))
        elif data[257:262] == b"ustar":
            _add_tar(bundle, data)
        else:
            bundle.add(FILE, stat.S_IFREG, len(data), lambda: data)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise ValueError(f"the archive cannot be read: {one_line(str(error))}") from None
    return bundle


def _add_zip(bundle: Bundle, data: bytes) -> None:
    def read(entry: zipfile.ZipInfo) -> bytes:
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others cannot be read in part
            raise ValueError("the zip file has an unusual compression")
        with archive.open(entry) as opened:
            return opened.read(entry.file_size)

    with zipfile.ZipFile(BytesIO(data)) as archive:
        for entry in archive.infolist():
            mode = entry.external_attr >> 16
            if not entry.filename.endswith(("/", "\\")):
                mode |= 0 if stat.S_IFMT(mode) else stat.S_IFREG
                bundle.add(entry.filename, mode, entry.file_size, partial(read, entry))


def _add_tar(bundle: Bundle, data: bytes) -> None:
    def read(entry: tarfile.TarInfo) -> bytes:
        opened = archive.extractfile(entry)
        return opened.read() if opened else b""

    if len(data) > TAR_BYTES:
        raise ValueError(_TOO_LARGE)
    with tarfile.open(fileobj=BytesIO(data), mode="r:") as archive:
        for entry in archive:
            if not entry.isdir():
                mode = (stat.S_IFREG if entry.isreg() else stat.S_IFLNK) | (entry.mode & 0o777)
                bundle.add(entry.name, mode, max(entry.size, 0), partial(read, entry))
