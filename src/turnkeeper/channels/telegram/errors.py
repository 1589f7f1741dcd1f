"""python-telegram-bot's errors, sorted by what they tell about a call's effect."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import aiohttp
from telegram.error import BadRequest, ChatMigrated, Forbidden, InvalidToken, NetworkError, RetryAfter, TelegramError

from turnkeeper.core.channel import Moved, OutcomeUnknown, Rejected, SendError, ServerFault, TryLater

os.environ.setdefault("PTB_TIMEDELTA", "1")  # or the library warns at every 429

_NEVER_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


class ServerError(NetworkError):
    """Telegram answered with a 5xx. The library's own error does not keep the status."""


@contextmanager
def sorted_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the library lets a KeyError out when a proxy answers with other JSON
        raise sort(error) from error


def sort(error: Exception) -> SendError:
    cause = error.__cause__
    if isinstance(error, RetryAfter):
        wait = error.retry_after
        return TryLater("Telegram's flood limit", wait.total_seconds() if isinstance(wait, timedelta) else wait)
    if isinstance(error, ChatMigrated):
        return Moved(str(error.new_chat_id))
    if isinstance(error, BadRequest | Forbidden):
        return Rejected(error.message)
    if isinstance(error, InvalidToken):
        return TryLater("Telegram did not recognise the token or the address")
    if isinstance(error, ServerError):
        # When the Bot API server stops, it gives a 500 to sends that it has already passed on.
        return ServerFault(f"Telegram answered: {error.message}")
    # Any other NetworkError is an odd status or a lost answer. Only its cause tells them apart.
    if isinstance(cause, _NEVER_CONNECTED):
        return TryLater(f"cannot connect to Telegram: {getattr(cause, 'os_error', 'timed out')}")
    if isinstance(error, NetworkError) and (cause is None or isinstance(cause, TelegramError)):
        return TryLater(f"Telegram answered: {error.message.partition('. Parsing')[0]}")
    return OutcomeUnknown(f"Telegram's response was lost ({type(cause or error).__name__})")
