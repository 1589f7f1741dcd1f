"""Removes what was put in the workspace. An agent can make links there, so every step is by descriptor."""

import os
import re
import shutil
import stat
from collections.abc import Container
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

from turnkeeper.agents import nofollow

_ATTACHMENT = re.compile(r"([0-9]{1,18})\.[0-9]+-.*", re.DOTALL)  # it begins with its message's id
_LONG_TEXT = re.compile(r"message-([0-9]{1,18})\.[0-9]+\.txt")  # it has its turn's id
_OUTPUT = re.compile(r"picture-.*|[0-9]+\.txt")

Folder = tuple[str, ...]  # the names that lead to it from the workspace


@dataclass(frozen=True)
class ReceivedFile:
    """A copy in the workspace of a message's attachment, or of a text that was too long for a turn."""

    folder: Folder
    name: str
    message_id: int | None = None  # set for an attachment
    turn_id: int | None = None  # set for a text


def received(workspace: Path) -> list[ReceivedFile]:
    """Returns the received files of the admins, of every guest and of every group."""
    folders: list[Folder] = [("received",)]
    for kind in ("guests", "groups"):
        folders += [(kind, owner, "received") for owner in _names(workspace, (kind,))]
    files = []
    for folder in folders:
        for name in _names(workspace, folder):
            if found := _ATTACHMENT.fullmatch(name):
                files.append(ReceivedFile(folder, name, message_id=int(found[1])))
            elif found := _LONG_TEXT.fullmatch(name):
                files.append(ReceivedFile(folder, name, turn_id=int(found[1])))
    return files


def remove_outputs(workspace: Path, *, before: float = inf, names: Container[str] | None = None) -> None:
    """Removes the long results and the pictures that tools kept for a model, which may be parts of a received file.

    A time or a list of names narrows them down.
    """
    for folder in [(".output",), *(("guests", guest, ".output") for guest in _names(workspace, ("guests",)))]:
        with suppress(FileNotFoundError, NotADirectoryError), _opened(workspace, folder) as opened:
            for entry in os.scandir(opened):
                is_meant = _OUTPUT.fullmatch(entry.name) and (names is None or entry.name in names)
                if is_meant and entry.stat(follow_symlinks=False).st_mtime < before:
                    remove(workspace, folder, entry.name)


def remove(workspace: Path, folder: Folder, name: str) -> None:
    """Removes a file, or a folder with all that it holds. A link is removed, and not followed."""
    with suppress(FileNotFoundError, NotADirectoryError), _opened(workspace, folder) as parent:
        if stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
            shutil.rmtree(name, dir_fd=parent)
        else:
            os.unlink(name, dir_fd=parent)


def _names(workspace: Path, folder: Folder) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError), _opened(workspace, folder) as opened:
        return os.listdir(opened)  # noqa: PTH208
    return []


def _opened(workspace: Path, folder: Folder) -> AbstractContextManager[int]:
    """Gives the folder's descriptor. Raises `NotADirectoryError` if a link is on the way to it."""
    return nofollow.folder(workspace.resolve().joinpath(*folder), listing=True)
