"""Opens a private copy of another gateway's SQLite file, so that the file is only read and its locks do not matter."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

TRIES = 20  # at a copy during which the file does not change


class Unreadable(Exception):
    """A database cannot be read. The message says why, and what to do."""


@contextmanager
def private_copy(path: Path) -> Iterator[sqlite3.Connection]:
    """Yields a connection to a copy, or raises `Unreadable`."""
    with TemporaryDirectory(prefix="turnkeeper-") as folder:
        copy = Path(folder) / path.name
        try:
            _copy(path, copy)
        except OSError as error:
            raise Unreadable(f"{path} cannot be copied to {folder}: {error.strerror or error}.") from None
        with closing(sqlite3.connect(copy)) as connection:
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield connection


def _copy(path: Path, copy: Path) -> None:
    """Copies the database as plain files, since even a read-only connection would write a -shm file beside it.

    A log that merely grows meanwhile does no harm: SQLite reads it up to its last whole commit.
    """
    for _ in range(TRIES):
        before = _version(path)
        shutil.copyfile(path, copy)
        for suffix in ("-wal", "-journal"):
            Path(f"{copy}{suffix}").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        if _version(path) == before:
            return
    raise Unreadable(f"{path} kept changing while it was read. Try when its gateway is quieter.")


def _version(path: Path) -> tuple[int, int, bytes]:
    """Returns something that changes when a checkpoint writes to the file, or when its log starts over."""
    stat = path.stat()
    header = b""
    with suppress(FileNotFoundError), Path(f"{path}-wal").open("rb") as log:
        header = log.read(32)
    return stat.st_mtime_ns, stat.st_size, header
