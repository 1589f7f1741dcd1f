"""Asks WhatsApp about a key for `setup` and `doctor`, without taking the agent's messages."""

from turnkeeper.channels.whatsapp.api import WhatsAppApi
from turnkeeper.channels.whatsapp.errors import BadKey
from turnkeeper.channels.whatsapp.settings import META_MEDIA_URL, WhatsAppSettings
from turnkeeper.config.channel_declaration import Findings
from turnkeeper.config.refusal import Refused

_NO_MEDIA_URL = (
    f"WhatsApp serves the files that you send from {META_MEDIA_URL}, and asks for the key there. "
    "To allow that, set WHATSAPP_MEDIA_URL to that address."
)


async def ask(settings: WhatsAppSettings) -> Findings:
    api = WhatsAppApi(settings)
    try:
        await api.check_key()
    except BadKey:
        raise Refused("WhatsApp rejected the key. Copy it again from the agent's Chat info.", "token") from None
    finally:
        await api.close()
    return Findings("your agent", () if settings.whatsapp_media_url else (_NO_MEDIA_URL,))
