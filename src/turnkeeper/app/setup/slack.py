"""Setting up Slack: the manifest, the steps, and what can be asked about an app without taking its events."""

import asyncio
import json
from importlib import import_module
from typing import TYPE_CHECKING

from turnkeeper.app.setup.findings import Findings
from turnkeeper.app.setup.saving import Refused
from turnkeeper.config.settings import Settings
from turnkeeper.core.channel import SendError
from turnkeeper.core.text import Mask

if TYPE_CHECKING:
    from turnkeeper.channels.slack.api import Api

ANSWER_S = 15
NEEDED = ("chat:write", "im:history")
# The other scopes, by what is lost without them.
WANTED = {
    "public channels": ("channels:history",),
    "private channels": ("groups:history",),
    "group DMs": ("mpim:history",),
    "catching up on new chats": ("channels:read", "groups:read", "im:read", "mpim:read"),
    "people's names": ("users:read",),
    "receipts": ("reactions:write",),
    "reading files": ("files:read",),
    "sending files": ("files:write",),
}
_EVENTS = ("message.im", "message.mpim", "message.channels", "message.groups", "app_uninstalled", "tokens_revoked")

LABEL = "Slack"
STEPS = (
    "At https://api.slack.com/apps choose Create New App, then From a manifest, and paste the manifest.",
    "Under Basic Information, generate an App-Level Token with the scope connections:write. It begins with xapp-.",
    "Under Install App, install it and copy the Bot User OAuth Token. It begins with xoxb-.",
    "Invite the app to each channel that it should hear. After any change of scopes, install it again.",
    "Slack keeps a leading slash for itself, so type commands as !help and !stop.",
)
FIELDS = {"SLACK_BOT_TOKEN": "Bot User OAuth Token", "SLACK_APP_TOKEN": "App-Level Token"}
PASTE = json.dumps(
    {
        "display_information": {"name": "Turnkeeper"},
        "features": {
            "bot_user": {"display_name": "Turnkeeper", "always_online": True},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
        },
        "oauth_config": {"scopes": {"bot": sorted([*NEEDED, *(s for scopes in WANTED.values() for s in scopes)])}},
        "settings": {
            "socket_mode_enabled": True,
            "token_rotation_enabled": False,
            "interactivity": {"is_enabled": True},
            "event_subscriptions": {"bot_events": _EVENTS},
        },
    },
    indent=2,
)


async def check(settings: Settings) -> Findings:
    for name, label in FIELDS.items():
        if not getattr(settings, name.lower()):
            raise Refused(f"Slack needs {name}: the {label}.", name)
    await asyncio.to_thread(import_module, "slack_sdk.web.async_client")  # a running server should not wait for it
    from turnkeeper.channels.slack.api import Api

    api = Api(settings.slack_bot_token.get_secret_value(), settings.slack_api_url)
    try:
        async with asyncio.timeout(ANSWER_S):
            return await _check(api, settings)
    except (SendError, TimeoutError) as error:
        cause, fix = (
            str(error) or f"no answer within {ANSWER_S} s",
            "Check the network, and SLACK_API_URL if it is set.",
        )
        raise Refused(Mask(settings.secrets)(f"The app could not be checked: {cause}. {fix}")) from None
    finally:
        await api.close()


async def _check(api: "Api", settings: Settings) -> Findings:
    from turnkeeper.channels.slack.errors import BadToken, Declined
    from turnkeeper.channels.slack.listener import APP_TOKEN_FIX, BOT_TOKEN_FIX

    try:
        bot = await api.bot()
    except (BadToken, Declined):
        raise Refused(f"Slack rejected the bot token. {BOT_TOKEN_FIX}", "SLACK_BOT_TOKEN") from None
    try:
        await api.socket_url(settings.slack_app_token.get_secret_value())  # an address that is not used takes no events
    except (BadToken, Declined):
        raise Refused(f"Slack rejected the app token. {APP_TOKEN_FIX}", "SLACK_APP_TOKEN") from None

    def lacking(scopes: tuple[str, ...]) -> str:
        return ", ".join(scope for scope in scopes if scope not in bot.scopes)

    fix = "Add what is missing under OAuth & Permissions, and install the app again."
    if lacking(NEEDED):
        raise Refused(f"The app lacks {lacking(NEEDED + sum(WANTED.values(), ()))}. {fix}", "SLACK_BOT_TOKEN")
    warnings = [f"For {use}, the app lacks {lacking(s)}. {fix}" for use, s in WANTED.items() if lacking(s)]
    for chat in settings.slack_allowed_channels:
        try:
            await api.call("conversations.history", channel=chat, limit=1)
        except Declined as error:
            warnings.append(f"The app cannot read {chat}: {error}. Check the id, and invite @{bot.name} there.")
    return Findings(bot.name, tuple(warnings), f"slack://user?team={bot.team}&id={bot.id}")
