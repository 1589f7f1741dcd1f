"""The Discord channel: it listens on the gateway's socket, and sends through the HTTP API."""

import asyncio
import base64
import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from mimetypes import guess_type

from discord import ButtonStyle, ComponentType, MessageFlags

from turnkeeper.channels import REACTIONS
from turnkeeper.channels.discord import render
from turnkeeper.channels.discord.api import DiscordApi, Json
from turnkeeper.channels.discord.directory import Directory
from turnkeeper.channels.discord.errors import UNKNOWN_MESSAGE, Declined
from turnkeeper.channels.discord.events import Events, messages_in
from turnkeeper.channels.discord.gateway import GatewayConnection
from turnkeeper.channels.discord.history import History
from turnkeeper.channels.discord.threads import Threads
from turnkeeper.channels.discord.translate import Translator
from turnkeeper.core import opus
from turnkeeper.core.channel import Address, Attachment, Button, Chunk, Incoming, Rate, Receiver, TryPlain
from turnkeeper.core.errors import SetupError
from turnkeeper.core.states import State
from turnkeeper.core.text import clip

_POSTS = "/channels/{channel_id}/messages"
_POST = _POSTS + "/{message_id}"
_OUR_REACTION = _POST + "/reactions/{emoji}/@me"
# Discord demands a picture of a voice message's loudness. The real one would need a decoder, so this one is level.
_WAVEFORM = base64.b64encode(bytes([128]) * 64).decode()


class Discord(History):
    button_bytes = 100
    # Discord takes 50 requests a second, and a receipt costs up to three.
    account_rate = Rate(34, 1)
    hint_rate = Rate(5, 1)

    def __init__(
        self,
        name: str,
        token: str,
        api_url: str,
        *,
        commands: Collection[str],
        channels: frozenset[str] = frozenset(),
        roles: frozenset[str] = frozenset(),
        open_channels: bool = False,
        auto_thread: bool = False,
    ) -> None:
        self.name = name
        self.account = bot_id(token)
        api = DiscordApi(token, api_url)
        directory = Directory(api, name, self.account)
        translator = Translator(self.account, directory, commands, channels, roles, open_channels, auto_thread)
        super().__init__(api, translator, Threads(api, directory, opens=auto_thread))

    async def listen(self, inbox: Receiver) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                events = Events(self._api, self._translator, self._threads, inbox, tasks)
                await GatewayConnection(self._api, events.handle, inbox.report).run()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    async def translate(self, update: bytes) -> Sequence[Incoming]:
        event = json.loads(update)
        return await messages_in(self._translator, event["t"], event["d"])

    async def close(self) -> None:
        await self._api.close()

    def chat_rate(self, address: Address) -> Rate:
        return Rate(5, 5, each_thread=True)

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return render.render(text, markdown=markdown)

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        ids = {"channel_id": await self._threads.opened(address)}
        body = _new_post(address, ids["channel_id"], chunk, repeat=repeat)
        return str((await self._api.once("POST", _POSTS, ids, json=body))["id"])

    async def upload(self, address: Address, chunk: Chunk, data: bytes, *, repeat: bool) -> str:
        ids = {"channel_id": await self._threads.opened(address)}
        body = _new_post(address, ids["channel_id"], chunk, repeat=repeat)
        media_type = guess_type(chunk.file)[0] or "application/octet-stream"
        return await self._post_file(ids, body, {"filename": chunk.file}, data, media_type)

    async def send_voice(self, address: Address, chunk: Chunk, data: bytes) -> str:
        if not chunk.plain and (seconds := opus.seconds(data)):
            ids = {"channel_id": await self._threads.opened(address)}
            body = _new_post(address, ids["channel_id"], chunk, repeat=False) | {"flags": MessageFlags.voice.flag}
            del body["content"], body["components"]  # a voice message may hold nothing else
            attachment = {"filename": chunk.file, "duration_secs": seconds, "waveform": _WAVEFORM}
            with suppress(Declined):  # it needs a permission of its own, without which it can still go as a file
                return await self._post_file(ids, body, attachment, data, "audio/ogg")
            raise TryPlain("Discord refused the voice message")
        return await self.upload(address, chunk, data, repeat=False)

    async def _post_file(self, ids: Json, body: Json, attachment: Json, data: bytes, media_type: str) -> str:
        form = [
            {"name": "payload_json", "value": json.dumps(body | {"attachments": [{"id": 0, **attachment}]})},
            {"name": "files[0]", "value": data, "filename": attachment["filename"], "content_type": media_type},
        ]
        return str((await self._api.once("POST", _POSTS, ids, form=form))["id"])

    async def edit(self, address: Address, platform_id: str, chunk: Chunk) -> None:
        await self._api.call("PATCH", _POST, await self._ids(address, platform_id), json=_body(chunk, repeat=False))

    async def delete(self, address: Address, platform_id: str) -> None:
        try:
            await self._api.call("DELETE", _POST, await self._ids(address, platform_id))
        except Declined as error:
            if error.code != UNKNOWN_MESSAGE:
                raise

    async def typing(self, address: Address) -> None:
        ids = {"channel_id": await self._threads.current(address)}
        await self._api.call("POST", "/channels/{channel_id}/typing", ids)

    async def receipt(self, address: Address, platform_id: str, state: State | None) -> None:
        """Sets our one reaction. Reactions add up, so the post is asked for ours, which may predate a restart."""
        if not platform_id.isdecimal():  # an interaction is not a post
            return
        ids = await self._ids(address, platform_id)
        wanted = {REACTIONS[state]} if state in REACTIONS else set()
        reactions = (await self._read_post(ids["channel_id"], platform_id)).get("reactions", ())
        shown = {reaction["emoji"]["name"] for reaction in reactions if reaction["me"]}
        for emoji in wanted - shown:
            await self._api.call("PUT", _OUR_REACTION, ids | {"emoji": emoji})
        for emoji in shown - wanted:
            await self._api.call("DELETE", _OUR_REACTION, ids | {"emoji": emoji})

    async def download(self, attachment: Attachment) -> bytes:
        return await self._api.download(attachment.ref)

    async def _ids(self, address: Address, post_id: str) -> Json:
        return {"channel_id": await self._threads.holding(address, post_id), "message_id": post_id}


