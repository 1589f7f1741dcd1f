"""Declares Telegram's settings."""

from typing import Annotated

from turnkeeper.config.declarations import ADMINS_DESCRIPTION, NO_SECRET, About, DeclaredSettings
from turnkeeper.config.values import Key, NumericIds, Url, secret_like, webhook_path

LABEL = "Telegram"

BotToken = Annotated[Key, secret_like(r"\d+:[\w-]+", "like 123456:ABC-xyz; copy it again from @BotFather")]
WebhookUrl = Annotated[Url, webhook_path("/telegram")]
WebhookSecret = Annotated[Key, secret_like(r"[\w-]{1,256}", "up to 256 letters, digits, _ and -")]


def _after_the_colon(token: str) -> list[str]:
    """Returns the token's second half. A URL may escape the colon, and then the whole would not be found."""
    return [token.partition(":")[2]]


class TelegramSettings(DeclaredSettings):
    telegram_bot_token: Annotated[
        BotToken,
        About(
            LABEL,
            "Your bot's token, from @BotFather. Setting it switches Telegram on.",
            secret=True,
            secret_parts=_after_the_colon,
            gateway_only=True,
        ),
    ] = NO_SECRET
    telegram_allowed_users: Annotated[
        NumericIds, About(LABEL, "The numeric ids of the people who may talk to the bot.")
    ] = ()
    telegram_admins: Annotated[NumericIds, About(LABEL, ADMINS_DESCRIPTION)] = ()
    telegram_webhook_url: Annotated[
        WebhookUrl | None,
        About(
            LABEL,
            "A public address to which Telegram posts new messages. Without it, the gateway asks Telegram for them.",
        ),
    ] = None
    telegram_webhook_secret: Annotated[
        WebhookSecret,
        About(
            LABEL,
            "The secret that Telegram sends with each post to the webhook. Without it, one is made from the token.",
            secret=True,
        ),
    ] = NO_SECRET
    telegram_api_url: Annotated[
        Url, About(LABEL, "The address of the Bot API. Change it for a server of your own, or for a proxy.")
    ] = "https://api.telegram.org"
