"""Our own long poll: the library's updater confirms an update before we could commit it."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from telegram import Bot, Update, User
from telegram.error import Conflict, InvalidToken, TelegramError

from turnkeeper.channels.telegram.errors import sort
from turnkeeper.channels.telegram.translate import translate
from turnkeeper.core.channel import Inbox, TryLater
from turnkeeper.core.commands import MENU
from turnkeeper.core.errors import SetupError

log = logging.getLogger(__name__)
T = TypeVar("T")

POLL_S = 25
DEAD_AFTER_S = POLL_S + 10
BACKOFF_CAP_S = 15

_REJECTED = (
    "Telegram rejected TELEGRAM_BOT_TOKEN. Copy it again from @BotFather, and check TELEGRAM_API_URL if it is set."
)


async def poll(bot: Bot, inbox: Inbox) -> None:
    me = await _insist(bot.get_me, first=True)
    log.info("Listening on Telegram as @%s.", me.username)
    menu = asyncio.create_task(_register_menu(bot))
    try:
        offset = None
        while True:
            offset = await _take(bot, me, inbox, offset)
    finally:
        menu.cancel()


async def _take(bot: Bot, me: User, inbox: Inbox, offset: int | None) -> int | None:
    """Returns the offset that confirms what was committed. It is sent only once: after a quiet week, ids may fall."""
    updates = await _insist(lambda: _get_updates(bot, offset))
    messages = []
    for update in updates:
        try:
            if message := translate(Update.de_json(update, bot), me):
                messages.append(message)
        except Exception as error:
            await inbox.set_aside(json.dumps(update).encode(), repr(error))
    await inbox.admit(messages)
    for press in filter(None, (update.get("callback_query") for update in updates)):
        with suppress(TelegramError, LookupError, TypeError):  # it only stops the button's spinner
            await bot.answer_callback_query(press["id"], read_timeout=2)
    return max(update["update_id"] for update in updates) + 1 if updates else None


async def _get_updates(bot: Bot, offset: int | None) -> list[dict[str, Any]]:
    # Raw, since `Bot.get_updates` loses the batch to one update that it cannot parse. The odd spelling is
    # sent as getUpdates, and spares us the warning to use that method.
    arguments = {
        "offset": offset,
        "timeout": POLL_S,
        "allowed_updates": ["message", "edited_message", "callback_query"],
    }
    try:
        return list(await bot.do_api_request("get_Updates", arguments, read_timeout=DEAD_AFTER_S))
    except Conflict as conflict:
        if "webhook" in conflict.message.lower():
            log.warning("Removing the bot's webhook, which blocks polling. Its pending updates are kept.")
            await bot.delete_webhook()
        raise


async def _insist(call: Callable[[], Awaitable[T]], *, first: bool = False) -> T:
    """Outlasts everything but a rejected token, and logs each fault once."""
    failures, logged = 0, ""
    while True:
        try:
            result = await call()
        except Exception as error:
            # The library takes a 404 for a bad token too. Once the token has worked, that is a proxy's.
            if isinstance(error, InvalidToken) and (first or "unauthorized" in str(error.__cause__).lower()):
                raise SetupError(_REJECTED) from None
            fault = sort(error)
            cause = "another program is polling with this token; stop it" if isinstance(error, Conflict) else str(fault)
            if cause != logged:
                log.warning("Cannot get messages: %s. Trying again.", logged := cause)
            after = fault.after if isinstance(fault, TryLater) else None
            await asyncio.sleep(after or min(2.0 ** min(failures, 10) / 2, BACKOFF_CAP_S))
            failures += 1
        else:
            if failures:
                log.info("Telegram is answering again.")
            return result


async def _register_menu(bot: Bot) -> None:
    try:
        await bot.set_my_commands(list(MENU.items()))
    except TelegramError as error:
        log.warning("The command menu was not registered: %s", sort(error))
