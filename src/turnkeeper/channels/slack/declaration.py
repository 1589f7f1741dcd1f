"""Declares Slack: how its channel is built, who is let in, and how an app is set up."""

from collections.abc import Mapping

from turnkeeper.channels.slack.manifest import MANIFEST
from turnkeeper.channels.slack.settings import LABEL, SlackSettings
from turnkeeper.config.channel_declaration import (
    AllowedPeople,
    ChannelDeclaration,
    Findings,
    Guide,
    Platform,
    import_in_thread,
)
from turnkeeper.config.refusal import Refused
from turnkeeper.core.errors import SetupError

_STEPS = (
    "At https://api.slack.com/apps choose Create New App, then From a manifest, and paste the manifest.",
    "Under Basic Information, generate an App-Level Token with the scope connections:write. It begins with xapp-.",
    "Under Install App, install it and copy the Bot User OAuth Token. It begins with xoxb-.",
    "Invite the app to each channel that it should hear. After any change of scopes, install it again.",
    "Slack keeps a leading slash for itself, so type commands as !help and !stop.",
)
_FIELDS = {"SLACK_BOT_TOKEN": "Bot User OAuth Token", "SLACK_APP_TOKEN": "App-Level Token"}


def _build(name: str, settings: SlackSettings, commands: Mapping[str, str]) -> Platform:
    if not settings.slack_app_token:
        raise SetupError("Slack also needs SLACK_APP_TOKEN: an App-Level Token with the scope connections:write.")
    from turnkeeper.channels.slack.channel import Slack

    return Slack(
        name,
        settings.slack_bot_token.get_secret_value(),
        settings.slack_app_token.get_secret_value(),
        settings.slack_api_url,
        commands=commands,
        channels=frozenset(settings.slack_allowed_channels),
        open_channels=not settings.slack_allowed_users,
    )


async def _ask(settings: SlackSettings) -> Findings:
    for name, label in _FIELDS.items():
        if not getattr(settings, name.lower()):
            raise Refused(f"Slack needs {name}: the {label}.", name)
    await import_in_thread("turnkeeper.channels.slack.checks")
    from turnkeeper.channels.slack import checks

    return await checks.ask(settings)


SLACK = ChannelDeclaration(
    name="slack",
    settings=SlackSettings,
    is_configured=lambda settings: bool(settings.slack_bot_token),
    build=_build,
    allowed_people=lambda settings: AllowedPeople(settings.slack_allowed_users, settings.slack_admins),
    allowed_chats=lambda settings: settings.slack_allowed_channels,
    guide=Guide(LABEL, _STEPS, _FIELDS, _ask, "SLACK_API_URL", paste=MANIFEST),
)
