"""Says which paths run or instruct later, in whatever folder they lie. A change to one needs an admin's approval.

The persona and the skills count too. They are at fixed places, which `Standing.places` lists.
"""

import os
import re
from pathlib import Path

# Agents read these files as instructions.
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
# Git runs what these entries of a repository's own folder hold or name, so even `git status` would run it unasked.
IN_GIT_FOLDER = ("config", "config.worktree", "commondir", "hooks")
# Git's settings for a user, and the folders to which projects commonly point `core.hooksPath`.
FOR_GIT = (".gitconfig", ".githooks", ".husky")

SET_ASIDE = ".unapproved"  # the ending of what a command wrote in such a place; nothing runs or reads it


def _any_of(names: tuple[str, ...]) -> str:
    return f"({'|'.join(map(re.escape, names))})"


_BY_NAME = re.compile(
    rf"""/{_any_of(INSTRUCTIONS)}$
       | /({_any_of(FOR_GIT)}|\.config/git)(/|$)
       | /\.git(/modules/.+|/worktrees/[^/]+)?/{_any_of(IN_GIT_FOLDER)}(/|$)
       | /\.git$""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,  # some file systems ignore case
)
_BRANCH = re.compile(r"/\.git/modules/.+/(refs|logs)/(heads|tags|remotes)/[^/]+$", re.DOTALL)


def runs_later(path: Path) -> bool:
    """Whether the file or link at this real path is one of them. `.git` counts as a file or a link, not as a folder."""
    if path.suffix in (".sample", SET_ASIDE):
        return False
    if _BY_NAME.search(str(path)):
        return not _BRANCH.search(str(path)) or _in_bare_repository(path)
    return _in_bare_repository(path)


def _in_bare_repository(path: Path) -> bool:
    """Git takes any folder that has a HEAD for a repository's own, whatever it is called."""
    name = path.name.casefold()
    if name == "head" and ".git" not in path.parts:
        return any(os.path.lexists(path.with_name(other)) for other in IN_GIT_FOLDER)
    entry = path.parent if path.parent.name.casefold() == "hooks" else path
    if entry.name.casefold() not in IN_GIT_FOLDER:
        return False
    return os.path.lexists(entry.with_name("HEAD")) and entry.parent.parent.name != "remotes"
