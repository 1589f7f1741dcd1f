"""What `turnkeeper service` needs of a service manager, and what the two managers share."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from turnkeeper.config import home
from turnkeeper.core import limits
from turnkeeper.core.errors import SetupError

# What follows the path of Python. -P keeps the working folder's files from being imported.
SERVE = ("-P", "-c", "from turnkeeper.cli.main import app; app()", "serve")
STOP_S = int(limits.SHUTDOWN_S + 20)  # after which whatever is left is killed


@dataclass(frozen=True)
class Standing:
    running: bool
    words: str  # as in "running as process 12"


class Manager(Protocol):
    name: str

    @property
    def path(self) -> Path:
        """The file that declares the service."""

    def declaration(self) -> str:
        """Returns that file's text, for this installation and this home folder."""

    def how_to_add_variables(self) -> str:
        """Returns a sentence, without its full stop, on giving the service more of this shell's environment."""

    def afterword(self) -> str:
        """Returns what else to tell whoever has just installed it, if anything."""

    def check(self) -> None:
        """Raises `SetupError` if the manager cannot be reached."""

    def is_active(self) -> bool: ...

    def standing(self) -> Standing: ...

    def activate(self) -> None:
        """Takes in the file that was just written, has it start by itself from now on, and starts it afresh."""

    def start(self) -> None: ...

    def restart(self) -> None: ...

    def stop(self) -> None:
        """Returns when it has stopped. It starts again at the next boot or login."""

    def uninstall(self) -> None:
        """Stops it, and deletes its file."""


def is_root() -> bool:
    return os.geteuid() == 0


def environment() -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", os.defpath), "TURNKEEPER_HOME": str(home.prepare())}


def run(*command: str, may_fail: bool = False) -> subprocess.CompletedProcess[str]:
    """Runs a manager's command. A failure raises `SetupError`, unless it may fail."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise SetupError(
            f"Cannot run {command[0]}: {error.strerror}. Without it, have your supervisor run `turnkeeper serve`."
        ) from None
    if done.returncode and not may_fail:
        raise SetupError(f"`{' '.join(command)}` failed: {done.stderr.strip() or f'exit code {done.returncode}'}")
    return done


def delete(path: Path) -> None:
    try:
        path.unlink()
    except OSError as error:
        raise SetupError(f"Cannot delete {path}: {error.strerror}.") from None
