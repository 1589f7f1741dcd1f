import asyncio
import base64
import json
from collections.abc import Collection, Sequence
from mimetypes import guess_type

from discord import ButtonStyle, ComponentType, MessageFlags

from turnkeeper.channels.discord import render
from turnkeeper.channels.discord.api import Api, Json
from turnkeeper.channels.discord.directory import Directory
from turnkeeper.channels.discord.errors import UNKNOWN_MESSAGE, Declined
from turnkeeper.channels.discord.events import Events, messages_in
from turnkeeper.channels.discord.gateway import Gateway
from turnkeeper.channels.discord.history import History
from turnkeeper.channels.discord.threads import Threads
from turnkeeper.channels.discord.translate import Translator
from turnkeeper.core.channel import Address, Attachment, Button, Chunk, Incoming, Missed, OverheardPost, Rate, Receiver
from turnkeeper.core.errors import SetupError
from turnkeeper.core.states import State
from turnkeeper.core.text import clip

_POSTS = "/channels/{channel_id}/messages"
_POST = _POSTS + "/{message_id}"
_REACTIONS: dict[State | None, str] = {State.WAITING: "👀", State.JOINED: "👍", State.PARKED: "😴", State.REFUSED: "🙈"}


class Discord:
    name = "discord"
    # Discord takes 50 requests a second, and a receipt costs up to three.
    account_rate = Rate(34, 1.05)
    hint_rate = Rate(5, 1.05)

    def __init__(
        self,
        token: str,
        api_url: str,
        *,
        commands: Collection[str],
        channels: frozenset[str] = frozenset(),
        roles: frozenset[str] = frozenset(),
        open_channels: bool = False,
        auto_thread: bool = False,
    ) -> None:
        self.account = bot_id(token)
        self._api = Api(token, api_url)
        directory = Directory(self._api, self.account)
        self._translator = Translator(self.account, directory, commands, channels, roles, open_channels, auto_thread)
        self._threads = Threads(self._api, directory, opens=auto_thread)
        self._history = History(self._api, self._translator, self._threads)

    async def listen(self, inbox: Receiver) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                events = Events(self._api, self._translator, self._threads, inbox, tasks)
                await Gateway(self._api, events.handle, inbox.report).run()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    async def translate(self, update: bytes) -> Sequence[Incoming]:
        event = json.loads(update)
        return await messages_in(self._translator, event["t"], event["d"])

    async def close(self) -> None:
        await self._api.close()

    def chat_rate(self, address: Address) -> Rate:
        return Rate(5, 5.1, each_thread=True)

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return render.render(text, markdown=markdown)

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        ids, body = await self._new_post(address, chunk, repeat)
        return str((await self._api.once("POST", _POSTS, ids, json=body))["id"])

    async def upload(self, address: Address, chunk: Chunk, data: bytes, *, repeat: bool) -> str:
        ids, body = await self._new_post(address, chunk, repeat)
        media_type = guess_type(chunk.file)[0] or "application/octet-stream"
        form = [
            {"name": "payload_json", "value": json.dumps(body | {"attachments": [{"id": 0, "filename": chunk.file}]})},
            {"name": "files[0]", "value": data, "filename": chunk.file, "content_type": media_type},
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
        """Reactions add up, so the post is asked which of ours it has, perhaps from before a restart."""
        if not platform_id.isdecimal():  # an interaction is not a post
            return
        ids, wanted = await self._ids(address, platform_id), {_REACTIONS[state]} if state in _REACTIONS else set()
        reactions = (await self._history.post(ids["channel_id"], platform_id)).get("reactions", ())
        shown = {reaction["emoji"]["name"] for reaction in reactions if reaction["me"]}
        for method, emojis in (("PUT", wanted - shown), ("DELETE", shown - wanted)):
            for emoji in emojis:
                await self._api.call(method, _POST + "/reactions/{emoji}/@me", ids | {"emoji": emoji})

    async def download(self, attachment: Attachment) -> bytes:
        return await self._api.download(attachment.ref)

    async def find(self, address: Address, chunk: Chunk, since: float) -> str | None:
        return await self._history.find(address, chunk, since)

    async def places(
        self, latest: Sequence[Address], older: Sequence[Address], since: float
    ) -> tuple[Sequence[Address], Sequence[Address]]:
        return await self._history.places(latest, older, since)

    async def missed(self, address: Address, since: float) -> Missed:
        return await self._history.missed(address, since)

    async def earlier(self, address: Address, before: str, limit: int) -> Sequence[OverheardPost]:
        return await self._history.earlier(address, before, limit)

    async def _ids(self, address: Address, post_id: str) -> Json:
        return {"channel_id": await self._threads.holding(address, post_id), "message_id": post_id}

    async def _new_post(self, address: Address, chunk: Chunk, repeat: bool) -> tuple[Json, Json]:
        channel_id, body = await self._threads.opened(address), _body(chunk, repeat=repeat)
        if chunk.key:
            body |= {"nonce": chunk.key, "enforce_nonce": True}
        if address.thread not in ("", channel_id):
            body["message_reference"] = {"message_id": address.thread, "fail_if_not_exists": False}
        return {"channel_id": channel_id}, body


def bot_id(token: str) -> str:
    try:
        return str(int(base64.urlsafe_b64decode(token.partition(".")[0] + "==")))
    except ValueError:
        fix = "Copy it from the Bot page of the Developer Portal."
        raise SetupError(f"DISCORD_BOT_TOKEN is not a bot's token. {fix}") from None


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
