"""Remembers what the sync token cannot tell: which chat a message went to, and how far each room has been read."""

import json
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from turnkeeper.channels.matrix.api import Json, as_bytes
from turnkeeper.channels.matrix.rooms import room_and_person
from turnkeeper.channels.matrix.session import Session
from turnkeeper.core.channel import Incoming, Receiver


@dataclass(frozen=True)
class Bookmark:
    """The last event of a room that has been dealt with. Its time serves if the homeserver has lost the event."""

    event_id: str
    sent_ms: int


class Progress:
    def __init__(self, session: Session, inbox: Receiver) -> None:
        self._vault, self._inbox = session.vault, inbox
        self._chat_prefix, self._bookmark_prefix = f"chat {session.user} ", f"bookmark {session.user} "
        self._chats: dict[str, str] = {}  # by message, for those that a restart may read again

    async def load(self) -> None:
        stored = await self._vault.starting_with(self._chat_prefix)
        self._chats = {platform_id: chat.decode() for platform_id, chat in stored.items()}

    async def admit(self, messages: Sequence[Incoming]) -> None:
        """Admits each message to the chat that was first chosen for it, and stores that choice beforehand.

        The engine knows a message by its chat and its id, and a room's chat changes when someone comes or goes. So a
        message that is read again after a crash could otherwise pass for a new one.
        """
        placed = [self._in_its_chat(message) for message in messages]
        await self._vault.commit()
        await self._inbox.admit(placed)

    def forget_chats(self, *, but_for: Container[str]) -> None:
        """Call it for the commit of a token that lies past every message so far."""
        for platform_id in [one for one in self._chats if one not in but_for]:
            del self._chats[platform_id]
            self._vault.put(self._chat_prefix + platform_id, None)

    async def bookmark(self, room_id: str) -> Bookmark | None:
        stored = await self._vault.get(self._bookmark_prefix + room_id)
        return Bookmark(*json.loads(stored)) if stored else None

    def move_bookmark(self, room_id: str, timeline: Json) -> None:
        """Notes that a sync's timeline has been dealt with."""
        if events := timeline.get("events"):
            last = events[-1]["event_id"], events[-1]["origin_server_ts"]
            self._vault.put(self._bookmark_prefix + room_id, as_bytes(last))

    def _in_its_chat(self, message: Incoming) -> Incoming:
        if message.platform_id not in self._chats:
            self._chats[message.platform_id] = message.address.chat
            self._vault.put(self._chat_prefix + message.platform_id, message.address.chat.encode())
        chat = self._chats[message.platform_id]
        if chat == message.address.chat:
            return message
        private = bool(room_and_person(chat)[1])
        address = replace(message.address, chat=chat)
        return replace(message, address=address, private=private, addressed=message.addressed or private)
