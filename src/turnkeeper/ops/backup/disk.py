"""Names the files that a backup, a restore or a move makes, and guards their work on the disk."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import printable

_OURS = re.compile(r"turnkeeper-(replaced-)?\d{8}-\d{6}(\.tar\.gz|-\w+)|\.turnkeeper-partial-\w+")


def is_ours(path: Path) -> bool:
    """Returns whether a backup or a restore made it. Each backup would otherwise hold all those before it."""
    return bool(_OURS.fullmatch(path.name))


def stamp() -> str:
    return time.strftime("%Y%m%d-%H%M%S")


def scratch(stack: ExitStack, parent: Path) -> Path:
    """Makes a folder in `parent`, which is removed when the stack closes."""
    return Path(stack.enter_context(TemporaryDirectory(prefix=".turnkeeper-partial-", dir=parent)))


def sync(folder: Path) -> None:
    """Writes the folder's entries to the disk, so that a power cut cannot undo a rename."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def reporting_errors(what: str) -> Iterator[None]:
    """Turns an `OSError` in its block into one line that begins with `what`."""
    try:
        yield
    except OSError as error:
        where = f" ({printable(str(error.filename))})" if error.filename else ""
        raise SetupError(f"{what}: {error.strerror or error}{where}.") from None
