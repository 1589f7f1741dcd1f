"""Keeps the gateway running as a systemd unit: the user's own, or the system's for root."""

import getpass
import os
import re
import sys
from pathlib import Path

from turnkeeper.core.errors import SetupError
from turnkeeper.ops.service import manager
from turnkeeper.ops.service.manager import Standing

UNIT = "turnkeeper.service"
SYSTEM_UNITS = Path("/etc/systemd/system")


class Systemd:
    name = "systemd"

    @property
    def path(self) -> Path:
        if manager.is_root():
            return SYSTEM_UNITS / UNIT
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user" / UNIT

    def declaration(self) -> str:
        if re.search(r"[\"'\\]", sys.executable):
            raise SetupError(
                f"systemd runs no program with a quote or a backslash in its path, as {sys.executable} has."
            )
        is_root = manager.is_root()
        # Only the system's manager knows when the network is up.
        after_network = ["Wants=network-online.target", "After=network-online.target"] if is_root else []
        user = ["User=root"] if is_root else []  # which sets HOME, where agents keep their sign-ins
        arguments = " ".join(_quoted(word) if " " in word else word for word in manager.SERVE)
        lines = [
            "[Unit]",
            "Description=Turnkeeper",
            *after_network,
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            f"ExecStart={_quoted(':' + sys.executable)} {arguments}",  # the colon keeps a $ in the path as it is
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in manager.environment().items()),
            *user,
            "WorkingDirectory=~",
            "SyslogIdentifier=turnkeeper",
            "Restart=always",
            "RestartSec=2",
            "KillMode=mixed",  # SIGTERM goes to the gateway alone, so that its tools can finish
            "OOMPolicy=continue",  # or else a command that the kernel ends for its memory would stop the gateway too
            f"TimeoutStopSec={manager.STOP_S}",
            "",
            "[Install]",
            f"WantedBy={'multi-user' if is_root else 'default'}.target",
        ]
        return "\n".join(lines) + "\n"

    def how_to_add_variables(self) -> str:
        return f"Add each with `systemctl {_scope()} edit turnkeeper`"

    def afterword(self) -> str:
        if manager.is_root():
            return ""
        return f"To keep it running while you are logged out: loginctl enable-linger {getpass.getuser()}"

    def check(self) -> None:
        _systemctl("daemon-reload")

    def is_active(self) -> bool:
        return manager.run("systemctl", _scope(), "is-active", UNIT, may_fail=True).returncode == 0

    def standing(self) -> Standing:
        shown = _systemctl("show", "--property=ActiveState,SubState,MainPID", UNIT)
        values = {name: value for name, _, value in (line.partition("=") for line in shown.splitlines())}
        state = values.get("ActiveState", "unknown")
        if state == "active":
            return Standing(True, f"running as process {values.get('MainPID')}")
        if values.get("SubState", "").startswith("auto-restart"):
            return Standing(False, "not running: it has ended, and is about to be started again")
        return Standing(False, "stopped" if state == "inactive" else f"not running ({state})")

    def activate(self) -> None:
        _systemctl("daemon-reload")
        _systemctl("enable", UNIT)
        self.restart()

    def start(self) -> None:
        _systemctl("start", UNIT)

    def restart(self) -> None:
        _systemctl("restart", UNIT)

    def stop(self) -> None:
        _systemctl("stop", UNIT)

    def uninstall(self) -> None:
        _systemctl("disable", "--now", UNIT)
        manager.delete(self.path)
        _systemctl("daemon-reload")


def _quoted(text: str) -> str:
    if re.search("[\0-\x1f\x7f\ud800-\udfff]", text):
        raise SetupError(f"A unit cannot hold {text!a}, which has a control character or is not UTF-8.")
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("%", "%%") + '"'


def _scope() -> str:
    return "--system" if manager.is_root() else "--user"


def _systemctl(*arguments: str) -> str:
    return manager.run("systemctl", _scope(), *arguments).stdout
