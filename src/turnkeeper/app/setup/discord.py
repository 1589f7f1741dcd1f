"""Setting up Discord: the steps, and what can be asked about a bot without connecting for events."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from turnkeeper.app.setup.findings import Findings
from turnkeeper.app.setup.saving import Refused
from turnkeeper.config.settings import Settings
from turnkeeper.core.channel import Rejected, SendError
from turnkeeper.core.text import Mask

if TYPE_CHECKING:
    from turnkeeper.channels.discord.api import Api

ANSWER_S = 15
LABEL = "Discord"
FIELDS = {"DISCORD_BOT_TOKEN": "Bot token"}
STEPS = (
    "At https://discord.com/developers/applications, choose New Application.",
    "On its Bot page, switch on Message Content Intent and save. Without it, Discord refuses the connection.",
    "On the same page, choose Reset Token, and paste the token here. It is not the Client Secret or the Public Key.",
    "Then open the invite link, and add the bot to a server of yours. It needs one even for direct messages.",
)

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


async def check(settings: Settings) -> Findings:
    await asyncio.to_thread(import_module, "discord")  # slow, and a running server's chats should not wait for it
    from turnkeeper.channels.discord.api import Api
    from turnkeeper.channels.discord.errors import BAD_TOKEN, Unauthorized

    api = Api(settings.discord_bot_token.get_secret_value(), settings.discord_api_url)
    try:
        async with asyncio.timeout(ANSWER_S):
            return await _ask(api, settings)
    except Unauthorized:
        raise Refused(BAD_TOKEN, _FIELD) from None
    except (SendError, TimeoutError, LookupError, TypeError) as error:  # a proxy may answer with other JSON
        cause = f"no answer within {ANSWER_S} s" if isinstance(error, TimeoutError) else error
        fix = "Check the network, and DISCORD_API_URL if it is set."
        raise Refused(Mask(settings.secrets)(f"The bot could not be checked: {cause}. {fix}")) from None
    finally:
        await api.close()


async def _ask(api: "Api", settings: Settings) -> Findings:
    from discord import ApplicationFlags, Permissions
    from discord.utils import oauth_url

    from turnkeeper.channels.discord.errors import NO_INTENT
    from turnkeeper.channels.discord.gateway import SCARCE

    bot, application = await api.get("/users/@me"), await api.get("/applications/@me")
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
        warnings.append(f"Only {left} connections are left for today. Look for a crash loop, or a second program.")
    link = oauth_url(application["id"], permissions=Permissions(**dict.fromkeys(_PERMISSIONS, True)))
    return Findings(bot["username"], tuple(warnings), link)