def bot_id(token: str) -> str:
    """Returns the bot's user id, which is the first part of its token."""
    try:
        return str(int(base64.urlsafe_b64decode(token.partition(".")[0] + "==")))
    except ValueError:
        fix = "Copy it from the Bot page of the Developer Portal."
        raise SetupError(f"DISCORD_BOT_TOKEN is not a bot's token. {fix}") from None


def _new_post(address: Address, channel_id: str, chunk: Chunk, *, repeat: bool) -> Json:
    body = _body(chunk, repeat=repeat)
    if chunk.key:
        body |= {"nonce": chunk.key, "enforce_nonce": True}
    if address.thread not in ("", channel_id):  # the thread was refused, so this replies to its first post
        body["message_reference"] = {"message_id": address.thread, "fail_if_not_exists": False}
    return body


def _body(chunk: Chunk, *, repeat: bool) -> Json:
    buttons = [_button(button) for button in chunk.buttons[:25]]  # five rows of five
    rows = [buttons[first : first + 5] for first in range(0, len(buttons), 5)]
    return {
        "content": render.content(chunk, repeat=repeat),
        "components": [{"type": ComponentType.action_row.value, "components": row} for row in rows],
        "allowed_mentions": {"parse": []},
        "flags": MessageFlags.suppress_embeds.flag,
    }


def _button(button: Button) -> Json:
    style = ButtonStyle.primary if button.kind.startswith("allow") else ButtonStyle.secondary
    label = clip(button.label, 80)
    return {"type": ComponentType.button.value, "style": style.value, "label": label, "custom_id": button.command}
