"""Says which changes are to git's own files, which only make sense together."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha1
from pathlib import Path

from turnkeeper.agents import nofollow
from turnkeeper.agents.builtin.undo.database import Database
from turnkeeper.agents.builtin.undo.states import Change, State

_INDEX_BYTES = 20 * 2**20


def git_folder(change: Change) -> Path | None:
    """Returns the `.git` folder that the changed path is, or lies in."""
    parts = change.path.parts
    if ".git" not in parts:
        return None
    folder = Path(*parts[: parts.index(".git") + 1])
    is_pointer = folder == change.path and not any(one and one.is_folder for one in (change.before, change.after))
    return None if is_pointer else folder


def is_object(change: Change) -> bool:
    """Returns whether it is in git's store of objects, where one more does no harm and one less can do much."""
    folder = git_folder(change)
    inner = change.path.relative_to(folder).parts if folder else ()
    return inner[:1] in (("objects",), ("lfs",)) or (inner[:1] == ("modules",) and "objects" in inner)


def is_index(change: Change) -> bool:
    return change.path.name == "index" and git_folder(change) is not None


def only_looked(database: Database, changes: Iterable[Change]) -> bool:
    """Returns whether all that happened is that git refreshed its index, as `git status` does."""
    return all(
        is_index(one) and _stage_the_same(_data(database, one.before), _data(database, one.after)) for one in changes
    )


def was_only_refreshed(database: Database, change: Change) -> bool:
    """Returns whether the path is an index that stages now what it did when the turn left it."""
    with suppress(OSError):
        return is_index(change) and _stage_the_same(
            nofollow.read(change.path, _INDEX_BYTES), _data(database, change.after)
        )
    return False


def _data(database: Database, state: State | None) -> bytes:
    return b"".join(database.pieces(state)) if state and state.size <= _INDEX_BYTES else b""


def _stage_the_same(one: bytes, other: bytes) -> bool:
    return (staged := _staged(one)) is not None and staged == _staged(other)


def _staged(index: bytes) -> bytes | None:
    """Returns an index's entries without their files' times and sizes, or None unless it has git's usual format."""
    if not index.startswith(b"DIRC\0\0\0\2") or sha1(index[:-20], usedforsecurity=False).digest() != index[-20:]:
        return None
    entries = []
    at = 12  # after the header, whose last four bytes count the entries
    for _ in range(int.from_bytes(index[8:12])):
        # The mode is within 40 bytes of status. Then come the object's id, flags, and a name that is padded with zeros.
        if (end := index.find(b"\0", at + 62)) < 0:
            return None
        entries.append(index[at + 24 : at + 28] + index[at + 40 : end + 1])
        at += (end - at + 8) // 8 * 8
    return b"".join(entries)


def has_other_files(folder: Path, changes: Sequence[Change]) -> bool:
    """Returns whether a `.git` folder that a turn made holds anything that the turn did not put there."""
    made = {change.path for change in changes} | {folder / "index"}
    return any(Path(parent, name) not in made for parent, _, names in os.walk(folder) for name in names)
