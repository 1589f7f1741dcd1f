"""Gives a confined command what it needs of the person's git settings to commit, and none of their credentials."""

import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_KEYS = r"^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|excludesfile)|safe\.directory)$"


def git_files(env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Returns the text of each file for the command's home folder. A repository's own settings still win over them."""
    home = Path(env.get("HOME") or Path.home())
    ignored = Path(env.get("XDG_CONFIG_HOME") or home / ".config") / "git/ignore"
    lines = []
    for key, value in _settings(env, folder):
        section, _, name = key.partition(".")
        if name == "excludesfile":
            ignored = home / value.removeprefix("~/")
        else:
            quoted = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            lines.append(f'[{section}]\n\t{name} = "{quoted}"\n')
    files = {".gitconfig": "".join(lines)}
    with suppress(OSError):  # without it, `git add -A` would add files that the person has git ignore everywhere
        files[".config/git/ignore"] = ignored.read_text(errors="replace")
    return files


def _settings(env: Mapping[str, str], folder: Path) -> list[tuple[str, str]]:
    """Returns the person's git settings as they are in the command's folder, where they may have another address."""
    command = ["git", "-C", str(folder), "config", "--global", "--includes", "--null", "--get-regexp", _KEYS]
    try:
        listed = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    entries = (entry.partition("\n") for entry in listed.decode(errors="surrogateescape").split("\0") if entry)
    return [(key, value) for key, _, value in entries]
