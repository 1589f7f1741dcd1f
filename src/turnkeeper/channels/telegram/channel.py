import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any, TypeVar

from telegram import (
    Bot,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    InputFile,
    LinkPreviewOptions,
    MessageEntity,
)
from telegram.error import BadRequest

from turnkeeper.channels.telegram import photos, poller, render, updates
from turnkeeper.channels.telegram.errors import sorted_errors
from turnkeeper.channels.telegram.translate import translate
from turnkeeper.channels.telegram.transport import Transport
from turnkeeper.channels.telegram.webhook import Webhook
from turnkeeper.core.channel import Address, Attachment, Chunk, Incoming, Rate, Receiver
from turnkeeper.core.states import State

T = TypeVar("T")

REPEAT_LABEL = "\n\n(This may be a repeat.)"

_NO_LINK_PREVIEW = LinkPreviewOptions(is_disabled=True)
_REACTIONS: dict[State | None, str] = {State.WAITING: "👀", State.JOINED: "👍", State.PARKED: "😴", State.REFUSED: "🙈"}


class Telegram:
    name = "telegram"
    account_rate = hint_rate = Rate(30, 1.15)  # a send that has to connect first arrives late, near the next 30

    def __init__(self, token: str, api_url: str, hook_url: str = "", hook_secret: str = "") -> None:
        self.account, self.hook_url = token.partition(":")[0], hook_url
        self._webhook = Webhook(hook_url, hook_secret or sha256(f"webhook {token}".encode()).hexdigest())
        self._transport = Transport(api_url)
        self._bot = Bot(
            token,
            base_url=f"{api_url}/bot",
            base_file_url=f"{api_url}/file/bot",
            request=self._transport,
            get_updates_request=self._transport,
        )

    async def listen(self, inbox: Receiver) -> None:
        async with updates.greeted(self._bot, inbox) as me:
            await (self._webhook.listen if self.hook_url else poller.poll)(self._bot, me, inbox)

    async def hook(self, headers: Mapping[str, str], body: Callable[[], Awaitable[bytes]]) -> int:
        return await self._webhook.receive(headers, body)

    async def translate(self, update: bytes) -> Sequence[Incoming]:
        with sorted_errors():
            me = await self._bot.get_me()
        message = translate(json.loads(update), me)
        return [message] if message else []

    async def close(self) -> None:
        await self._transport.shutdown()

    def chat_rate(self, address: Address) -> Rate:
        """One a second with short bursts, and 20 a minute in a group."""
        return Rate(3, 9.2) if address.chat.startswith("-") else Rate(3, 3.05)

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return render.render(text, markdown=markdown)

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        rows = [[InlineKeyboardButton(button.label, callback_data=button.command)] for button in chunk.buttons]
        keyboard, thread, label = InlineKeyboardMarkup(rows) if rows else None, _thread(address), REPEAT_LABEL * repeat

        def post(**fields: Any) -> Awaitable[Any]:
            # Raw, as in the poller: only the id is needed, and to parse the rest costs as much as to send it.
            fields |= {"chat_id": address.chat, "message_thread_id": thread, "reply_markup": keyboard}
            return self._bot.do_api_request("send_Message", fields)

        with sorted_errors():
            return str((await _formatted(post, chunk, label))["message_id"])

    async def upload(self, address: Address, chunk: Chunk, data: bytes, *, repeat: bool) -> str:
        file, caption = InputFile(data, chunk.file), (chunk.caption + REPEAT_LABEL * repeat).strip()
        thread = _thread(address)
        is_photo = await asyncio.to_thread(photos.is_photo, data)
        with sorted_errors():
            if is_photo:
                with suppress(BadRequest):  # nothing was posted, so it can still go as a document
                    sent = await self._bot.send_photo(address.chat, file, caption or None, message_thread_id=thread)
                    return str(sent.message_id)
            sent = await self._bot.send_document(address.chat, file, caption or None, message_thread_id=thread)
        return str(sent.message_id)

    async def edit(self, address: Address, platform_id: str, chunk: Chunk) -> None:
        async def post(**fields: Any) -> None:
            try:
                await self._bot.edit_message_text(chat_id=address.chat, message_id=int(platform_id), **fields)
            except BadRequest as error:
                if "not modified" not in error.message:
                    raise

        with sorted_errors():
            await _formatted(post, chunk, "")

    async def delete(self, address: Address, platform_id: str) -> None:
        with sorted_errors():
            await self._bot.delete_message(address.chat, int(platform_id))

    async def typing(self, address: Address) -> None:
        with sorted_errors():
            await self._bot.send_chat_action(address.chat, "typing", message_thread_id=_thread(address))

    async def receipt(self, address: Address, platform_id: str, state: State | None) -> None:
        with sorted_errors():
            await self._bot.set_message_reaction(address.chat, int(platform_id), _REACTIONS.get(state, []))

    async def download(self, attachment: Attachment) -> bytes:
        with sorted_errors():
            return bytes(await (await self._bot.get_file(attachment.ref)).download_as_bytearray())


async def _formatted(post: Callable[..., Awaitable[T]], chunk: Chunk, label: str) -> T:
    """Falls back to plain text if Telegram refuses the formatting."""
    text = chunk.text + (" …" if chunk.partial else "") + label
    if chunk.markup:
        entities = [MessageEntity(**entity) for entity in chunk.markup]
        with suppress(BadRequest):
            return await post(text=text, entities=entities, link_preview_options=_NO_LINK_PREVIEW)
    return await post(text=text, link_preview_options=_NO_LINK_PREVIEW)


def _thread(address: Address) -> int | None:
    return int(address.thread) if address.thread else None
