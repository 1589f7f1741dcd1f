"""Carries out `turnkeeper service`, which keeps a systemd unit for this installation and this home folder."""

import getpass
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from turnkeeper.app import storage
from turnkeeper.app.settings import AllSettings, load
from turnkeeper.config import home
from turnkeeper.config.settings import Settings
from turnkeeper.core import limits
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import count
from turnkeeper.ops.backup import placing
from turnkeeper.store.maintenance import snapshot

UNIT = "turnkeeper.service"
SYSTEM_UNITS = Path("/etc/systemd/system")
POLL_S = 0.5

_OF_OTHER_COMMANDS = ("terminal", "acp")  # channels that `serve` does not drive
_OF_LIBRARIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "PGPASSWORD")


def install(*, only_print: bool) -> None:
    settings = load()
    text = _unit()
    _warn(settings)
    if only_print:
        print(text, end="")
        return
    _systemctl("daemon-reload")  # without a systemd to talk to, nothing is written
    if not _is_active():
        with home.lock("serve", "`turnkeeper serve` is running outside systemd. Stop it first."):
            pass
    path = _path()
    _write(path, text)
    for arguments in (("daemon-reload",), ("enable", UNIT), ("restart", UNIT)):
        _systemctl(*arguments)
    print(f"Wrote {path}, and started it. For its log: journalctl {_scope()} -u turnkeeper -f")
    print("For a link that signs in to the page: turnkeeper open")
    if not _is_root():
        print(f"To keep it running while you are logged out: loginctl enable-linger {getpass.getuser()}")


def restart(*, when_idle: bool) -> None:
    if when_idle and _is_active():
        _wait_until_idle(storage.target())
    _systemctl("restart", UNIT)
    print("Restarted.")


def _write(path: Path, text: str) -> None:
    """Writes the unit. One from before that differs is kept beside it."""
    draft = path.with_suffix(".draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(os.fsencode(text))
        if path.exists() and path.read_bytes() != draft.read_bytes():
            kept = path.replace(path.with_suffix(".service.bak"))
            print(f"The unit from before is kept as {kept}.")
        draft.replace(path)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None


def _wait_until_idle(target: Path | str) -> None:
    told: list[int] = []
    while running := _running(target):
        if running != told:
            where = ", ".join(map(str, running[:10]))
            print(f"Waiting for {count(len(running), 'turn')} (conversation {where}).", flush=True)
        told = running
        time.sleep(POLL_S)


def _running(target: Path | str) -> list[int]:
    """Returns the conversations in which a turn is running.

    It reads a snapshot. After an upgrade, to open the store would migrate it under the old process.
    """
    with snapshot.of(target) as store:
        return store.running(_OF_OTHER_COMMANDS)


def _unit() -> str:
    if re.search(r"[\"'\\]", sys.executable):
        raise SetupError(f"systemd runs no program with a quote or a backslash in its path, as {sys.executable} has.")
    kept = {"PATH": os.environ.get("PATH", os.defpath), "TURNKEEPER_HOME": str(home.prepare())}
    # Only the system's manager knows when the network is up.
    after_network = ["Wants=network-online.target", "After=network-online.target"] if _is_root() else []
    user = ["User=root"] if _is_root() else []  # which sets HOME, where agents keep their sign-ins
    lines = [
        "[Unit]",
        "Description=Turnkeeper",
        *after_network,
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        # The colon keeps a $ in the path as it is. -P keeps the working folder's files from being imported.
        f'ExecStart={_quoted(":" + sys.executable)} -P -c "from turnkeeper.cli.main import app; app()" serve',
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in kept.items()),
        *user,
        "WorkingDirectory=~",
        "SyslogIdentifier=turnkeeper",
        "Restart=always",
        "RestartSec=2",
        "KillMode=mixed",  # SIGTERM goes to the gateway alone, so that its tools can finish
        "OOMPolicy=continue",  # or else a command that the kernel ends for its memory would stop the gateway too
        f"TimeoutStopSec={limits.SHUTDOWN_S + 20:.0f}",
        "",
        "[Install]",
        f"WantedBy={'multi-user' if _is_root() else 'default'}.target",
    ]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    if re.search("[\0-\x1f\x7f\ud800-\udfff]", text):
        raise SetupError(f"A unit cannot hold {text!a}, which has a control character or is not UTF-8.")
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("%", "%%") + '"'


def _warn(settings: Settings) -> None:
    """Warns of what works in this shell, and will not work in the service."""
    saved = placing.in_files(home.prepare())
    unsaved = []
    for name, value in sorted(os.environ.items()):
        if (
            name.lower().partition("__")[0] in AllSettings.model_fields
            and value
            and str(saved.get(name.upper())) != value
        ):
            unsaved.append(name)
    warnings = []
    if unsaved:
        warnings.append(f"{', '.join(unsaved)}. Put each in {home.prepare() / '.env'}")
    if others := sorted(name for name, value in os.environ.items() if value and name.upper() in _OF_LIBRARIES):
        warnings.append(f"{', '.join(others)}. Add each with `systemctl {_scope()} edit turnkeeper`")
    for warning in warnings:
        print(f"The service will not see what only this shell sets: {warning}.", file=sys.stderr)
    if (workspace := settings.turnkeeper_workspace) and not workspace.expanduser().is_absolute():
        print("TURNKEEPER_WORKSPACE is relative, and the service starts in ~. Make it a full path.", file=sys.stderr)


def _path() -> Path:
    if _is_root():
        return SYSTEM_UNITS / UNIT
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user" / UNIT


def _is_root() -> bool:
    return os.geteuid() == 0


def _scope() -> str:
    return "--system" if _is_root() else "--user"


def _is_active() -> bool:
    return _systemctl("is-active", UNIT, may_fail=True)


def _systemctl(*arguments: str, may_fail: bool = False) -> bool:
    """Runs systemctl, and returns whether it succeeded. A failure raises `SetupError`, unless it may fail."""
    command = ["systemctl", _scope(), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise SetupError(
            f"Cannot run systemctl: {error.strerror}. Without systemd, have your supervisor run `turnkeeper serve`."
        ) from None
    if done.returncode and not may_fail:
        raise SetupError(f"`{' '.join(command)}` failed: {done.stderr.strip() or f'exit code {done.returncode}'}")
    return done.returncode == 0
