"""Gives a confined command a home folder and a folder for temporary files, which end with it.

`home` keeps what is worth keeping of the first.
"""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from . import paths
from .plan import SandboxPlan

_PREFIX = "scratch-"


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
