"""Keeps a copy of `serve`'s log in the home folder, which `turnkeeper logs` reads however `serve` was started."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler

from turnkeeper.app import logs
from turnkeeper.config import home
from turnkeeper.config.settings import Settings
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import Mask

FILE_BYTES = 2 * 2**20  # then it becomes the one older file that is kept


class _File(RotatingFileHandler):
    def __init__(self) -> None:
        super().__init__(home.prepare() / home.LOG, maxBytes=FILE_BYTES, backupCount=1, delay=True)

    def _open(self) -> TextIOWrapper:
        """Only its owner may read it, even where the home folder is shared."""
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        return os.fdopen(descriptor, "a", encoding="utf-8", errors="backslashreplace")


class _FileAndStandardError(_File):
    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        with suppress(OSError, ValueError):
            print(self.format(record), file=sys.stderr, flush=True)


class ServeLog:
    def __init__(self) -> None:
        self._file = _File() if _standard_error_is_the_file() else _FileAndStandardError()
        self._formatter = logs.Formatter(Mask(), as_json=False)

    def set_up(self, settings: Settings) -> None:
        logs.set_up(self._file, settings)
        self._formatter = logs.Formatter(settings.mask, as_json=settings.turnkeeper_log_format == "json")

    @contextmanager
    def noting_why_it_ends(self) -> Iterator[None]:
        """Writes the error that ends `serve` to the file. The command line prints it to standard error."""
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, SetupError) else repr(error)
            fields = {"msg": f"The gateway cannot run: {' '.join(cause.split())}", "levelname": "ERROR"}
            with suppress(OSError), closing(_File()) as file:
                file.setFormatter(self._formatter)
                file.handle(logging.makeLogRecord(fields))
            raise


def _standard_error_is_the_file() -> bool:
    """It is under launchd, where each line would otherwise be there twice."""
    try:
        return os.path.samestat(os.fstat(sys.stderr.fileno()), (home.prepare() / home.LOG).stat())
    except (OSError, ValueError):
        return False
