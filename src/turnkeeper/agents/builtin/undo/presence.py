"""A locked file that shows a tool to be running. If the gateway dies, the file's time says until when it ran."""

import fcntl
import os
import secrets
from pathlib import Path

PATTERN = "running-*"


class Presence:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.name = PATTERN.replace("*", secrets.token_hex(8))
        self._file = (folder / self.name).open("xb")
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def renew(self) -> None:
        os.utime(self._file.fileno())

    def close(self) -> None:
        self._file.close()


def ended_at(file: Path) -> float | None:
    """Returns when a tool was last known to run, or None if it still does."""
    try:
        with file.open("rb") as opened:
            fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return os.fstat(opened.fileno()).st_mtime
    except BlockingIOError:
        return None
    except FileNotFoundError:
        return 0  # so long ago that no change counts as its own
