"""Encrypts and decrypts a room's events.

Others' keys are stored, and reading with one does not change it. Our own sending keys are held in memory only, so
each start makes new ones. No crash or restored backup can then use a message index twice, and no send needs a write.

A stored key is deleted when we leave its room, and when its sender is forgotten. Our own keys to a private room go
with that room's person. A stranger's key that has opened nothing may go sooner: see `spare_keys`.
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
from turnkeeper.channels.matrix.spare_keys import SpareKeys
from turnkeeper.channels.matrix.vault import PICKLE_KEY, Vault
from turnkeeper.core.channel import Rejected, TryLater, person_mark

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
    own_copy: str = ""  # the name under which it is stored, to read our posts when someone replies to one
    # These devices may have it, since a response can be lost. Each has the key as it was at the first post that was
    # meant for it, so a device that is reached late can read what it has missed.
    offered_to: dict[Device, str] = field(default_factory=dict)
    given_to: set[Device] = field(default_factory=set)

    def is_spent(self, room: Room, readers: set[Device]) -> bool:
        messages = _at_most(room.encryption, "rotation_period_msgs", KEY_MESSAGES)
        seconds = _at_most(room.encryption, "rotation_period_ms", KEY_MS) / 1000
        someone_left = not self.offered_to.keys() <= readers
        return someone_left or self.session.message_index >= messages or now() - self.made_at > seconds


def key_name(room_id: str, sender: str, session_id: str) -> str:
    """Returns the name under which a key is stored. It holds the sender, so a key opens only their own events."""
    return f"{_prefix_of(room_id)}key {_digest(session_id)} {person_mark(sender)}"


def key_needed(room_id: str, event: Json) -> str:
    return key_name(room_id, text(event, "sender"), text(part(event, "content"), "session_id"))


def _prefix_of(room_id: str) -> str:
    return f"megolm {_digest(room_id)} "


def _digest(given_id: str) -> str:
    """Returns a short name for an id, which its sender may have made of any length."""
    return sha256(as_bytes(given_id)).hexdigest()[:24]


class Megolm:
    def __init__(
        self, api: MatrixApi, vault: Vault, own: OwnDevice, devices: Devices, olm: Olm, spare: SpareKeys
    ) -> None:
        self._api, self._vault, self._own, self._devices, self._olm = api, vault, own, devices, olm
        self._spare = spare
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
        if (known := _unpickled(await self._vault.get(name))) and known.first_known_index <= session.first_known_index:
            return None
        self._vault.put(name, session.pickle(PICKLE_KEY).encode())
        if not known:
            self._spare.add(name, sender)
        return name

    async def forget_room(self, room_id: str) -> None:
        """Deletes the keys of a room that we have left, and our notes of which messages they have opened."""
        self._sending.pop(room_id, None)
        prefix = _prefix_of(room_id)
        for name in await self._vault.starting_with(prefix):
            self._vault.put(prefix + name, None)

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
            "request_id": _digest(event["event_id"]),
            "requesting_device_id": self._own.me.device,
        }
        await send_to_devices(self._api, "m.room_key_request", {event["sender"]: {"*": request}})

    async def decrypt(self, room_id: str, event: Json) -> Json:
        """Returns the event as it would be in a room without encryption. A replay has no content. Raises `NoKey`."""
        content = part(event, "content")
        if event.get("type") != ENCRYPTED or not content:  # a redaction empties it
            return event
        if (session := await self._key_to(room_id, event)) is None:
            raise NoKey
        try:
            opened = session.decrypt(MegolmMessage.from_base64(text(content, "ciphertext")))
            payload = part(json.loads(opened.plaintext))
        except (ValueError, RecursionError):  # the key may begin after this message
            raise NoKey from None
        if payload.get("room_id") != room_id:
            raise NoKey
        self._spare.remove(key_needed(room_id, event))
        message = f"{session.session_id} {opened.message_index} ".encode() + opened.plaintext
        if await self._is_replay(room_id, event, message):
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

    async def _is_replay(self, room_id: str, event: Json, message: bytes) -> bool:
        """Tells whether another event has held the same message, which is a key's id, an index and a text.

        The text counts, so that a client that uses an index twice after a crash loses nothing.
        """
        if event["sender"] == self._own.me.user:  # we act on none of our own
            return False
        name = f"{_prefix_of(room_id)}seen {sha256(as_bytes(event['sender']) + message).hexdigest()[:24]}"
        this_event = sha256(as_bytes(event["event_id"])).digest()[:12]
        if (first_event := await self._vault.get(name)) is None:
            self._vault.put(name, this_event)
        return first_event not in (None, this_event)

    async def _shared_key(self, room: Room) -> GroupSession:
        me, people = self._own.me, room.readers
        readers = {one for one in await self._devices.of(people) if (one.user, one.id) != (me.user, me.device)}
        key = self._sending.get(room.id)
        if key is None or key.is_spent(room, readers) or not await self._vault.get(key.own_copy):
            key = self._sending[room.id] = self._new_key(room)
        await self._share(room, key, readers - key.given_to)
        if people - {me.user} and all(device.user == me.user for device in key.given_to):
            raise TryLater("nobody in the room has a device that can be sent the key")
        if key.session.message_index == 0:
            await self._vault.commit()
        return key.session

    def _new_key(self, room: Room) -> _SendingKey:
        key, me = _SendingKey(), self._own.me.user
        alone_with = [user for user in room.members if user != me and room.is_private(me, user)]
        key.own_copy = " ".join([key_name(room.id, me, key.session.session_id), *map(person_mark, alone_with)])
        self._vault.put(key.own_copy, InboundGroupSession(key.session.session_key).pickle(PICKLE_KEY).encode())
        return key

    async def _share(self, room: Room, key: _SendingKey, devices: set[Device]) -> None:
        if not devices:
            return
        as_it_is_now = key.session.session_key.to_base64()
        about = {"algorithm": MEGOLM, "room_id": room.id, "session_id": key.session.session_id}
        contents = {one: about | {"session_key": key.offered_to.setdefault(one, as_it_is_now)} for one in devices}
        reached = await self._olm.send("m.room_key", contents)
        key.given_to |= reached

    async def _key_to(self, room_id: str, event: Json) -> InboundGroupSession | None:
        name = key_needed(room_id, event)
        if event.get("sender") == self._own.me.user:  # the name of a key of ours may end with a person's mark
            return _unpickled(next(iter((await self._vault.starting_with(name)).values()), None))
        return _unpickled(await self._vault.get(name))


def _unpickled(stored: bytes | None) -> InboundGroupSession | None:
    return InboundGroupSession.from_pickle(stored.decode(), PICKLE_KEY) if stored else None


def _at_most(settings: Json | None, name: str, most: int) -> int:
    asked = part(settings).get(name)
    return min(asked, most) if isinstance(asked, int) and asked > 0 else most
