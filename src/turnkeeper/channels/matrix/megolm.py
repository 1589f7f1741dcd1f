"""Encrypts and decrypts a room's events.

Others' keys are stored, and reading with one does not change it. Our own sending keys are held in memory only, so
each start makes new ones. No crash or restored backup can then use a message index twice, and no send needs a write.
"""

import asyncio
import json
import logging
from collections import defaultdict
from dataclasses import dataclass, field
from hashlib import sha256

from vodozemac import ExportedSessionKey, GroupSession, InboundGroupSession, MegolmMessage, SessionKey

from turnkeeper.channels.matrix.api import Json, MatrixApi, as_bytes, now, part, text
from turnkeeper.channels.matrix.devices import Device, Devices
from turnkeeper.channels.matrix.olm import Olm, send_to_devices
from turnkeeper.channels.matrix.own_device import MEGOLM, OwnDevice
from turnkeeper.channels.matrix.rooms import Room
from turnkeeper.channels.matrix.vault import PICKLE_KEY, Vault
from turnkeeper.core.channel import Rejected, TryLater

log = logging.getLogger(__name__)

ENCRYPTED = "m.room.encrypted"
RELATION = "m.relates_to"
KEY_MESSAGES = 100  # after so many, or after so long, a sending key is replaced. A room may ask for less
KEY_MS = 7 * 24 * 3600 * 1000


class NoKey(Exception):
    """We have no key that decrypts the event."""


@dataclass
class _SendingKey:
    session: GroupSession = field(default_factory=GroupSession)
    made_at: float = field(default_factory=now)
    offered_to: set[Device] = field(default_factory=set)  # these may have it, since a response can be lost
    given_to: set[Device] = field(default_factory=set)

    def is_spent(self, room: Room, readers: set[Device]) -> bool:
        messages = _at_most(room.encryption, "rotation_period_msgs", KEY_MESSAGES)
        seconds = _at_most(room.encryption, "rotation_period_ms", KEY_MS) / 1000
        someone_left = not self.offered_to <= readers
        return someone_left or self.session.message_index >= messages or now() - self.made_at > seconds


def key_name(room_id: str, sender: str, session_id: str) -> str:
    """Returns the name under which a key is stored. It holds the sender, so a key opens only their own events."""
    return f"megolm {sha256(as_bytes([room_id, sender, session_id])).hexdigest()[:40]}"


def key_needed(room_id: str, event: Json) -> str:
    return key_name(room_id, text(event, "sender"), text(part(event, "content"), "session_id"))


