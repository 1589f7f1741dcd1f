"""Keeps the gateway running under macOS's launchd: as an agent of the user who is logged in, or a daemon for root."""

import os
import plistlib
import re
import sys
import time
from pathlib import Path

from turnkeeper.config import home
from turnkeeper.core.errors import SetupError
from turnkeeper.ops.service import manager
from turnkeeper.ops.service.manager import Standing

LABEL = "turnkeeper"
DAEMONS = Path("/Library/LaunchDaemons")
POLL_S = 0.5
BOOTSTRAP_TRIES = 20

_BUSY = 5  # the exit code of `bootstrap` while launchd still holds the label of a service that was booted out


class Launchd:
    name = "launchd"

    @property
    def path(self) -> Path:
        return (DAEMONS if manager.is_root() else Path.home() / "Library" / "LaunchAgents") / f"{LABEL}.plist"

    def declaration(self) -> str:
        log = str(home.prepare() / home.LOG)
        job = {
            "Label": LABEL,
            "ProgramArguments": [sys.executable, *manager.SERVE],
            # A daemon is given no HOME, where agents keep their sign-ins.
            "EnvironmentVariables": {"HOME": str(Path.home()), **manager.environment()},
            "WorkingDirectory": str(Path.home()),
            "RunAtLoad": True,
            "KeepAlive": True,
            "ExitTimeOut": manager.STOP_S,
            "StandardOutPath": log,
            "StandardErrorPath": log,
        }
        try:
            return plistlib.dumps(job).decode()
        except ValueError:
            raise SetupError("PATH, or the path of Python or of a home folder, has a control character.") from None

    def how_to_add_variables(self) -> str:
        return f"Add each under EnvironmentVariables in {self.path}, and restart the service"

    def afterword(self) -> str:
        return "" if manager.is_root() else "It runs while you are logged in to this Mac's desktop."

    def check(self) -> None:
        if manager.run("launchctl", "print", _domain(), may_fail=True).returncode:
            raise SetupError(f"launchd has no domain {_domain()}. Log in to this Mac's desktop as this user first.")

    def is_active(self) -> bool:
        return _described() is not None

    def standing(self) -> Standing:
        described = _described()
        if described is None:
            return Standing(False, "stopped")
        # Apple promises nothing about this text, so only `status` depends on it.
        if process := re.search(r"^\s*pid = (\d+)$", described, re.MULTILINE):
            return Standing(True, f"running as process {process[1]}")
        return Standing(False, "loaded, but launchd names no process for it")

    def activate(self) -> None:
        self.restart()

    def start(self) -> None:
        if not self.is_active():
            manager.run("launchctl", "enable", _target())  # a service that was once disabled cannot be loaded
            self._load()
        manager.run("launchctl", "kickstart", _target())

    def restart(self) -> None:
        self.stop()  # unlike `kickstart -k`, this has the file read again
        self.start()

    def stop(self) -> None:
        """Unloads it, since launchd would start a loaded one again."""
        if not self.is_active():
            return
        done = manager.run("launchctl", "bootout", _target(), may_fail=True)  # it may return while the gateway ends
        for _ in range(int((manager.STOP_S + 5) / POLL_S)):
            if not self.is_active():
                return
            time.sleep(POLL_S)
        raise SetupError(f"launchd has not unloaded {_target()}. {done.stderr.strip()}")

    def uninstall(self) -> None:
        self.stop()
        manager.delete(self.path)

    def _load(self) -> None:
        command = ("launchctl", "bootstrap", _domain(), str(self.path))
        for _ in range(BOOTSTRAP_TRIES - 1):
            code = manager.run(*command, may_fail=True).returncode
            if code == 0:
                return
            if code != _BUSY:
                break
            time.sleep(POLL_S)
        manager.run(*command)  # which names the cause if it fails again


def _domain() -> str:
    return "system" if manager.is_root() else f"gui/{os.getuid()}"


def _target() -> str:
    return f"{_domain()}/{LABEL}"


def _described() -> str | None:
    """Returns what launchd says of the service, or None if it is not loaded."""
    done = manager.run("launchctl", "print", _target(), may_fail=True)
    return None if done.returncode else done.stdout
