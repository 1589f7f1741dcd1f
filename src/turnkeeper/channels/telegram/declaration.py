"""Declares Telegram: how its channel is built, who is let in, and how a bot is set up."""

from collections.abc import Mapping

from turnkeeper.channels.telegram.settings import LABEL, TelegramSettings
from turnkeeper.config.channel_declaration import (
    AllowedPeople,
    ChannelDeclaration,
    Findings,
    Guide,
    Platform,
    import_in_thread,
)

_STEPS = (
    "In Telegram, open a chat with @BotFather and send /newbot.",
    "Give your bot a name, and then a username that ends in bot.",
    "Copy the token that @BotFather sends, and paste it here.",
    "For groups, send @BotFather /setprivacy and disable it before you add the bot, or it gets no mentions.",
)


def _build(name: str, settings: TelegramSettings, commands: Mapping[str, str]) -> Platform:
    from turnkeeper.channels.telegram.channel import Telegram

    return Telegram(
        name,
        settings.telegram_bot_token.get_secret_value(),
        settings.telegram_api_url,
        hook_url=settings.telegram_webhook_url or "",
        hook_secret=settings.telegram_webhook_secret.get_secret_value(),
    )


async def _ask(settings: TelegramSettings) -> Findings:
    await import_in_thread("turnkeeper.channels.telegram.checks")
    from turnkeeper.channels.telegram import checks

    return await checks.ask(settings)


TELEGRAM = ChannelDeclaration(
    name="telegram",
    settings=TelegramSettings,
    is_configured=lambda settings: bool(settings.telegram_bot_token),
    build=_build,
    allowed_people=lambda settings: AllowedPeople(settings.telegram_allowed_users, settings.telegram_admins),
    guide=Guide(LABEL, _STEPS, {"TELEGRAM_BOT_TOKEN": "Bot token"}, _ask, "TELEGRAM_API_URL"),
    webhook_urls=lambda settings: [settings.telegram_webhook_url] if settings.telegram_webhook_url else [],
)
