"""The WhatsApp channel: it listens by polling, and sends through the Agent Platform."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256

from turnkeeper.channels.whatsapp import cursor, files, render, translate
from turnkeeper.channels.whatsapp.allowance import TWELVE_A_MINUTE
from turnkeeper.channels.whatsapp.api import WhatsAppApi
from turnkeeper.channels.whatsapp.errors import BadRequest
from turnkeeper.channels.whatsapp.poller import Poller
from turnkeeper.channels.whatsapp.settings import WhatsAppSettings
from turnkeeper.core.channel import Address, Attachment, Chunk, Incoming, Rate, Receiver, SavedValues, TryPlain

TYPING_EVERY_S = 13  # it shows for 25 s or until the next post, and the engine may skip a turn or two


class WhatsApp:
    account = "agent"  # a key does not tell whose it is, and the conversation must outlast a new key
    chat_id_is_user_id = True
    names_quotes_only = True
    account_rate = hint_rate = TWELVE_A_MINUTE
    counts_hints_apart = True

    _saved: SavedValues

    def __init__(self, name: str, settings: WhatsAppSettings) -> None:
        self.name = name
        self._api = WhatsAppApi(settings)
        self._key_digest = sha256(settings.whatsapp_agent_key.get_secret_value().encode()).hexdigest()[:16]
        self._next_typing_at = 0.0

    def read_from(self, saved: SavedValues) -> None:
        self._saved = saved

    async def listen(self, inbox: Receiver) -> None:
        await Poller(self._api, inbox, self.name, self.account, self._key_digest).run(await cursor.load(self._saved))

    async def translate(self, update: bytes) -> Sequence[Incoming]:
        message = translate.translate(json.loads(update), self.name, self.account)
        return [message] if message else []

    async def close(self) -> None:
        await self._api.close()

    def chat_rate(self, address: Address) -> Rate:
        return TWELVE_A_MINUTE

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return render.render(text, markdown=markdown)

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        self._next_typing_at = 0.0
        return await self._api.post(address.chat, "text", {"body": render.body(chunk, repeat=repeat)})

    async def upload(self, address: Address, chunk: Chunk, data: bytes, *, repeat: bool) -> str:
        self._next_typing_at = 0.0
        caption = render.caption(chunk, repeat=repeat)
        document = files.as_document(chunk.file, data)
        shown = await asyncio.to_thread(files.as_shown_in_chat, chunk.file, data, has_caption=bool(caption))
        if shown and not chunk.plain:
            with suppress(BadRequest):  # nothing was posted, so it can still go as a document
                return await self._post_file(address, chunk.file, data, shown, caption)
            raise TryPlain(f"WhatsApp refused the {shown.kind}")
        return await self._post_file(address, chunk.file, data, document, caption)

    async def _post_file(self, address: Address, name: str, data: bytes, form: files.Form, caption: str) -> str:
        payload = {"id": await self._api.upload(name, form.media_type, data)}
        if caption:
            payload["caption"] = caption
        if form.kind == "document":
            payload["filename"] = name
        return await self._api.post(address.chat, form.kind, payload)

    async def typing(self, address: Address) -> None:
        now = asyncio.get_running_loop().time()
        if now < self._next_typing_at:
            return
        # It is read from the store, since another node may be the one that polls.
        if (place := await cursor.load(self._saved)) and place.latest_message:
            self._next_typing_at = now + TYPING_EVERY_S
            await self._api.mark_read(place.latest_message, typing=True)

    async def download(self, attachment: Attachment) -> bytes:
        return await self._api.download(attachment.ref)
