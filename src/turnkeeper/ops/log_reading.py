"""Carries out `turnkeeper logs`, which prints the end of the log that `serve` keeps, and follows it."""

import os
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from turnkeeper.config import home
from turnkeeper.config.settings import home as home_folder
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import printable

POLL_S = 0.3


def show(lines: int, *, follow: bool) -> None:
    path = home_folder() / home.LOG
    log, older = _Followed(path), _Followed(path.with_name(f"{path.name}.1"))
    try:
        last = deque((*older.new_lines(), *log.new_lines()), lines)
        _print(last)
        if lines and not last:
            print(f"Nothing has been logged in {path} yet.", file=sys.stderr, flush=True)
        with suppress(KeyboardInterrupt):
            while follow:
                time.sleep(POLL_S)
                _print(log.new_lines())
    finally:
        log.close()
        older.close()


def _print(lines: Iterable[bytes]) -> None:
    """A line may quote a provider or a person, so it must not drive the terminal."""
    for line in lines:
        print(printable(line.decode(errors="replace").expandtabs()), flush=True)


class _Followed:
    """A file that grows, and that may be replaced by a new one at any time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self._unfinished = b""

    def new_lines(self) -> Iterator[bytes]:
        """Yields the whole lines that have been written since the last call."""
        is_replaced = self._is_replaced()  # asked first, so that the old file's last lines are not missed
        yield from self._read()
        if is_replaced:
            self._reopen()
            yield from self._read()

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _is_replaced(self) -> bool:
        try:
            named = self._path.stat()
        except FileNotFoundError:
            return False
        except OSError:
            return True  # opening it will name the cause
        if self._file is None:
            return True
        return not os.path.samestat(named, os.fstat(self._file.fileno())) or named.st_size < self._file.tell()

    def _reopen(self) -> None:
        self.close()
        try:
            with suppress(FileNotFoundError):
                self._file = self._path.open("rb")
        except OSError as error:
            raise SetupError(f"Cannot read {self._path}: {error.strerror}.") from None

    def _read(self) -> list[bytes]:
        *lines, self._unfinished = (self._unfinished + (self._file.read() if self._file else b"")).split(b"\n")
        return lines
