"""The chat platforms that the settings name. Each library is imported only if its platform is set up."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from turnkeeper.config.settings import Settings
from turnkeeper.core.channel import Channel, Role
from turnkeeper.core.errors import SetupError

NAMES = ("telegram", "discord", "slack")


class Platform(Channel, Protocol):
    async def close(self) -> None: ...


def configured(settings: Settings) -> list[str]:
    return [name for name in NAMES if getattr(settings, f"{name}_bot_token")]


def channels(settings: Settings) -> Sequence[Platform]:
    return [_BUILDERS[name](settings) for name in configured(settings)]


def roles(settings: Settings) -> dict[tuple[str, str], Role]:
    """Returns the role of each listed person. Where a platform has no list of admins, its first allowed id is one."""
    found: dict[tuple[str, str], Role] = {}
    for name in NAMES:
        allowed, admins = getattr(settings, f"{name}_allowed_users"), getattr(settings, f"{name}_admins")
        found |= {(name, user): Role.GUEST for user in allowed}
        found |= {(name, user): Role.ADMIN for user in admins or allowed[:1]}
    return found


def implied_admins(settings: Settings) -> list[str]:
    """Returns a sentence for each bot whose admin is admin only by coming first among the allowed users."""
    sentences = []
    for name in configured(settings):
        allowed, admins = getattr(settings, f"{name}_allowed_users"), getattr(settings, f"{name}_admins")
        if allowed and not admins:
            others = " Everyone else there is a guest." if len(set(allowed)) > 1 else ""
            sentences.append(
                f"The admin on {name} is {allowed[0]}, the first id in {name.upper()}_ALLOWED_USERS.{others} "
                f"Set {name.upper()}_ADMINS to choose the admins."
            )
    return sentences


@contextmanager
def _hidden(*modules: str) -> Iterator[None]:
    """From a library that would import them only because they are installed."""
    absent = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


def _telegram(settings: Settings) -> Platform:
    with _hidden("cryptography", "httpx._main"):  # 9 MB, for Telegram Passport and for httpx's own command line
        from turnkeeper.channels.telegram.channel import Telegram

    token, secret = settings.telegram_bot_token.get_secret_value(), settings.telegram_webhook_secret.get_secret_value()
    return Telegram(token, settings.telegram_api_url, settings.telegram_webhook_url or "", secret)


def _discord(settings: Settings) -> Platform:
    from turnkeeper.channels.discord.channel import Discord

    return Discord(
        settings.discord_bot_token.get_secret_value(),
        settings.discord_api_url,
        channels=frozenset(settings.discord_allowed_channels),
        roles=frozenset(settings.discord_allowed_roles),
        open_channels=not (settings.discord_allowed_users or settings.discord_allowed_roles),
        auto_thread=settings.discord_auto_thread,
    )


def _slack(settings: Settings) -> Platform:
    if not settings.slack_app_token:
        raise SetupError("Slack also needs SLACK_APP_TOKEN: an App-Level Token with the scope connections:write.")
    from turnkeeper.channels.slack.channel import Slack

    return Slack(
        settings.slack_bot_token.get_secret_value(),
        settings.slack_app_token.get_secret_value(),
        settings.slack_api_url,
        channels=frozenset(settings.slack_allowed_channels),
        open_channels=not settings.slack_allowed_users,
    )


_BUILDERS = {"telegram": _telegram, "discord": _discord, "slack": _slack}


def webhook_urls(settings: Settings) -> list[str]:
    """Returns the addresses at which platforms post their updates to us."""
    return [settings.telegram_webhook_url] if settings.telegram_webhook_url else []