class Megolm:
    def __init__(self, api: MatrixApi, vault: Vault, own: OwnDevice, devices: Devices, olm: Olm) -> None:
        self._api, self._vault, self._own, self._devices, self._olm = api, vault, own, devices, olm
        self._sending: dict[str, _SendingKey] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def take_key(self, sender: str, payload: Json) -> str | None:
        """Keeps the key that a device has sent, if that is what the payload is. Returns its name if it opens more."""
        content = part(payload, "content")
        try:
            if payload.get("type") == "m.room_key":
                session = InboundGroupSession(SessionKey(text(content, "session_key")))
            elif payload.get("type") == "m.forwarded_room_key":
                session = InboundGroupSession.import_session(ExportedSessionKey(text(content, "session_key")))
            else:
                return None
        except ValueError:
            return None
        name = key_name(text(content, "room_id"), sender, session.session_id)
        if (known := await self._key(name)) and known.first_known_index <= session.first_known_index:
            return None
        self._vault.put(name, session.pickle(PICKLE_KEY).encode())
        return name

    def share_again(self, user: str) -> None:
        """Has each room's next post bring its key to that user's devices once more."""
        for key in self._sending.values():
            key.given_to = {device for device in key.given_to if device.user != user}

    async def ask_for_key(self, room_id: str, event: Json) -> None:
        """Asks the sender's devices for the key. A client answers if it had meant us to have it."""
        content = part(event, "content")
        wanted = {name: text(content, name) for name in ("algorithm", "sender_key", "session_id")}
        request = {
            "action": "request",
            "body": wanted | {"room_id": room_id},
            "request_id": sha256(as_bytes(event["event_id"])).hexdigest()[:24],
            "requesting_device_id": self._own.me.device,
        }
        await send_to_devices(self._api, "m.room_key_request", {event["sender"]: {"*": request}})

    async def decrypt(self, room_id: str, event: Json) -> Json:
        """Returns the event as it would be in a room without encryption. A replay has no content. Raises `NoKey`."""
        content = part(event, "content")
        if event.get("type") != ENCRYPTED or not content:  # a redaction empties it
            return event
        if (session := await self._key(key_needed(room_id, event))) is None:
            raise NoKey
        try:
            opened = session.decrypt(MegolmMessage.from_base64(text(content, "ciphertext")))
            payload = part(json.loads(opened.plaintext))
        except (ValueError, RecursionError):  # the key may begin after this message
            raise NoKey from None
        if payload.get("room_id") != room_id:
            raise NoKey
        if await self._is_replay(event, f"{session.session_id} {opened.message_index} ".encode() + opened.plaintext):
            log.warning("%s in %s is a copy of an earlier encrypted event, and is ignored.", event["event_id"], room_id)
            return event | {"content": {}}
        relation = {RELATION: content[RELATION]} if RELATION in content else {}
        return event | {"type": text(payload, "type"), "content": part(payload, "content") | relation}

    async def encrypt(self, room: Room, kind: str, content: Json) -> Json:
        """Returns the content of an encrypted event, once the room's devices have been sent its key."""
        if part(room.encryption).get("algorithm") != MEGOLM:
            raise Rejected("the room uses a kind of encryption that is not known")
        # The homeserver must see a relation, to keep threads and edits together.
        relation = {RELATION: content[RELATION]} if RELATION in content else {}
        hidden = {name: value for name, value in content.items() if name != RELATION}
        async with self._locks[room.id]:
            session = await self._shared_key(room)
            message = session.encrypt(as_bytes({"type": kind, "content": hidden, "room_id": room.id}))
        return relation | {
            "algorithm": MEGOLM,
            "ciphertext": message.to_base64(),
            "session_id": session.session_id,
            "sender_key": self._own.identity_key,
            "device_id": self._own.me.device,
        }

    async def _is_replay(self, event: Json, message: bytes) -> bool:
        """Tells whether another event has held the same message, which is a key's id, an index and a text.

        The text counts, so that a client that uses an index twice after a crash loses nothing.
        """
        if event["sender"] == self._own.me.user:  # we act on none of our own
            return False
        name = f"seen {sha256(as_bytes(event['sender']) + message).hexdigest()[:24]}"
        this_event = sha256(as_bytes(event["event_id"])).digest()[:12]
        if (first_event := await self._vault.get(name)) is None:
            self._vault.put(name, this_event)
        return first_event not in (None, this_event)

    async def _shared_key(self, room: Room) -> GroupSession:
        me, people = self._own.me, room.readers
        readers = {one for one in await self._devices.of(people) if (one.user, one.id) != (me.user, me.device)}
        key = self._sending.get(room.id)
        if key is None or key.is_spent(room, readers):
            key = self._sending[room.id] = _SendingKey()
            own_copy = InboundGroupSession(key.session.session_key)  # to read our posts when someone replies to one
            self._vault.put(key_name(room.id, me.user, own_copy.session_id), own_copy.pickle(PICKLE_KEY).encode())
        if new := readers - key.given_to:
            content = {
                "algorithm": MEGOLM,
                "room_id": room.id,
                "session_id": key.session.session_id,
                "session_key": key.session.session_key.to_base64(),
            }
            key.offered_to |= new
            reached = await self._olm.send(new, "m.room_key", content)
            key.given_to |= reached
        if people - {me.user} and all(device.user == me.user for device in key.given_to):
            raise TryLater("nobody in the room has a device that can be sent the key")
        if key.session.message_index == 0:
            await self._vault.commit()
        return key.session

    async def _key(self, name: str) -> InboundGroupSession | None:
        stored = await self._vault.get(name)
        return InboundGroupSession.from_pickle(stored.decode(), PICKLE_KEY) if stored else None


def _at_most(settings: Json | None, name: str, most: int) -> int:
    asked = part(settings).get(name)
    return min(asked, most) if isinstance(asked, int) and asked > 0 else most
