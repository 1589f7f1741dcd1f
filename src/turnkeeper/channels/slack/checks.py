"""Asks Slack about an app for `setup` and `doctor`, without taking its events."""

from collections.abc import Iterable

from turnkeeper.channels.slack.api import Bot, SlackApi
from turnkeeper.channels.slack.errors import APP_TOKEN_FIX, BOT_TOKEN_FIX, BadToken, Declined
from turnkeeper.channels.slack.manifest import ALL_SCOPES, NEEDED_SCOPES, WANTED_SCOPES
from turnkeeper.channels.slack.settings import SlackSettings
from turnkeeper.config.channel_declaration import Findings
from turnkeeper.config.refusal import Refused

_SCOPE_FIX = "Add what is missing under OAuth & Permissions, and install the app again."


async def ask(settings: SlackSettings) -> Findings:
    api = SlackApi(settings.slack_bot_token.get_secret_value(), settings.slack_api_url)
    try:
        bot = await _try_tokens(api, settings.slack_app_token.get_secret_value())
        warnings = _check_scopes(bot)
        for chat in settings.slack_allowed_channels:
            try:
                await api.call("conversations.history", channel=chat, limit=1)
            except Declined as error:
                warnings.append(f"The app cannot read {chat}: {error}. Check the id, and invite @{bot.name} there.")
    finally:
        await api.close()
    return Findings(bot.name, tuple(warnings), f"slack://user?team={bot.team}&id={bot.id}")


async def _try_tokens(api: SlackApi, app_token: str) -> Bot:
    try:
        bot = await api.bot()
    except (BadToken, Declined):
        raise Refused(f"Slack rejected the bot token. {BOT_TOKEN_FIX}", "SLACK_BOT_TOKEN") from None
    try:
        await api.socket_url(app_token)  # an address that is not used takes no events
    except (BadToken, Declined):
        raise Refused(f"Slack rejected the app token. {APP_TOKEN_FIX}", "SLACK_APP_TOKEN") from None
    return bot


def _check_scopes(bot: Bot) -> list[str]:
    """Refuses an app that lacks a scope which it needs, and returns a warning for each other use that is lost."""

    def lacking(scopes: Iterable[str]) -> str:
        return ", ".join(scope for scope in scopes if scope not in bot.scopes)

    if lacking(NEEDED_SCOPES):
        raise Refused(f"The app lacks {lacking(ALL_SCOPES)}. {_SCOPE_FIX}", "SLACK_BOT_TOKEN")
    return [
        f"For {use}, the app lacks {missing}. {_SCOPE_FIX}"
        for use, scopes in WANTED_SCOPES.items()
        if (missing := lacking(scopes))
    ]
