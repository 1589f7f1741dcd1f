"""Runs the engine on a channel until a signal ends it."""

import asyncio
import gc
import logging
import os
import signal
import sys
from contextlib import ExitStack
from logging.handlers import RotatingFileHandler
from random import SystemRandom

from turnkeeper.cli import home, logs, wiring
from turnkeeper.cli.agents import Agents
from turnkeeper.cli.settings import Settings
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import Role
from turnkeeper.engine import access
from turnkeeper.engine.engine import Engine

_USER = os.environ.get("USER") or "User"


def serve(settings: Settings) -> None:
    token = settings.telegram_bot_token.get_secret_value()
    if not token:
        raise SetupError("No bot is set. Set TELEGRAM_BOT_TOKEN to a token from @BotFather, or use `turnkeeper chat`.")
    from turnkeeper.channels.telegram.channel import Telegram

    models = wiring.models(settings)
    options = wiring.options(settings, models, wiring.telegram_roles(settings))
    agents = Agents(settings, models)
    taken = f"Another `turnkeeper serve` is using {home.prepare()}. Stop it, or set TURNKEEPER_HOME to another folder."
    with home.lock("serve", taken), home.store() as store:
        logs.set_up(logging.StreamHandler(), settings.turnkeeper_log_level, options.mask)
        if code := store.run_now(lambda tx: access.first_admin_code(tx, options, SystemRandom())):
            print(f"Nobody is admin yet. To become it, send the bot this one-time code: {code}", flush=True)
        telegram = Telegram(token, settings.telegram_api_url)

        async def run() -> None:
            try:
                await _run(Engine(store, agents.get, [telegram], options), agents)
            finally:
                await telegram.close()

        asyncio.run(run())


def chat(settings: Settings, name: str) -> None:
    from turnkeeper.channels import terminal

    models = wiring.models(settings)
    options = wiring.options(settings, models, {(terminal.Pipe.name, terminal.SENDER_ID): Role.ADMIN})
    agents = Agents(settings, models)
    taken = f'The chat "{name}" is open in another terminal. Close it, or open another with `turnkeeper chat NAME`.'
    with home.lock(f"chat-{name}", taken), home.store() as store:
        log = RotatingFileHandler(home.prepare() / "chat.log", maxBytes=2**20, backupCount=1, encoding="utf-8")
        logs.set_up(log, settings.turnkeeper_log_level, options.mask)
        if sys.stdin.isatty() and sys.stdout.isatty():
            channel: terminal.Pipe = terminal.Terminal(name, _USER, on_quit=lambda: engine.stop())
        else:
            channel = terminal.Pipe(name, _USER)
        engine: Engine = Engine(store, agents.get, [channel], options)
        asyncio.run(_run(engine, agents))


def acp(settings: Settings) -> None:
    from turnkeeper.channels.acp import SENDER_ID, Editor

    models = wiring.models(settings)
    options = wiring.options(settings, models, {(Editor.name, SENDER_ID): Role.ADMIN})
    agents = Agents(settings, models)
    with home.store() as store, ExitStack() as locks:
        logs.set_up(logging.StreamHandler(), settings.turnkeeper_log_level, options.mask)

        def claim(session_id: str, new: bool) -> str | None:
            name = f"acp/{session_id}"
            if not new and not home.was_locked(name):
                return "No such session."
            try:
                locks.enter_context(home.lock(name, "That session is open in another editor. Close it there first."))
            except SetupError as error:
                return str(error)
            return None

        engine: Engine = Engine(store, agents.get, [Editor(_USER, claim, lambda: engine.stop())], options)
        asyncio.run(_run(engine, agents))


async def _run(engine: Engine, agents: Agents) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, engine.stop)
    try:
        await agents.warm_up()
        gc.freeze()  # what the imports made is here to stay, so no collection need look at it
        await engine.run()
    finally:
        await agents.close()
