"""`turnkeeper chat` and `turnkeeper acp`: the engine for the one person at this machine."""

import os
import stat
import sys
from contextlib import ExitStack
from logging.handlers import RotatingFileHandler

from turnkeeper.app import logs, storage, wiring
from turnkeeper.app.running import Wired, until_signalled
from turnkeeper.config import home
from turnkeeper.config.settings import Settings
from turnkeeper.core.errors import SetupError
from turnkeeper.engine.engine import Engine

_USER = os.environ.get("USER") or "User"


def chat(settings: Settings, name: str) -> None:
    from turnkeeper.channels import terminal

    wired = _wired(settings)
    taken = f'The chat "{name}" is open in another terminal. Close it, or open another with `turnkeeper chat NAME`.'
    with home.lock(f"chat-{name}", taken), storage.open_store() as store:
        log = RotatingFileHandler(home.prepare() / "chat.log", maxBytes=2**20, backupCount=1, encoding="utf-8")
        logs.set_up(log, settings)
        if sys.stdin.isatty() and sys.stdout.isatty():
            channel: terminal.Pipe = terminal.Terminal(name, _USER, on_quit=lambda: engine.stop())
        else:
            channel = terminal.Pipe(name, _USER)
        engine: Engine = wired.engine(store, [channel])
        until_signalled(wired.run(engine))


def acp(settings: Settings) -> None:
    from turnkeeper.channels.acp import Editor

    if not (_is_stream(0) and _is_stream(1)):
        raise SetupError("`turnkeeper acp` needs pipes as its input and output, not files. Have an editor start it.")
    wired = _wired(settings)
    with storage.open_store() as store, ExitStack() as locks:
        logs.to_standard_error(settings)

        def claim(session_id: str, new: bool) -> str | None:
            name = f"acp/{session_id}"
            if not new and not home.was_locked(name):
                return "No such session."
            try:
                locks.enter_context(home.lock(name, "That session is open in another editor. Close it there first."))
            except SetupError as error:
                return str(error)
            return None

        engine: Engine = wired.engine(store, [Editor(_USER, claim, lambda: engine.stop())])
        until_signalled(wired.run(engine))


def _is_stream(descriptor: int) -> bool:
    """Whether the event loop can wait on it, as it cannot on a file or on /dev/null."""
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)


def _wired(settings: Settings) -> Wired:
    if not wiring.is_ready(settings):
        raise SetupError(
            "No model is set. Run `turnkeeper setup`, or set TURNKEEPER_MODEL to provider:name, such as ollama:qwen3, "
            f"in the environment or in {home.prepare() / '.env'}."
        )
    return Wired(settings)
