"""Which changes are to git's own files, which only make sense together."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from turnkeeper.agents.builtin.undo.states import Change


def git_folder(change: Change) -> Path | None:
    """Returns the `.git` folder that the changed path is, or lies in."""
    parts = change.path.parts
    if ".git" not in parts:
        return None
    folder = Path(*parts[: parts.index(".git") + 1])
    is_pointer = folder == change.path and not any(one and one.is_folder for one in (change.before, change.after))
    return None if is_pointer else folder


def is_object(change: Change) -> bool:
    """Whether it is in git's store of commits and files, where one more does no harm and one less can do much."""
    folder = git_folder(change)
    inner = change.path.relative_to(folder).parts if folder else ()
    return inner[:1] in (("objects",), ("lfs",)) or (inner[:1] == ("modules",) and "objects" in inner)


def is_index(change: Change) -> bool:
    return change.path.name == "index" and git_folder(change) is not None


def only_looked(changes: Iterable[Change]) -> bool:
    """Whether all that happened is that git refreshed its index, as `git status` does."""
    return all(is_index(one) and one.before and one.after and one.before.size == one.after.size for one in changes)


def has_other_files(folder: Path, changes: Sequence[Change]) -> bool:
    """Whether a `.git` folder that a turn made holds anything that the turn did not put there."""
    made = {change.path for change in changes} | {folder / "index"}
    return any(Path(parent, name) not in made for parent, _, names in os.walk(folder) for name in names)
