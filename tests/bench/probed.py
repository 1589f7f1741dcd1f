"""The command, without Telegram's flood limits, and telling on SIGUSR1 what cannot be seen from outside."""

import asyncio
import json
import logging
import signal

from turnkeeper.channels.telegram.channel import Telegram
from turnkeeper.cli.main import app
from turnkeeper.config.settings import home
from turnkeeper.core.channel import Rate


def tell(*_):
    loggers = (logging.root, *logging.root.manager.loggerDict.values())
    handlers = sum(len(getattr(logger, "handlers", ())) for logger in loggers)
    (home() / "probe.json").write_text(json.dumps({"tasks": len(asyncio.all_tasks()), "log handlers": handlers}))


if __name__ == "__main__":
    # At 30 sends a second, 50,000 turns would take half an hour.
    Telegram.account_rate = Telegram.hint_rate = Rate(1000, 1)
    Telegram.chat_rate = lambda *_: Rate(1000, 1)
    signal.signal(signal.SIGUSR1, tell)
    app()
