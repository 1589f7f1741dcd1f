"""Gives a confined command a home folder and a folder for temporary files, which end with it."""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from . import paths
from .plan import SandboxPlan

LEFT_NAMED = 3
LEFT_FOLDERS = 500  # that are searched for them

_PREFIX = "scratch-"
# Programs write here by themselves, and nobody misses it.
_CACHES = re.compile(
    r"\.(cache|npm|cargo|rustup|m2|gradle|java|dotnet|nuget|bun|deno|yarn|nv|pki|dbus|fontconfig|matplotlib|wget-hsts)"
    r"|\.lesshst|\.\w+_history|go|Library/Caches|\.config/(go|matplotlib|libreoffice|configstore)"
    r"|\.local/(state|share/(uv|pnpm|virtualenv|mise))"
)


@contextmanager
def folder(plan: SandboxPlan) -> Iterator[str]:
    _remove_abandoned(plan.state)
    os.mkdir(scratch := f"{plan.state}/{_PREFIX}{os.urandom(4).hex()}", 0o700)
    held = os.open(scratch, os.O_RDONLY)
    try:
        fcntl.flock(held, fcntl.LOCK_EX)
        for name in ("tmp", "home"):
            os.mkdir(f"{scratch}/{name}")
        for name in (*plan.home_links, *plan.home_files):
            os.makedirs(os.path.dirname(f"{scratch}/home/{name}"), exist_ok=True)
        for name, text in plan.home_files.items():
            with open(f"{scratch}/home/{name}", "w", encoding="utf-8", errors="surrogateescape") as file:
                file.write(text)
        for name, target in plan.home_links.items():
            os.symlink(target, f"{scratch}/home/{name}")
        yield scratch
    finally:
        _remove(scratch)
        os.close(held)


def environment(plan: SandboxPlan, scratch: str) -> dict[str, str]:
    if plan.mechanism == "bubblewrap":
        return plan.env | {"HOME": f"{scratch}/home", "TMPDIR": "/tmp"}
    # Only bubblewrap can give a command a /tmp of its own, and Java does not read TMPDIR.
    java = f'-Djava.io.tmpdir="{scratch}/tmp"'
    return plan.env | {"HOME": f"{scratch}/home", "TMPDIR": f"{scratch}/tmp", "JAVA_TOOL_OPTIONS": java}


def left_in_home(plan: SandboxPlan, scratch: str) -> tuple[str, ...]:
    """Returns a few of the files that the command has saved in its home folder, apart from caches."""
    home = f"{scratch}/home"
    if os.path.islink(home):
        return ()
    given = {*plan.home_links, *plan.home_files}
    found: list[str] = []
    for above, folders, files in islice(os.walk(home), LEFT_FOLDERS):
        within = f"{above}/".removeprefix(f"{home}/")
        folders[:] = sorted(name for name in folders if not _CACHES.fullmatch(within + name))
        names = (within + name for name in sorted(files))
        found += (name for name in names if name not in given and not _CACHES.fullmatch(name))
    return tuple(found[:LEFT_NAMED])


def _remove_abandoned(state: str) -> None:
    """Removes what a power cut has left. A folder that was made just now may not be locked yet."""
    for name in os.listdir(state):
        with suppress(OSError):
            if name.startswith(_PREFIX) and os.stat(path := f"{state}/{name}").st_mtime < time.time() - 60:
                held = os.open(path, os.O_RDONLY)
                try:
                    fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove(path)
                finally:
                    os.close(held)


def _remove(scratch: str) -> None:
    with suppress(RecursionError):
        paths.open_up(scratch)
        for above, folders, _ in os.walk(scratch):
            for name in folders:
                if not os.access(f"{above}/{name}", os.R_OK | os.W_OK | os.X_OK):
                    paths.open_up(f"{above}/{name}")
        shutil.rmtree(scratch, ignore_errors=True)
