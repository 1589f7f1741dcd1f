"""Prepares the home folder, its locks, and the workspace, which must not expose the store or the keys."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from turnkeeper.config.settings import Settings, expand, home
from turnkeeper.core.errors import SetupError

STORE = "turnkeeper.db"
LOG = "serve.log"
AGENTS = "agents"  # has a folder for each named agent
WORKSPACE = "workspace"


def prepare() -> Path:
    """Returns the home folder, after making it and making it private."""
    folder = home()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        mode = folder.stat().st_mode
        if mode & 0o077 and not mode & stat.S_ISVTX:  # a sticky folder such as /tmp is everyone's
            folder.chmod(0o700)
    except OSError as error:
        raise SetupError(f"Cannot use {folder}: {error.strerror}. Set TURNKEEPER_HOME to a folder of yours.") from None
    return folder


def workspace(settings: Settings) -> Path:
    """Returns the agent's folder, after making it."""
    folder = expand(settings.turnkeeper_workspace or prepare() / WORKSPACE, "TURNKEEPER_WORKSPACE")
    home_folder = home()
    private = (home_folder / name for name in (".", STORE, ".env", "config.toml"))
    if any(path.resolve().is_relative_to(folder) for path in private):
        raise SetupError(
            f"The workspace {folder} would let the agent read the store or the keys in {home()}. "
            "Set TURNKEEPER_WORKSPACE to another folder."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"Cannot use {folder}: {error.strerror}. Set TURNKEEPER_WORKSPACE to another folder."
        ) from None
    return folder


@contextmanager
def lock(name: str, if_taken: str) -> Iterator[None]:
    """Holds a lock that shows this process to be alive. The system releases it however the process ends."""
    try:
        held = _take_lock(name)
    except BlockingIOError:
        raise SetupError(if_taken) from None
    except OSError as error:
        cause = f"Cannot lock {home() / name}.lock: {error.strerror}"
        raise SetupError(f"{cause}. Check the folder and its disk.") from None
    try:
        yield
    finally:
        os.close(held)


def is_locked(name: str) -> bool:
    """Returns whether some process holds that lock now."""
    try:
        os.close(_take_lock(name))
    except BlockingIOError:
        return True
    except OSError:  # no other process could have taken it either
        return False
    return False


def _take_lock(name: str) -> int:
    """Returns the descriptor that holds the lock. Raises `BlockingIOError` if it is taken."""
    file = prepare() / f"{name}.lock"
    file.parent.mkdir(exist_ok=True)  # an editor's sessions have a folder for theirs
    held = os.open(file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(held)
        raise
    return held


def was_locked(name: str) -> bool:
    return (home() / f"{name}.lock").exists()
