"""What polling and the webhook share: starting up, and taking a batch of updates."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from telegram import Bot, User
from telegram.error import Conflict, InvalidToken, TelegramError

from turnkeeper.channels.telegram.errors import sort
from turnkeeper.channels.telegram.outline import outline
from turnkeeper.channels.telegram.translate import migration, translate
from turnkeeper.core.channel import Incoming, Receiver, TryLater
from turnkeeper.core.errors import SetupError

log = logging.getLogger(__name__)
T = TypeVar("T")

KINDS = ["message", "edited_message", "callback_query"]
BACKOFF_CAP_S = 15

_REJECTED = (
    "Telegram rejected TELEGRAM_BOT_TOKEN. Copy it again from @BotFather, and check TELEGRAM_API_URL if it is set."
)


@asynccontextmanager
async def greeted(bot: Bot, inbox: Receiver) -> AsyncIterator[User]:
    me = await insist(bot.get_me, inbox, first=True)
    log.info("Listening on Telegram as @%s.", me.username)
    menu = asyncio.create_task(_register_menu(bot, inbox.commands))
    try:
        yield me
    finally:
        menu.cancel()


async def take(bot: Bot, me: User, inbox: Receiver, updates: list[dict[str, Any]], *, unordered: bool = False) -> None:
    messages: list[Incoming] = []
    for update in updates:
        try:
            message, moved = translate(update, me), migration(update)
        except Exception as error:
            await inbox.set_aside(json.dumps(update).encode(), repr(error), outline(update, me))
            continue
        if moved:
            await inbox.admit(messages)  # they are for the chat as it was
            await inbox.moved(*moved)
            messages = []
        elif message:
            messages.append(message)
    await inbox.admit(messages, unordered=unordered)
    for press in filter(None, (update.get("callback_query") for update in updates)):
        with suppress(TelegramError, LookupError, TypeError):  # it only stops the button's spinner
            await bot.answer_callback_query(press["id"], read_timeout=2)


async def insist(call: Callable[[], Awaitable[T]], inbox: Receiver, *, first: bool = False) -> T:
    """Outlasts everything but a rejected token, and reports each fault."""
    failures = 0
    while True:
        try:
            result = await call()
        except Exception as error:
            # The library takes a 404 for a bad token too. Once the token has worked, that is a proxy's.
            if isinstance(error, InvalidToken) and (first or "unauthorized" in str(error.__cause__).lower()):
                raise SetupError(_REJECTED) from None
            fault = sort(error)
            cause = "another program is polling with this token; stop it" if isinstance(error, Conflict) else str(fault)
            inbox.report(f"Cannot get messages: {cause}. Trying again.")
            after = fault.after if isinstance(fault, TryLater) else None
            await asyncio.sleep(after or min(2.0 ** min(failures, 10) / 2, BACKOFF_CAP_S))
            failures += 1
        else:
            if failures:
                inbox.report("")
            return result


async def _register_menu(bot: Bot, commands: Mapping[str, str]) -> None:
    try:
        await bot.set_my_commands(list(commands.items()))
    except TelegramError as error:
        log.warning("The command menu was not registered: %s", sort(error))
