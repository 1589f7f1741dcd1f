"""Says which paths run or instruct later, in whatever folder they lie. A change to one needs an admin's approval.

The persona and the skills count too. They are at fixed places, which `Instructions.places` lists.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from turnkeeper.agents import nofollow

# Agents read these files as instructions.
INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
# Coding agents run or obey what these hold. The rest of their folders has sessions and worktrees, which keep changing.
FOR_AGENTS = (
    ".mcp.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/rules",
    ".claude/skills",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".gemini/commands",
)
# Git runs what these entries of a repository's own folder hold or name, so even `git status` would run it unasked.
IN_GIT_FOLDER = ("config", "config.worktree", "commondir", "hooks")
# Git's settings for a user, and the folders to which projects commonly point `core.hooksPath`.
FOR_GIT = (".gitconfig", ".config/git", ".githooks", ".husky")
# The names that are guarded in any folder.
GUARDED = (*INSTRUCTIONS, *FOR_AGENTS, *FOR_GIT)

SET_ASIDE = ".unapproved"  # the ending of what a command wrote in such a place; nothing runs or reads it


def _any_of(names: tuple[str, ...]) -> str:
    return f"({'|'.join(map(re.escape, names))})"


_BY_NAME = re.compile(
    rf"""/{_any_of(INSTRUCTIONS)}$
       | /{_any_of(FOR_GIT + FOR_AGENTS)}(/|$)
       | /\.git(/modules/.+|/worktrees/[^/]+)?/{_any_of(IN_GIT_FOLDER)}(/|$)
       | /\.git$""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,  # some file systems ignore case
)
_NAMED_IN_CONFIG = re.compile(r'^\s*(?:\[[^\]\n]*\]\s*)?(hookspath|path)\s*=\s*"?([^"\n#;]*[^"\s#;])', re.I | re.M)
_CONFIG_BYTES = 2**20
_BRANCH = re.compile(r"/\.git/modules/.+/(refs|logs)/(heads|tags|remotes)/[^/]+$", re.DOTALL)


def runs_later(path: Path) -> bool:
    """Returns whether the file or link at this real path is guarded. `.git` counts unless it is a folder."""
    if path.suffix in (".sample", SET_ASIDE):
        return False
    if _BY_NAME.search(str(path)):
        return not _BRANCH.search(str(path)) or _in_bare_repository(path)
    return _in_bare_repository(path)


def is_our_code(path: Path) -> bool:
    """Returns whether the path belongs to the gateway's own program, or to the Python that runs it."""
    places = (Path(__file__).parents[2], Path(sys.prefix, "lib"), Path(sys.prefix, "bin"), Path(sys.base_prefix, "lib"))
    return any(_holds(place, path) for place in places)


def pointers_above(path: Path) -> list[Path]:
    """Returns the repositories, and the links with a guarded name, in the folders that hold this path."""
    links = (folder / name for folder in path.parents for name in GUARDED)
    return [*filter(os.path.islink, links), *filter(os.path.isdir, (folder / ".git" for folder in path.parents))]


def is_pointed_to(path: Path, pointers: list[Path]) -> bool:
    """Returns whether one of those links to this path, or has it as a hook or in its settings. It reads files."""
    places = (place for one in pointers for place in (_used_by_git(one) if one.name == ".git" else [one]))
    return any(_holds(place, path) for place in places)


def _used_by_git(folder: Path) -> Iterator[Path]:
    """Yields the files and folders that a repository's settings make git read or run."""
    hooks, configs = [folder / "hooks"], [folder / "config"]
    for config in configs:  # which grows by the files that each includes
        with suppress(OSError):
            text = os.fsdecode(nofollow.read(Path(os.path.realpath(config)), _CONFIG_BYTES))
            for key, value in _NAMED_IN_CONFIG.findall(text):
                named = os.path.expanduser(value)  # noqa: PTH111 (Path's raises)
                if key.lower() == "hookspath":
                    hooks.append(folder.parent / named)
                elif len(configs) < 100:
                    configs.append(config.parent / named)
    yield from (*configs, *hooks)
    for place in hooks:
        with suppress(OSError):
            yield from place.iterdir()


def _holds(place: Path, path: Path) -> bool:
    return Path(str(path).casefold()).is_relative_to(os.path.realpath(place).casefold())


def _in_bare_repository(path: Path) -> bool:
    """Returns whether the path is guarded in a folder with a HEAD, which git takes for a repository's own."""
    name = path.name.casefold()
    if name == "head" and ".git" not in path.parts:
        return any(os.path.lexists(path.with_name(other)) for other in IN_GIT_FOLDER)
    entry = path.parent if path.parent.name.casefold() == "hooks" else path
    if entry.name.casefold() not in IN_GIT_FOLDER:
        return False
    return os.path.lexists(entry.with_name("HEAD")) and entry.parent.parent.name != "remotes"
