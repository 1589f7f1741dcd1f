"""Asks Discord about a bot for `setup` and `doctor`, without connecting for events."""

from discord import ApplicationFlags, Permissions
from discord.utils import oauth_url

from turnkeeper.channels.discord.api import DiscordApi
from turnkeeper.channels.discord.errors import BAD_TOKEN, NO_INTENT, Unauthorized
from turnkeeper.channels.discord.gateway import SCARCE
from turnkeeper.channels.discord.settings import DiscordSettings
from turnkeeper.config.channel_declaration import Findings
from turnkeeper.config.refusal import Refused
from turnkeeper.core.channel import Rejected

_FIELD = "DISCORD_BOT_TOKEN"
_PERMISSIONS = {
    "view_channel": "View Channels",
    "send_messages": "Send Messages",
    "send_messages_in_threads": "Send Messages in Threads",
    "create_public_threads": "Create Public Threads",
    "read_message_history": "Read Message History",
    "add_reactions": "Add Reactions",
    "attach_files": "Attach Files",
}


async def ask(settings: DiscordSettings) -> Findings:
    api = DiscordApi(settings.discord_bot_token.get_secret_value(), settings.discord_api_url)
    try:
        return await _ask(api, settings)
    except Unauthorized:
        raise Refused(BAD_TOKEN, _FIELD) from None
    finally:
        await api.close()


async def _ask(api: DiscordApi, settings: DiscordSettings) -> Findings:
    bot = await api.get("/users/@me")
    application = await api.get("/applications/@me")
    intent = ApplicationFlags(gateway_message_content=True, gateway_message_content_limited=True)
    if not application.get("flags", 0) & intent.value:
        raise Refused(NO_INTENT, _FIELD)
    warnings = []
    if application.get("interactions_endpoint_url"):
        warnings.append("Slash commands and buttons go elsewhere. Clear the application's Interactions Endpoint URL.")
    if not (guilds := await api.get("/users/@me/guilds")):
        warnings.append("The bot is in no server, so nobody can write to it. Open the invite link.")
    for guild in guilds:
        granted = Permissions(int(guild["permissions"]))
        missing = ", ".join(label for name, label in _PERMISSIONS.items() if not getattr(granted, name))
        if missing and not granted.administrator:
            warnings.append(f"In {guild['name']} the bot lacks {missing}. Open the invite link again.")
    for channel in settings.discord_allowed_channels:
        try:
            await api.get("/channels/{channel_id}", channel_id=channel)
        except Rejected:
            warnings.append(f"The bot cannot see channel {channel}. Check the id, and let it view the channel.")
    if (left := (await api.get("/gateway/bot"))["session_start_limit"]["remaining"]) < SCARCE:
        fix = "Check that the gateway does not keep restarting, and that no other program uses this bot."
        warnings.append(f"Only {left} connections are left for today. {fix}")
    # No warning is given about voice messages, since without that permission the audio goes as a file.
    wanted = Permissions(send_voice_messages=True, **dict.fromkeys(_PERMISSIONS, True))
    link = oauth_url(application["id"], permissions=wanted)
    return Findings(bot["username"], tuple(warnings), link)
