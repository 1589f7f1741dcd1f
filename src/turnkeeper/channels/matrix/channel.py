"""The Matrix channel: it listens by syncing, and sends each post under its delivery's key."""

import asyncio
import json
import re
import secrets
from collections.abc import Collection, Sequence
from contextlib import suppress
from hashlib import sha256
from mimetypes import guess_type

from turnkeeper.channels import REACTIONS
from turnkeeper.channels.matrix import files, history, render
from turnkeeper.channels.matrix.api import Json, MatrixApi, as_bytes, part, path, text
from turnkeeper.channels.matrix.content import VOICE
from turnkeeper.channels.matrix.listener import Listener, patiently
from turnkeeper.channels.matrix.locked import UNREAD
from turnkeeper.channels.matrix.login import Credentials
from turnkeeper.channels.matrix.megolm import ENCRYPTED, RELATION
from turnkeeper.channels.matrix.pace import Pace
from turnkeeper.channels.matrix.rooms import Room, room_and_person
from turnkeeper.channels.matrix.session import Session
from turnkeeper.channels.matrix.translate import Translator
from turnkeeper.channels.matrix.vault import Vault
from turnkeeper.core import opus
from turnkeeper.core.channel import (
    Address,
    Attachment,
    Chunk,
    Incoming,
    OverheardPost,
    Rate,
    Receiver,
    Rejected,
    SavedValues,
    TryLater,
)
from turnkeeper.core.states import State
from turnkeeper.core.text import clip

LOGIN_WAIT_S = 5  # for which a reply from before a restart waits for the login
TYPING_MS = 6000

