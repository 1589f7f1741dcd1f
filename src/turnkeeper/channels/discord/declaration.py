"""Declares Discord: how its channel is built, who is let in, and how a bot is set up."""

from collections.abc import Mapping

from turnkeeper.channels.discord.settings import LABEL, DiscordSettings
from turnkeeper.config.channel_declaration import (
    AllowedPeople,
    ChannelDeclaration,
    Findings,
    Guide,
    Platform,
    import_in_thread,
)

_STEPS = (
    "At https://discord.com/developers/applications, choose New Application.",
    "On its Bot page, switch on Message Content Intent and save. Without it, Discord refuses the connection.",
    "On the same page, choose Reset Token, and paste the token here. It is not the Client Secret or the Public Key.",
    "Then open the invite link, and add the bot to a server of yours. It needs one even for direct messages.",
)


def _build(name: str, settings: DiscordSettings, commands: Mapping[str, str]) -> Platform:
    from turnkeeper.channels.discord.channel import Discord

    return Discord(
        name,
        settings.discord_bot_token.get_secret_value(),
        settings.discord_api_url,
        commands=commands,
        channels=frozenset(settings.discord_allowed_channels),
        roles=frozenset(settings.discord_allowed_roles),
        open_channels=not (settings.discord_allowed_users or settings.discord_allowed_roles),
        auto_thread=settings.discord_auto_thread,
    )


async def _ask(settings: DiscordSettings) -> Findings:
    await import_in_thread("turnkeeper.channels.discord.checks")
    from turnkeeper.channels.discord import checks

    return await checks.ask(settings)


DISCORD = ChannelDeclaration(
    name="discord",
    settings=DiscordSettings,
    is_configured=lambda settings: bool(settings.discord_bot_token),
    build=_build,
    allowed_people=lambda settings: AllowedPeople(settings.discord_allowed_users, settings.discord_admins),
    allowed_chats=lambda settings: settings.discord_allowed_channels,
    guide=Guide(LABEL, _STEPS, {"DISCORD_BOT_TOKEN": "Bot token"}, _ask, "DISCORD_API_URL"),
)
