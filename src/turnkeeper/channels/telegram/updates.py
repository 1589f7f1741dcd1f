"""What polling and the webhook share: starting up, taking a batch of updates, and trying a call until it works."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from turnkeeper.channels import backoff_s
from turnkeeper.channels.telegram.api import Bot, TelegramApi
from turnkeeper.channels.telegram.errors import NotFound, Unauthorized
from turnkeeper.channels.telegram.formatting import Json
from turnkeeper.channels.telegram.outline import outline
from turnkeeper.channels.telegram.translate import migration, translate
from turnkeeper.core.channel import Incoming, Receiver, SendError
from turnkeeper.core.errors import SetupError
from turnkeeper.plumbing.platform_calls import sorted_errors

log = logging.getLogger(__name__)
T = TypeVar("T")

KINDS = ["message", "edited_message", "callback_query"]
BACKOFF_CAP_S = 15

_REJECTED = (
    "Telegram rejected TELEGRAM_BOT_TOKEN. Copy it again from @BotFather, and check TELEGRAM_API_URL if it is set."
)


@dataclass(frozen=True)
class UpdateReader:
    """Hands a bot's updates to the engine."""

    api: TelegramApi
    channel: str
    bot: Bot
    inbox: Receiver

    async def take(self, updates: list[Json], *, unordered: bool = False) -> None:
        """Returns once every update is committed, or set aside."""
        messages: list[Incoming] = []
        for update in updates:
            try:
                message = translate(update, self.channel, self.bot)
                moved = migration(update)
            except Exception as error:
                await self.inbox.set_aside(
                    json.dumps(update).encode(), repr(error), outline(update, self.channel, self.bot)
                )
                continue
            if moved:
                await self.inbox.admit(messages)  # they are for the chat as it was
                await self.inbox.moved(moved.old, moved.new)
                messages = []
            elif message:
                messages.append(message)
        await self.inbox.admit(messages, unordered=unordered)
        for update in updates:
            if press := update.get("callback_query"):
                with suppress(SendError, LookupError, TypeError):  # it only stops the button's spinner
                    await self.api.call("answerCallbackQuery", callback_query_id=press["id"], silence_s=2)


@asynccontextmanager
async def started(api: TelegramApi, channel: str, inbox: Receiver) -> AsyncIterator[UpdateReader]:
    """Finds out who the bot is, and registers its menu in the background."""
    bot = await keep_trying(api.bot, inbox, token_has_worked=False)
    log.info("Listening on Telegram as @%s.", bot.username)
    menu = asyncio.create_task(_register_menu(api, inbox.commands))
    try:
        yield UpdateReader(api, channel, bot, inbox)
    finally:
        menu.cancel()


async def keep_trying(call: Callable[[], Awaitable[T]], inbox: Receiver, *, token_has_worked: bool = True) -> T:
    """Repeats the call until it works, and reports each fault. Only a rejected token ends it."""
    failures = 0
    while True:
        try:
            with sorted_errors("Telegram"):
                result = await call()
        except SendError as error:
            # Telegram gives a 404 for a malformed token. Once the token has worked, a 404 is a proxy's.
            if isinstance(error, Unauthorized) or (isinstance(error, NotFound) and not token_has_worked):
                raise SetupError(_REJECTED) from None
            inbox.report(f"Cannot get messages: {error}. Trying again.")
            await asyncio.sleep(error.after or backoff_s(failures, BACKOFF_CAP_S))
            failures += 1
        else:
            if failures:
                inbox.report("")
            return result


async def _register_menu(api: TelegramApi, commands: Mapping[str, str]) -> None:
    menu = [{"command": name, "description": help_line} for name, help_line in commands.items()]
    try:
        await api.call("setMyCommands", commands=menu)
    except SendError as error:
        log.warning("The command menu was not registered: %s", error)
