"""Asks WhatsApp about a key for `setup` and `doctor`, without taking the agent's messages."""

from turnkeeper.channels.whatsapp.api import WhatsAppApi
from turnkeeper.channels.whatsapp.errors import BadKey
from turnkeeper.channels.whatsapp.settings import WhatsAppSettings
from turnkeeper.config.channel_declaration import Findings
from turnkeeper.config.refusal import Refused


async def ask(settings: WhatsAppSettings) -> Findings:
    api = WhatsAppApi(settings)
    try:
        await api.check_key()
    except BadKey:
        raise Refused("WhatsApp rejected the key. Copy it again from the agent's Chat info.", "token") from None
    finally:
        await api.close()
    return Findings("Your agent")