_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Matrix:
    # Only the homeserver knows whose a token is. Whatever is stored names the user that it belongs to.
    account = "bot"
    sends_where_it_listens = True
    takes_each_key_once = True
    counts_hints_apart = True
    hint_rate = Rate(10, 1)

    def __init__(
        self, name: str, homeserver: str, given: Credentials, recovery_key: str, commands: Collection[str]
    ) -> None:
        self.name = name
        self._api = MatrixApi(homeserver)
        self._given, self._recovery_key, self._commands = given, recovery_key, commands
        self._pace = Pace()
        self._saved: SavedValues | None = None
        self._translator: Translator | None = None
        self._logged_in = asyncio.Event()

    def read_from(self, saved: SavedValues) -> None:
        self._saved = saved

    async def listen(self, inbox: Receiver) -> None:
        assert self._saved
        self._logged_in.clear()
        if self._translator:  # a send that is still under way must not write keys beside the new session's
            await self._translator.session.vault.close()
        vault = Vault(self._saved, inbox)
        session = await patiently(inbox, lambda: Session.open(self._api, vault, self._given))
        self._translator = Translator(session, self.name, self.account, self._commands)
        listener = Listener(self._translator, inbox)
        await patiently(inbox, listener.prepare)
        await patiently(inbox, lambda: session.publish_keys(self._recovery_key))
        self._logged_in.set()
        await listener.run()

    async def close(self) -> None:
        await self._api.close()

    @property
    def account_rate(self) -> Rate:
        return self._pace.rate

    def chat_rate(self, address: Address) -> Rate:
        return Rate(10, 1)

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return render.render(text, markdown=markdown)

    def respell_commands(self, notice: str) -> str:
        """Matrix clients keep a leading slash for their own commands."""
        return re.sub(rf"(?<!\S)/(?=({'|'.join(self._commands)})\b(?![/-]))", "!", notice)

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        """The homeserver takes a transaction id only once, so nothing is ever a repeat."""
        return await self._post(address, render.message(chunk) | _in_thread(address), chunk.key)

    async def find(self, address: Address, chunk: Chunk, since: float) -> str | None:
        """Sending again would do, but for a homeserver that has forgotten the id, as Synapse does after a day."""
        return await history.sent_as(await self._session(), room_and_person(address.chat)[0], chunk.key)

    async def upload(self, address: Address, chunk: Chunk, data: bytes, *, repeat: bool) -> str:
        media_type = guess_type(chunk.file)[0] or files.ANY_BYTES
        kind = "m.image" if media_type in _PICTURES else "m.file"
        if media_type.startswith(("audio/", "video/")):
            kind = f"m.{media_type.partition('/')[0]}"
        content = render.without_pings(kind, clip(chunk.caption, render.CHUNK_CHARS) or chunk.file)
        return await self._post_file(address, chunk, data, content, {"mimetype": media_type})

    async def send_voice(self, address: Address, chunk: Chunk, data: bytes) -> str:
        if not (seconds := opus.seconds(data)):
            return await self.upload(address, chunk, data, repeat=False)
        length = {"duration": round(seconds * 1000)}
        content = render.without_pings("m.audio", chunk.file) | {VOICE: {}, "org.matrix.msc1767.audio": length}
        return await self._post_file(address, chunk, data, content, length | {"mimetype": "audio/ogg"})

    async def edit(self, address: Address, platform_id: str, chunk: Chunk) -> None:
        """Each edit has a transaction id of its own, since a homeserver ignores a second body under the same one."""
        content = render.edit(platform_id, chunk)
        if chunk.key:
            await self._post(address, content, _transaction_id(chunk.key, content))
        elif not self._pace.is_slow:  # a preview's edit would take the place of a reply
            await self._post(address, content, secrets.token_hex(12))

    async def delete(self, address: Address, platform_id: str) -> None:
        await self._session()
        where = path(
            "/rooms/{}/redact/{}/{}", room_and_person(address.chat)[0], platform_id, _transaction_id(platform_id)
        )
        with self._pace.watching():
            await self._api.put(where, {})

    async def typing(self, address: Address) -> None:
        where = path("/rooms/{}/typing/{}", room_and_person(address.chat)[0], (await self._session()).user)
        await self._api.put(where, {"typing": True, "timeout": TYPING_MS})

    async def receipt(self, address: Address, platform_id: str, state: State | None) -> None:
        """Sets our one reaction. The homeserver is asked for ours, which may predate a restart."""
        session, room_id = await self._session(), room_and_person(address.chat)[0]
        event_id, wanted = platform_id.removesuffix(UNREAD), REACTIONS.get(state)
        reactions = await history.related(self._api, room_id, event_id, "m.annotation")
        ours = {text(part(one, "content", RELATION), "key"): one for one in reactions if one["sender"] == session.user}
        for emoji in ours.keys() - {wanted}:
            await self.delete(address, ours[emoji]["event_id"])
        if wanted and wanted not in ours and not self._pace.is_slow:
            content = {RELATION: {"rel_type": "m.annotation", "event_id": event_id, "key": wanted}}
            await self._send_event(room_id, "m.reaction", content, secrets.token_hex(12))

    async def download(self, attachment: Attachment) -> bytes:
        await self._session()
        return await files.download(self._api, attachment.ref)

    async def earlier(self, address: Address, before: str, limit: int) -> Sequence[OverheardPost]:
        translator = await self._ready()
        room = await translator.session.rooms.get(room_and_person(address.chat)[0])
        root = await history.fetch(self._api, room.id, address.thread)
        posts = await history.related(self._api, room.id, address.thread, "m.thread")
        end = next((place for place, post in enumerate(posts) if post["event_id"] == before), 0)
        return [await translator.heard(room, post) for post in [root, *posts[:end][-(limit - 1) :]] if post]

    async def translate(self, update: bytes) -> Sequence[Incoming]:
        translator, kept = await self._ready(), json.loads(update)
        message = await translator.translate(await translator.session.rooms.get(kept["room_id"]), kept["event"])
        return [message] if message else []

    async def _ready(self) -> Translator:
        if not self._logged_in.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._logged_in.wait(), LOGIN_WAIT_S)
        if not (self._logged_in.is_set() and self._translator):
            raise TryLater("the bot has not logged in to the homeserver yet")
        return self._translator

    async def _session(self) -> Session:
        return (await self._ready()).session

    async def _room(self, address: Address) -> Room:
        """Returns the room to post in. What was meant for one person is not posted once others can read it."""
        session, (room_id, person) = await self._session(), room_and_person(address.chat)
        room = await session.rooms.get(room_id)
        if person and not room.is_private(session.user, person):
            raise Rejected("the room is no longer private")
        if person and person not in room.members:
            raise Rejected("the person has left the room")
        return room

    async def _post_file(self, address: Address, chunk: Chunk, data: bytes, content: Json, info: Json) -> str:
        encrypted = (await self._room(address)).encryption is not None
        where = await files.upload(self._api, data, info["mimetype"], encrypted=encrypted)
        about = {"filename": chunk.file, "info": info | {"size": len(data)}}
        return await self._post(address, content | where | about | _in_thread(address), chunk.key)

    async def _post(self, address: Address, content: Json, transaction_id: str) -> str:
        room, kind = await self._room(address), "m.room.message"
        if room.encryption is not None:
            kind, content = ENCRYPTED, await (await self._session()).megolm.encrypt(room, kind, content)
        return await self._send_event(room.id, kind, content, transaction_id)

    async def _send_event(self, room_id: str, kind: str, content: Json, transaction_id: str) -> str:
        with self._pace.watching():
            sent = await self._api.put(path("/rooms/{}/send/{}/{}", room_id, kind, transaction_id), content)
        return str(sent["event_id"])


def _in_thread(address: Address) -> Json:
    if not address.thread:
        return {}
    for_older_clients = {"is_falling_back": True, "m.in_reply_to": {"event_id": address.thread}}
    return {RELATION: {"rel_type": "m.thread", "event_id": address.thread} | for_older_clients}


def _transaction_id(*parts: object) -> str:
    return sha256(as_bytes(parts)).hexdigest()[:24]
