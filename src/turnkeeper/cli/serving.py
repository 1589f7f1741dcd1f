"""Runs the engine on a channel until a signal ends it."""

import asyncio
import gc
import logging
import os
import signal
import sys
from logging.handlers import RotatingFileHandler
from random import SystemRandom

from turnkeeper.agents.builtin.agent import BuiltinAgent
from turnkeeper.agents.builtin.models import Models
from turnkeeper.cli import home, logs, wiring
from turnkeeper.cli.settings import Settings
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import Role
from turnkeeper.engine import access
from turnkeeper.engine.engine import Engine


def serve(settings: Settings) -> None:
    token = settings.telegram_bot_token.get_secret_value()
    if not token:
        raise SetupError("No bot is set. Set TELEGRAM_BOT_TOKEN to a token from @BotFather, or use `turnkeeper chat`.")
    from turnkeeper.channels.telegram.channel import Telegram

    models = wiring.models(settings)
    options = wiring.options(settings, models, wiring.telegram_roles(settings))
    agent = BuiltinAgent(models, home.workspace(settings))
    taken = f"Another `turnkeeper serve` is using {home.prepare()}. Stop it, or set TURNKEEPER_HOME to another folder."
    with home.lock("serve", taken), home.store() as store:
        logs.set_up(logging.StreamHandler(), settings.turnkeeper_log_level, options.mask)
        if code := store.run_now(lambda tx: access.first_admin_code(tx, options, SystemRandom())):
            print(f"Nobody is admin yet. To become it, send the bot this one-time code: {code}", flush=True)
        telegram = Telegram(token, settings.telegram_api_url)

        async def run() -> None:
            try:
                await _run(Engine(store, agent, [telegram], options), models)
            finally:
                await telegram.close()

        asyncio.run(run())


def chat(settings: Settings, name: str) -> None:
    from turnkeeper.channels import terminal

    models = wiring.models(settings)
    options = wiring.options(settings, models, {(terminal.Pipe.name, terminal.SENDER_ID): Role.ADMIN})
    agent = BuiltinAgent(models, home.workspace(settings))
    taken = f'The chat "{name}" is open in another terminal. Close it, or open another with `turnkeeper chat NAME`.'
    with home.lock(f"chat-{name}", taken), home.store() as store:
        log = RotatingFileHandler(home.prepare() / "chat.log", maxBytes=2**20, backupCount=1, encoding="utf-8")
        logs.set_up(log, settings.turnkeeper_log_level, options.mask)
        user = os.environ.get("USER") or "User"
        if sys.stdin.isatty() and sys.stdout.isatty():
            channel: terminal.Pipe = terminal.Terminal(name, user, on_quit=lambda: engine.stop())
        else:
            channel = terminal.Pipe(name, user)
        engine: Engine = Engine(store, agent, [channel], options)
        asyncio.run(_run(engine, models))


async def _run(engine: Engine, models: Models) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, engine.stop)
    try:
        await models.provider(engine.node.options.model)  # now rather than in the first turn
        gc.freeze()  # what the imports made is here to stay, so no collection need look at it
        await engine.run()
    finally:
        await models.close()
