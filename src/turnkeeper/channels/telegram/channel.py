"""The Telegram channel: it listens by polling or by a webhook, and sends through the Bot API."""

import asyncio
import json
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Any, TypeVar

from turnkeeper.channels import REACTIONS, labelled
from turnkeeper.channels import REPEAT_LABEL as REPEAT_LABEL
from turnkeeper.channels.telegram import photos, poller, render, updates
from turnkeeper.channels.telegram.api import TelegramApi, Upload
from turnkeeper.channels.telegram.errors import BadRequest, NotModified
from turnkeeper.channels.telegram.translate import translate
from turnkeeper.channels.telegram.webhook import Webhook
from turnkeeper.core import opus
from turnkeeper.core.channel import Address, Attachment, Chunk, Incoming, Rate, Receiver, TryPlain
from turnkeeper.core.states import State

T = TypeVar("T")

_NO_LINK_PREVIEW = {"is_disabled": True}


class Telegram:
    chat_id_is_user_id = True
    button_bytes = 64
    account_rate = hint_rate = Rate(30, 1)

    def __init__(self, name: str, token: str, api_url: str, hook_url: str = "", hook_secret: str = "") -> None:
        self.name = name
        self.account = token.partition(":")[0]
        self.hook_url = hook_url
        self._api = TelegramApi(token, api_url)
        self._webhook = Webhook(self._api, hook_url, hook_secret or sha256(f"webhook {token}".encode()).hexdigest())

    async def listen(self, inbox: Receiver) -> None:
        async with updates.started(self._api, self.name, inbox) as reader:
            if self.hook_url:
                await self._webhook.listen(reader)
            else:
                await poller.poll(self._api, reader)

    async def hook(self, headers: Mapping[str, str], body: Callable[[], Awaitable[bytes]]) -> int:
        return await self._webhook.receive(headers, body)

    async def translate(self, update: bytes) -> Sequence[Incoming]:
        bot = await self._api.bot()
        message = translate(json.loads(update), self.name, bot)
        return [message] if message else []

    async def close(self) -> None:
        await self._api.close()

    def chat_rate(self, address: Address) -> Rate:
        """Returns one a second with short bursts, and in a group few enough that no minute has more than 20."""
        is_group = address.chat.startswith("-")
        return Rate(3, 10) if is_group else Rate(3, 3)

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return render.render(text, markdown=markdown)

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        rows = [[{"text": button.label, "callback_data": button.command}] for button in chunk.buttons]
        keyboard = {"inline_keyboard": rows} if rows else None
        post = partial(self._api.post, "sendMessage", **_where(address), reply_markup=keyboard)
        return await _write(post, chunk, repeat=repeat)

    async def upload(self, address: Address, chunk: Chunk, data: bytes, *, repeat: bool) -> str:
        file = Upload(chunk.file, data)
        caption = labelled(chunk.caption, repeat=repeat).strip() or None
        if not chunk.plain and await asyncio.to_thread(photos.is_photo, data):
            with suppress(BadRequest):  # nothing was posted, so it can still go as a document
                return await self._api.post("sendPhoto", **_where(address), photo=file, caption=caption)
            raise TryPlain("Telegram refused the photo")
        return await self._api.post("sendDocument", **_where(address), document=file, caption=caption)

    async def send_voice(self, address: Address, chunk: Chunk, data: bytes) -> str:
        file, seconds = Upload(chunk.file, data), opus.seconds(data)
        if not chunk.plain and (seconds or chunk.file.endswith(".mp3")):
            duration = math.ceil(seconds) if seconds else None
            with suppress(BadRequest):  # a person or a group can forbid voice messages, and still take files
                return await self._api.post("sendVoice", **_where(address), voice=file, duration=duration)
            raise TryPlain("Telegram refused the voice message")
        # Or Telegram may take the file for a voice message again.
        return await self._api.post(
            "sendDocument", **_where(address), document=file, disable_content_type_detection=True
        )

    async def edit(self, address: Address, platform_id: str, chunk: Chunk) -> None:
        async def change(**fields: Any) -> None:
            with suppress(NotModified):
                await self._api.call("editMessageText", chat_id=address.chat, message_id=platform_id, **fields)

        await _write(change, chunk, repeat=False)

    async def delete(self, address: Address, platform_id: str) -> None:
        await self._api.call("deleteMessage", chat_id=address.chat, message_id=platform_id)

    async def typing(self, address: Address) -> None:
        await self._api.call("sendChatAction", **_where(address), action="typing")

    async def receipt(self, address: Address, platform_id: str, state: State | None) -> None:
        if not platform_id.isdecimal():  # a button's press is not a post
            return
        reaction = [{"type": "emoji", "emoji": REACTIONS[state]}] if state in REACTIONS else []
        await self._api.call("setMessageReaction", chat_id=address.chat, message_id=platform_id, reaction=reaction)

    async def download(self, attachment: Attachment) -> bytes:
        return await self._api.download(attachment.ref)


async def _write(call: Callable[..., Awaitable[T]], chunk: Chunk, *, repeat: bool) -> T:
    """Makes the call with the chunk's text, and with its formatting unless Telegram has refused that."""
    text = labelled(chunk.text, partial=chunk.partial, repeat=repeat)
    if chunk.markup and not chunk.plain:
        with suppress(BadRequest):
            return await call(text=text, entities=chunk.markup, link_preview_options=_NO_LINK_PREVIEW)
        raise TryPlain("Telegram refused the formatting")
    return await call(text=text, link_preview_options=_NO_LINK_PREVIEW)


def _where(address: Address) -> dict[str, Any]:
    return {"chat_id": address.chat, "message_thread_id": address.thread or None}
