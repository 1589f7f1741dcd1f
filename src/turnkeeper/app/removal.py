"""Removes what was put in the workspace. An agent can make links there, so every step is by descriptor."""

import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

_COPY = re.compile(r"([0-9]{1,18})\.[0-9]+-.*|message-([0-9]{1,18})\.[0-9]+\.txt", re.DOTALL)


@dataclass(frozen=True)
class Copy:
    """An attachment of a message, or else the text that was too long for a turn."""

    folder: tuple[str, ...]
    name: str
    message_id: int
    turn_id: int


def received(workspace: Path) -> list[Copy]:
    """Returns the admins', every guest's and every group's."""
    owners = [(), *((kind, name) for kind in ("guests", "groups") for name in _names(workspace, (kind,)))]
    folders = [(*owner, "received") for owner in owners]
    named = ((folder, _COPY.fullmatch(name)) for folder in folders for name in _names(workspace, folder))
    return [Copy(folder, found[0], int(found[1] or 0), int(found[2] or 0)) for folder, found in named if found]


def remove_shown_pictures(workspace: Path, before: float = inf) -> None:
    """Removes the copies of what tools showed a model before then, which may be the pages of a received file."""
    for folder in [(".output",), *(("guests", guest, ".output") for guest in _names(workspace, ("guests",)))]:
        with suppress(FileNotFoundError, NotADirectoryError), _opened(workspace, folder) as opened:
            for entry in os.scandir(opened):
                if entry.name.startswith("picture-") and entry.stat(follow_symlinks=False).st_mtime < before:
                    remove(workspace, folder, entry.name)


def remove(workspace: Path, folder: tuple[str, ...], name: str) -> None:
    """A file, or a folder with all that it holds. Of a link, only the link."""
    with suppress(FileNotFoundError, NotADirectoryError), _opened(workspace, folder) as parent:
        if stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
            shutil.rmtree(name, dir_fd=parent)
        else:
            os.unlink(name, dir_fd=parent)


def _names(workspace: Path, folder: tuple[str, ...]) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError), _opened(workspace, folder) as opened:
        return os.listdir(opened)  # noqa: PTH208
    return []


@contextmanager
def _opened(workspace: Path, folder: tuple[str, ...]) -> Iterator[int]:
    with ExitStack() as stack:
        opened = None
        for name in (str(workspace.resolve()), *folder):
            if stat.S_ISLNK(os.lstat(name, dir_fd=opened).st_mode):
                raise NotADirectoryError(name)
            opened = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=opened)
            stack.callback(os.close, opened)
        assert opened is not None
        yield opened
