"""Asks Telegram about a bot for `setup` and `doctor`, without taking its updates."""

from telegram import Bot
from telegram.error import InvalidToken

from turnkeeper.channels.telegram.errors import sort
from turnkeeper.channels.telegram.transport import Transport
from turnkeeper.config.channel_declaration import Findings
from turnkeeper.config.platforms.telegram import TelegramSettings
from turnkeeper.config.refusal import Refused


async def ask(settings: TelegramSettings) -> Findings:
    token, url = settings.telegram_bot_token.get_secret_value(), settings.telegram_api_url
    transport = Transport(url)
    try:
        bot = Bot(token, base_url=f"{url}/bot", request=transport, get_updates_request=transport)
        me, hook = await bot.get_me(), await bot.get_webhook_info()
    except InvalidToken:
        raise Refused("Telegram rejected the token. Copy it again from @BotFather.", "token") from None
    except Exception as error:  # a proxy's answer can make the library raise anything
        raise sort(error) from None
    finally:
        await transport.shutdown()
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
