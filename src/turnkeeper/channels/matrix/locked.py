"""Remembers the messages whose keys have not come, and reads each when its key does."""

import json
from dataclasses import asdict, dataclass, replace

from turnkeeper.channels.matrix import history
from turnkeeper.channels.matrix.api import Declined, Json, as_bytes, part
from turnkeeper.channels.matrix.megolm import RELATION, NoKey, key_needed
from turnkeeper.channels.matrix.progress import Progress
from turnkeeper.channels.matrix.rooms import Room
from turnkeeper.channels.matrix.translate import Translator
from turnkeeper.core import wording
from turnkeeper.core.channel import Content, Incoming, Receiver

KEPT = 1000  # messages; the oldest goes first
KEPT_MS = 24 * 3600 * 1000

# It follows the event's id in the id of the message that stands in for it, so the real one can still be admitted.
UNREAD = " unread"

_CONTENT = Content(
    unreadable="a message whose encryption key has not reached me",
    advice=(
        "If the key comes within a day, I will read it then, after your later messages. "
        "If this keeps happening, send /discardsession in Element, and then your message again."
    ),
)
# The note also keeps a late "yes" or a late command from acting on something that its sender had not seen.
_LATE = "[This message could not be decrypted until now. It may be older than the ones before it.]"


@dataclass(frozen=True)
class _Entry:
    sent_ms: int
    room_id: str
    key: str


class Locked:
    def __init__(self, translator: Translator, progress: Progress, inbox: Receiver) -> None:
        self._progress = progress
        self._translator, self._inbox, self._session = translator, inbox, translator.session
        self._prefix = f"locked {self._session.user} "
        self._entries: dict[str, _Entry] = {}  # by event id
        self._keys_to_try: set[str] = set()

    async def load(self) -> None:
        stored = await self._session.vault.starting_with(self._prefix)
        entries = ((event_id, _Entry(**json.loads(value))) for event_id, value in stored.items())
        self._entries = dict(sorted(entries, key=lambda item: item[1].sent_ms))
        self._keys_to_try = {entry.key for entry in self._entries.values()}  # one may have come just before a crash

    def __contains__(self, event_id: object) -> bool:
        return event_id in self._entries

    def awaits(self, key: str) -> bool:
        return any(entry.key == key for entry in self._entries.values())

    def key_came(self, key: str) -> None:
        self._keys_to_try.add(key)

    def add(self, room: Room, event: Json) -> Incoming | None:
        """Remembers the event, and returns a message that stands in for it. The engine refuses that, and says why."""
        if part(event, "content", RELATION).get("rel_type") in ("m.annotation", "m.reference"):
            return None  # a reaction, a vote or a step of verifying a device
        entry = self._entries[event["event_id"]] = _Entry(
            event["origin_server_ts"], room.id, key_needed(room.id, event)
        )
        self._session.vault.put(self._prefix + event["event_id"], as_bytes(asdict(entry)))
        for oldest in list(self._entries)[:-KEPT]:
            self._remove(oldest)
        # A mention is encrypted too, so in a group it may well have been for us.
        outline = self._translator.outline(room, event)
        return replace(outline, platform_id=outline.platform_id + UNREAD, content=_CONTENT, addressed=True)

    async def try_again(self) -> None:
        """Admits the messages whose keys have come, oldest first."""
        for event_id, entry in list(self._entries.items()):
            if entry.key in self._keys_to_try:
                try:
                    message = await self._read(event_id, entry)
                except NoKey:
                    continue
                except Declined:  # we have left the room
                    message = None
                if message:
                    await self._progress.admit([message])
                self._remove(event_id)
        self._keys_to_try.clear()

    async def _read(self, event_id: str, entry: _Entry) -> Incoming | None:
        event = await history.fetch(self._session.api, entry.room_id, event_id)  # anew, since it may be deleted by now
        if not event or part(event, "unsigned").get("age", 0) > KEPT_MS:
            return None
        room = await self._session.rooms.get(entry.room_id)
        message = await self._translator.translate_or_set_aside(room, event, self._inbox)
        if message is None or message.revision or not message.content.gist:
            return message
        return replace(message, content=replace(message.content, text=wording.lines(_LATE, message.content.text)))

    def _remove(self, event_id: str) -> None:
        del self._entries[event_id]
        self._session.vault.put(self._prefix + event_id, None)
