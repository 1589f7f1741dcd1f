"""Declares WhatsApp: how its channel is built, who is let in, and how an agent is set up."""

from collections.abc import Mapping

from turnkeeper.channels.whatsapp.settings import LABEL, WhatsAppSettings
from turnkeeper.config.channel_declaration import (
    AllowedPeople,
    ChannelDeclaration,
    Findings,
    Guide,
    Platform,
    import_in_thread,
)

_STEPS = (
    "In WhatsApp on your phone, open Settings, then Agents. It is a beta, and not every account has it.",
    "Create an agent. It can talk only to you, and its chat is not end-to-end encrypted.",
    "Open the agent's chat, then Chat info, then API key. Copy the key, and paste it here.",
)


def _build(name: str, settings: WhatsAppSettings, commands: Mapping[str, str]) -> Platform:
    from turnkeeper.channels.whatsapp.channel import WhatsApp

    return WhatsApp(name, settings)


async def _ask(settings: WhatsAppSettings) -> Findings:
    await import_in_thread("turnkeeper.channels.whatsapp.checks")
    from turnkeeper.channels.whatsapp import checks

    return await checks.ask(settings)


WHATSAPP = ChannelDeclaration(
    name="whatsapp",
    settings=WhatsAppSettings,
    is_configured=lambda settings: bool(settings.whatsapp_agent_key),
    build=_build,
    allowed_people=lambda settings: AllowedPeople(settings.whatsapp_allowed_users, settings.whatsapp_admins),
    guide=Guide(LABEL, _STEPS, {"WHATSAPP_AGENT_KEY": "Agent's API key"}, _ask, "WHATSAPP_API_URL"),
)
