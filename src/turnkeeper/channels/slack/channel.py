"""The Slack channel: it listens in Socket Mode, and sends through the Web API."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

from turnkeeper.channels.slack import files, render
from turnkeeper.channels.slack.api import Json, SlackApi
from turnkeeper.channels.slack.errors import Declined
from turnkeeper.channels.slack.history import History
from turnkeeper.channels.slack.listener import Listener
from turnkeeper.channels.slack.translate import ACCOUNT, Translator
from turnkeeper.core.channel import Address, Attachment, Chunk, Incoming, Rate, Receiver, TryPlain
from turnkeeper.core.states import State

RECEIPTS_KEPT = 2000

_REACTIONS: dict[State | None, str] = {
    State.WAITING: "eyes",
    State.JOINED: "+1",
    State.PARKED: "sleeping",
    State.REFUSED: "see_no_evil",
}
_BAD_BLOCKS = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long")

_NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}  # Slack would fetch the address to make one


class Slack(History):
    account = ACCOUNT
    button_bytes = 2000
    account_rate = Rate(300, 60)  # Slack says "several hundred" a minute
    hint_rate = Rate(6, 10)  # at most 36 a minute, which leaves some of chat.update's 50 for final edits
    edit_rate = delete_rate = Rate(50, 60)
    upload_rate = Rate(100, 60)  # of each of the two methods that an upload calls

    def __init__(
        self,
        name: str,
        token: str,
        app_token: str,
        api_url: str,
        *,
        commands: Collection[str],
        channels: frozenset[str] = frozenset(),
        open_channels: bool = False,
    ) -> None:
        self.name = name
        api = SlackApi(token, api_url)
        super().__init__(api, Translator(name, api, commands, channels, open_channels))
        self._app_token = app_token
        self._command_slash = re.compile(rf"(?<!\S)/(?=({'|'.join(commands)})\b(?![/-]))")
        self._reactions: dict[tuple[str, str], str] = {}  # Slack adds and removes them, and cannot replace one

    async def listen(self, inbox: Receiver) -> None:
        await Listener(self._api, self._app_token, self._translator, inbox).run()

    async def translate(self, update: bytes) -> Sequence[Incoming]:
        message = await self._translator.envelope(json.loads(update)["payload"])
        return [message] if message else []

    async def close(self) -> None:
        await self._api.close()

    def chat_rate(self, address: Address) -> Rate:
        """Returns one a second with short bursts, for a channel and its threads together."""
        return Rate(3, 3)

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return render.render(text, markdown=markdown)

    def respell_commands(self, notice: str) -> str:
        """Writes "!" for the slash, which Slack keeps for its own commands."""
        return self._command_slash.sub("!", notice)

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        metadata = {"event_type": "turnkeeper_delivery", "event_payload": {"key": chunk.key}}
        quiet = {"mrkdwn": False, **_NO_PREVIEWS}
        where = {"channel": address.chat, "thread_ts": address.thread}
        sent = await self._write("chat.postMessage", chunk, repeat=repeat, metadata=metadata, **where, **quiet)
        return str(sent["ts"])

    async def upload(self, address: Address, chunk: Chunk, data: bytes, *, repeat: bool) -> str:
        file = await files.stage(self._api, chunk.file, data)
        await self._api.call(
            "files.completeUploadExternal",
            files=[{"id": file}],
            channel_id=address.chat,
            thread_ts=address.thread,
            blocks=render.caption(chunk, repeat=repeat),
        )
        return file

    async def edit(self, address: Address, platform_id: str, chunk: Chunk) -> None:
        await self._write("chat.update", chunk, repeat=False, channel=address.chat, ts=platform_id, **_NO_PREVIEWS)

    async def delete(self, address: Address, platform_id: str) -> None:
        await self._ensure("chat.delete", "message_not_found", channel=address.chat, ts=platform_id)

    async def receipt(self, address: Address, platform_id: str, state: State | None) -> None:
        key = (address.chat, platform_id)
        post = {"channel": address.chat, "timestamp": platform_id}
        if platform_id.startswith("press-"):
            return
        old, new = self._reactions.get(key), _REACTIONS.get(state)
        if old is None and float(platform_id) < await self._api.started_at():
            await self._remove_earlier_reaction(post, but=new)
        elif old and old != new:
            await self._ensure("reactions.remove", "no_reaction", name=old, **post)
            self._reactions.pop(key, None)
        if new and new != old:
            self._reactions[key] = new
            if len(self._reactions) > RECEIPTS_KEPT:
                del self._reactions[next(iter(self._reactions))]
            await self._ensure("reactions.add", "already_reacted", name=new, **post)

    async def _remove_earlier_reaction(self, post: dict[str, str], *, but: str | None) -> None:
        """Removes a receipt from before the start, if there is one. The app has no scope for reading reactions."""
        for name in (_REACTIONS[State.WAITING], _REACTIONS[State.PARKED], _REACTIONS[State.JOINED]):
            if name != but and await self._ensure("reactions.remove", "no_reaction", name=name, **post):
                return

    async def download(self, attachment: Attachment) -> bytes:
        return await files.download(self._api, attachment)

    async def _write(self, method: str, chunk: Chunk, *, repeat: bool, **fields: Any) -> Json:
        """Posts or edits with the chunk's formatting, unless Slack has refused that."""
        try:
            return await self._api.call(method, **fields, **render.fields(chunk, repeat=repeat, plain=chunk.plain))
        except Declined as error:
            if error.code in _BAD_BLOCKS and not chunk.plain:
                raise TryPlain("Slack refused the formatting") from error
            raise

    async def _ensure(self, method: str, already: str, **fields: Any) -> bool:
        """Makes a call, and returns whether it was needed. The error code `already` means that it was not."""
        try:
            await self._api.call(method, **fields)
        except Declined as error:
            if error.code != already:
                raise
            return False
        return True
