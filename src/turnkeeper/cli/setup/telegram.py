"""Setting up Telegram: the steps, and what can be asked about a bot without taking its updates."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from turnkeeper.cli.settings import Settings
from turnkeeper.cli.setup import saving
from turnkeeper.cli.setup.saving import Refused
from turnkeeper.core.text import Mask

if TYPE_CHECKING:
    from telegram import Bot

ANSWER_S = 15
STEPS = (
    "In Telegram, open a chat with @BotFather and send /newbot.",
    "Give your bot a name, and then a username that ends in bot.",
    "Copy the token that @BotFather sends, and paste it here.",
)


async def choose(token: str) -> str:
    """Saves the token if Telegram accepts it. Returns the bot's username."""
    if not token.strip():
        raise Refused("Paste the token that @BotFather sent.", "token")
    values = {"TELEGRAM_BOT_TOKEN": token.strip()}
    name = await username(saving.preview(values))
    saving.save(values)
    return name


async def username(settings: Settings) -> str:
    async with _bot(settings) as bot:
        return (await bot.get_me()).username or ""


async def has_webhook(settings: Settings) -> bool:
    async with _bot(settings) as bot:
        return bool((await bot.get_webhook_info()).url)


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
