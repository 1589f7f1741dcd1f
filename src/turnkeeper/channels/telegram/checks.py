"""Asks Telegram about a bot for `setup` and `doctor`, without taking its updates."""

from turnkeeper.channels.telegram.api import TelegramApi
from turnkeeper.channels.telegram.errors import NotFound, Unauthorized
from turnkeeper.channels.telegram.settings import TelegramSettings
from turnkeeper.config.channel_declaration import Findings
from turnkeeper.config.refusal import Refused


async def ask(settings: TelegramSettings) -> Findings:
    api = TelegramApi(settings.telegram_bot_token.get_secret_value(), settings.telegram_api_url)
    try:
        me = await api.call("getMe")
        hook = await api.webhook_status()
    except (Unauthorized, NotFound):
        raise Refused("Telegram rejected the token. Copy it again from @BotFather.", "token") from None
    finally:
        await api.close()
    username = me["username"]
    warnings = []
    if hook.url and hook.url != settings.telegram_webhook_url:
        warnings.append(
            "It has a webhook, which `turnkeeper serve` will replace. If another program needs it, make a new bot."
        )
    elif hook.fault:
        warnings.append(f"Telegram cannot reach its webhook: {hook.fault}. Check the proxy and its certificate.")
    if me.get("can_join_groups") and not me.get("can_read_all_group_messages"):
        warnings.append(
            "Its privacy mode is on, so in groups it gets only commands and replies. For mentions, disable that "
            "with @BotFather's /setprivacy, and add it to each group again."
        )
    return Findings(f"@{username}", tuple(warnings), f"https://t.me/{username}")
