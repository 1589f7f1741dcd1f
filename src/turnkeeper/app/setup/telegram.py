"""Setting up Telegram: the steps, and what can be asked about a bot without taking its updates."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from turnkeeper.app.setup.findings import Findings
from turnkeeper.app.setup.saving import Refused
from turnkeeper.config.settings import Settings
from turnkeeper.core.text import Mask

if TYPE_CHECKING:
    from telegram import Bot

ANSWER_S = 15
LABEL = "Telegram"
STEPS = (
    "In Telegram, open a chat with @BotFather and send /newbot.",
    "Give your bot a name, and then a username that ends in bot.",
    "Copy the token that @BotFather sends, and paste it here.",
    "For groups, send @BotFather /setprivacy and disable it before you add the bot, or it gets no mentions.",
)
FIELDS = {"TELEGRAM_BOT_TOKEN": "Bot token"}


async def check(settings: Settings) -> Findings:
    async with _bot(settings) as bot:
        me, hook = await bot.get_me(), await bot.get_webhook_info()
    warnings = []
    if hook.url and hook.url != settings.telegram_webhook_url:
        warnings.append(
            "It has a webhook, which `turnkeeper serve` will replace. If another program needs it, make a new bot."
        )
    elif hook.pending_update_count and hook.last_error_message:
        warnings.append(
            f"Telegram cannot reach its webhook: {hook.last_error_message}. Check the proxy and its certificate."
        )
    if me.can_join_groups and not me.can_read_all_group_messages:
        warnings.append(
            "Its privacy mode is on, so in groups it gets only commands and replies. For mentions, disable that "
            "with @BotFather's /setprivacy, and add it to each group again."
        )
    return Findings(f"@{me.username}", tuple(warnings), f"https://t.me/{me.username}")


@asynccontextmanager
async def _bot(settings: Settings) -> AsyncIterator["Bot"]:
    await asyncio.to_thread(import_module, "telegram")  # slow, and a running server's chats should not wait for it
    from telegram import Bot
    from telegram.error import InvalidToken

    from turnkeeper.channels.telegram.errors import sort
    from turnkeeper.channels.telegram.transport import Transport

    token, url = settings.telegram_bot_token.get_secret_value(), settings.telegram_api_url
    transport = Transport(url)
    try:
        async with asyncio.timeout(ANSWER_S):
            yield Bot(token, base_url=f"{url}/bot", request=transport, get_updates_request=transport)
    except InvalidToken:
        raise Refused("Telegram rejected the token. Copy it again from @BotFather.", "token") from None
    except Exception as error:  # a proxy's answer can make the library raise anything
        cause = f"no answer within {ANSWER_S} s" if isinstance(error, TimeoutError) else sort(error)
        fix = "Check the network, and TELEGRAM_API_URL if it is set."
        raise Refused(Mask(settings.secrets)(f"The bot could not be checked: {cause}. {fix}")) from None
    finally:
        await transport.shutdown()
