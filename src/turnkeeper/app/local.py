"""Runs `turnkeeper chat` and `turnkeeper acp`: the engine for the one person at this machine."""

import os
import stat
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from logging.handlers import RotatingFileHandler

from turnkeeper.app import logs, storage, wiring
from turnkeeper.app.reloading import LiveSettings
from turnkeeper.app.running import EngineRunner, check_name, until_signalled
from turnkeeper.config import home
from turnkeeper.config.settings import Settings
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import printable
from turnkeeper.engine.engine import Engine

_USER = os.environ.get("USER") or "User"


def chat(name: str) -> None:
    from turnkeeper.channels import terminal

    check_name(name, "chat")
    live = LiveSettings()
    runner = _runner(live)
    if_taken = f'The chat "{name}" is open in another terminal. Close it, or open another with `turnkeeper chat NAME`.'
    with home.lock(f"chat-{name}", if_taken), storage.open_store() as store:
        log = RotatingFileHandler(home.prepare() / "chat.log", maxBytes=2**20, backupCount=1, encoding="utf-8")
        _keep_logging(runner, live, partial(logs.set_up, log))
        if sys.stdin.isatty() and sys.stdout.isatty():
            channel: terminal.Pipe = terminal.Terminal(name, _USER, on_quit=lambda: engine.stop())
        else:
            channel = terminal.Pipe(name, _USER)
        engine: Engine = runner.build(store, [channel])
        engine.tell_operator = lambda text: print(printable(text), file=sys.stderr)
        until_signalled(runner.run(engine))


def acp() -> None:
    from turnkeeper.channels.acp import Editor

    live = LiveSettings()
    if not (_is_stream(0) and _is_stream(1)):
        raise SetupError("`turnkeeper acp` needs pipes as its input and output, not files. Have an editor start it.")
    runner = _runner(live)
    with storage.open_store() as store, ExitStack() as locks:
        _keep_logging(runner, live, logs.to_standard_error)

        def claim(session_id: str, new: bool) -> str | None:
            """Locks a session for this editor. Returns the reason if it cannot be had."""
            name = f"acp/{session_id}"
            if not new and not home.was_locked(name):
                return "No such session."
            try:
                locks.enter_context(home.lock(name, "That session is open in another editor. Close it there first."))
            except SetupError as error:
                return str(error)
            return None

        engine: Engine = runner.build(store, [Editor(_USER, claim, lambda: engine.stop())])
        until_signalled(runner.run(engine))


def _keep_logging(runner: EngineRunner, live: LiveSettings, set_up: Callable[[Settings], None]) -> None:
    """Sets up the log now, and again whenever its settings change."""

    async def after_change(earlier: Settings) -> None:
        if logs.differ(earlier, live.current):
            set_up(live.current)

    set_up(live.current)
    runner.after_change = after_change


def _is_stream(descriptor: int) -> bool:
    """Returns whether the event loop can wait on it, as it cannot on a file or on /dev/null."""
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)


def _runner(live: LiveSettings) -> EngineRunner:
    if not wiring.is_ready(live.current):
        raise SetupError(
            "No model is set. Run `turnkeeper setup`, or set TURNKEEPER_MODEL to provider:name, such as ollama:qwen3, "
            f"in the environment or in {home.prepare() / '.env'}."
        )
    return EngineRunner(live)
