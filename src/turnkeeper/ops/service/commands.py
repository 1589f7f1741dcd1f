"""The subcommands of `turnkeeper service`, which are the same under either manager."""

import os
import sys
import time
from pathlib import Path

from turnkeeper.app import storage
from turnkeeper.app.settings import AllSettings, load
from turnkeeper.config import home
from turnkeeper.config.settings import Settings
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import count
from turnkeeper.ops.backup import placing
from turnkeeper.ops.service.launchd import Launchd
from turnkeeper.ops.service.manager import Manager, Standing
from turnkeeper.ops.service.systemd import Systemd
from turnkeeper.store.maintenance import snapshot

POLL_S = 0.5
ON_MACOS = sys.platform == "darwin"

_OF_OTHER_COMMANDS = ("terminal", "acp")  # channels that `serve` does not drive
_OF_LIBRARIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "PGPASSWORD")


def install(*, only_print: bool) -> None:
    manager, settings = _manager(), load()
    text = manager.declaration()
    _warn(manager, settings)
    if only_print:
        print(text, end="")
        return
    manager.check()  # without a manager to talk to, nothing is written
    _refuse_if_run_by_hand(manager)
    _write(manager.path, text)
    manager.activate()
    print(f"Wrote {manager.path}, and started it. For its log: turnkeeper logs --follow")
    print("For a link that signs in to the page: turnkeeper open")
    if afterword := manager.afterword():
        print(afterword)


def start() -> None:
    manager = _installed()
    _refuse_if_run_by_hand(manager)
    manager.start()
    print("Started.")


def restart(*, when_idle: bool) -> None:
    manager = _manager()
    if when_idle and manager.is_active():
        _wait_until_idle(storage.target())
    manager.restart()
    print("Restarted.")


def stop(*, when_idle: bool) -> None:
    manager = _installed()
    if when_idle and manager.is_active():
        _wait_until_idle(storage.target())
    manager.stop()
    print("Stopped. It starts again at the next boot or login, or with `turnkeeper service start`.")


def uninstall() -> None:
    manager = _manager()
    if not manager.path.exists():
        print(f"No service is installed: there is no {manager.path}.")
        return
    manager.uninstall()
    print(f"Stopped it, and deleted {manager.path}. Your chats and settings are kept.")


def status() -> bool:
    """Prints how the service stands, and returns whether it is running."""
    found = standing()
    if found is None:
        print("No service is installed. `turnkeeper service install` installs one.")
        return False
    print(f"The service is {found.words}. It is declared in {_manager().path}.")
    if not found.running:
        print("`turnkeeper logs` shows its last lines, and `turnkeeper service start` starts it.")
    return found.running


def standing() -> Standing | None:
    """Returns how the service stands, or None if none is installed."""
    manager = _manager()
    return manager.standing() if manager.path.exists() else None


def _manager() -> Manager:
    return Launchd() if ON_MACOS else Systemd()


def _installed() -> Manager:
    manager = _manager()
    if not manager.path.exists():
        raise SetupError(f"No service is installed: there is no {manager.path}. See `turnkeeper service install`.")
    return manager


def _refuse_if_run_by_hand(manager: Manager) -> None:
    if not manager.is_active():
        with home.lock("serve", f"`turnkeeper serve` is running outside {manager.name}. Stop it first."):
            pass


def _write(path: Path, text: str) -> None:
    """Writes the service's file. One from before that differs is kept beside it."""
    draft = path.with_suffix(".draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(os.fsencode(text))
        draft.chmod(0o644)  # launchd refuses a file that others can write
        if path.exists() and path.read_bytes() != draft.read_bytes():
            kept = path.replace(path.with_name(f"{path.name}.bak"))
            print(f"The file from before is kept as {kept}.")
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


def _warn(manager: Manager, settings: Settings) -> None:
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
        warnings.append(f"{', '.join(others)}. {manager.how_to_add_variables()}")
    for warning in warnings:
        print(f"The service will not see what only this shell sets: {warning}.", file=sys.stderr)
    if (workspace := settings.turnkeeper_workspace) and not workspace.expanduser().is_absolute():
        print("TURNKEEPER_WORKSPACE is relative, and the service starts in ~. Make it a full path.", file=sys.stderr)
