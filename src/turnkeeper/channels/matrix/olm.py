"""Exchanges encrypted messages with single devices. That is how a room's keys travel.

The first message to a device after each start begins a new session. A stored session may have come from a backup, and
the device would reject a message from a ratchet position that it has seen already.
"""

import asyncio
import json
import logging
import math
import secrets
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress

from vodozemac import AnyOlmMessage, Curve25519PublicKey, Session

from turnkeeper.channels.matrix import signing
from turnkeeper.channels.matrix.api import Json, MatrixApi, as_bytes, now, part, path, repeatable, text
from turnkeeper.channels.matrix.devices import FEDERATION_MS, Device, Devices
from turnkeeper.channels.matrix.own_device import OLM, ONE_TIME, OwnDevice
from turnkeeper.channels.matrix.spare_keys import SpareKeys
from turnkeeper.channels.matrix.vault import PICKLE_KEY, Vault
from turnkeeper.core.channel import person_mark

log = logging.getLogger(__name__)

SESSIONS = 20  # with one device; the one that was used longest ago goes first
CLAIM_AGAIN_S = 60  # after a device had no one-time key left
MEND_AGAIN_S = 3600  # as the specification asks
DEVICES_AT_ONCE = 100  # in one request

# A device's user and identity key. Anyone can list another's key as their own, so the key alone names no device.
_Peer = tuple[str, str]


def _peer(device: Device) -> _Peer:
    return device.user, device.identity_key


class Olm:
    def __init__(self, api: MatrixApi, vault: Vault, own: OwnDevice, devices: Devices, spare: SpareKeys) -> None:
        self._api, self._vault, self._own, self._devices, self._spare = api, vault, own, devices, spare
        self._ratchets = asyncio.Lock()  # held from reading a device's sessions until their change is noted
        self._claiming = asyncio.Lock()
        self._wanted: set[Device] = set()  # one request claims for all that anyone is waiting for
        self._claim_at: dict[_Peer, float] = {}  # when each device is next due a new session
        self._mended_at: dict[_Peer, float] = {}
        self._broken: set[_Peer] = set()  # the devices that we could not read

    async def receive(self, event: Json, take: Callable[[str, Json], Awaitable[None]]) -> None:
        """Decrypts a message, and gives `take` its sender and payload. Its changes are committed with ours."""
        sender, sender_key = text(event, "sender"), text(part(event, "content"), "sender_key")
        ours = part(event, "content", "ciphertext", self._own.identity_key)
        try:
            their_key = Curve25519PublicKey.from_base64(sender_key)
            message = AnyOlmMessage.from_parts(ours["type"], signing.decode(ours["body"]))
        except (LookupError, TypeError, ValueError, OverflowError):
            return
        async with self._ratchets:
            sessions = await self._sessions((sender, sender_key))
            if (opened := self._decrypt(sessions, their_key, message)) is None:
                log.info("A message from a device of %s could not be decrypted. It may have come twice.", sender)
                self._broken.add((sender, sender_key))
                return
            session, plaintext = opened
            if payload := self._checked(sender, plaintext):
                await take(sender, payload)
            self._note((sender, sender_key), session, sessions)
            if session not in sessions:  # it has used up a one-time key
                self._own.note_change()

    async def mend(self) -> None:
        """Begins a new session with each device whose message could not be read, so that its next one can be."""
        while self._broken:
            user, key = peer = self._broken.pop()
            if peer not in self._mended_at or now() - self._mended_at[peer] > MEND_AGAIN_S:
                theirs = [device for device in await self._devices.of([user]) if device.identity_key == key]
                self._claim_at.pop(peer, None)
                if await self.send("m.dummy", {device: {} for device in theirs}):
                    self._mended_at[peer] = now()

    async def send(self, kind: str, contents: Mapping[Device, Json]) -> set[Device]:
        """Sends each device an event with its content, and returns the devices to which that could be done."""
        for peer in map(_peer, contents):
            if self._claim_at.get(peer) == math.inf and not await self._vault.get(self._key_of(peer)):
                self._claim_at.pop(peer, None)  # its sessions were deleted, as spare ones or a forgotten user's
        await self._begin_sessions(contents)
        messages = {}
        for device, content in contents.items():
            if message := await self._encrypt(device, kind, content):
                messages[device] = message
        await self._vault.commit()
        reached = list(messages)
        for first in range(0, len(reached), DEVICES_AT_ONCE):
            by_user: dict[str, Json] = {}
            for device in reached[first : first + DEVICES_AT_ONCE]:
                by_user.setdefault(device.user, {})[device.id] = messages[device]
            await send_to_devices(self._api, "m.room.encrypted", by_user)
        return set(reached)

    def _decrypt(
        self, sessions: list[Session], their_key: Curve25519PublicKey, message: AnyOlmMessage
    ) -> tuple[Session, bytes] | None:
        opening = message.to_pre_key()
        for session in sessions:
            with suppress(ValueError):
                return session, session.decrypt(message)
            if opening and session.session_matches(opening):
                return None
        with suppress(ValueError):
            return self._own.account.create_inbound_session(their_key, opening) if opening else None
        return None

    def _checked(self, sender: str, plaintext: bytes) -> Json:
        """Returns the payload, unless it was written by or for someone else and has only been passed on."""
        try:
            payload = part(json.loads(plaintext))
        except (ValueError, RecursionError):
            return {}
        named = payload.get("sender"), payload.get("recipient"), part(payload, "recipient_keys").get("ed25519")
        return payload if named == (sender, self._own.me.user, self._own.signing_key) else {}

    async def _begin_sessions(self, devices: Collection[Device]) -> None:
        """Begins a session with each device that is due one. Without a one-time key, an older session has to do."""
        if not any(map(self._is_due, devices)):
            return
        self._wanted.update(devices)
        async with self._claiming:
            if not any(map(self._is_due, devices)):
                return
            due = [device for device in self._wanted.union(devices) if self._is_due(device)]
            self._wanted = set()
            request: dict[str, Json] = {}
            for device in due:
                request.setdefault(device.user, {})[device.id] = ONE_TIME
            answer = await self._api.post("/keys/claim", {"one_time_keys": request, "timeout": FEDERATION_MS})
            for device in due:
                began = await self._begin_session(device, part(answer, "one_time_keys", device.user, device.id))
                self._claim_at[_peer(device)] = math.inf if began else now() + CLAIM_AGAIN_S

    def _is_due(self, device: Device) -> bool:
        return self._claim_at.get(_peer(device), 0) <= now()

    async def _begin_session(self, device: Device, claimed: Json) -> bool:
        offer = part(next(iter(claimed.values()), None))
        if not signing.is_signed(offer, device.user, device.id, device.signing_key):
            return False
        try:
            keys = map(Curve25519PublicKey.from_base64, (device.identity_key, text(offer, "key")))
            session = self._own.account.create_outbound_session(*keys)
        except ValueError:
            return False
        async with self._ratchets:
            self._note(_peer(device), session, await self._sessions(_peer(device)))
        return True

    async def _encrypt(self, device: Device, kind: str, content: Json) -> Json | None:
        own = self._own
        payload = {
            "type": kind,
            "content": content,
            "sender": own.me.user,
            "sender_device": own.me.device,
            "keys": {"ed25519": own.signing_key},
            "recipient": device.user,
            "recipient_keys": {"ed25519": device.signing_key},
        }
        async with self._ratchets:
            if not (sessions := await self._sessions(_peer(device))):
                return None
            message_type, body = sessions[0].encrypt(as_bytes(payload)).to_parts()
            self._note(_peer(device), sessions[0], sessions)
        ciphertext = {device.identity_key: {"type": message_type, "body": signing.encode(body)}}
        return {"algorithm": OLM, "sender_key": own.identity_key, "ciphertext": ciphertext}

    async def _sessions(self, peer: _Peer) -> list[Session]:
        """Returns our sessions with a device, the one that was used last first."""
        stored = await self._vault.get(self._key_of(peer))
        return [Session.from_pickle(pickle, PICKLE_KEY) for pickle in json.loads(stored or "[]")]

    def _note(self, peer: _Peer, used: Session, sessions: list[Session]) -> None:
        kept = [used, *(session for session in sessions if session is not used)][:SESSIONS]
        self._vault.put(self._key_of(peer), as_bytes([session.pickle(PICKLE_KEY) for session in kept]))
        self._spare.add(self._key_of(peer), owner=peer[0])

    def _key_of(self, peer: _Peer) -> str:
        user, their_key = peer
        return f"olm {self._own.identity_key} {person_mark(user)} {their_key}"


async def send_to_devices(api: MatrixApi, kind: str, by_user: Json) -> None:
    with repeatable():
        await api.put(path("/sendToDevice/{}/{}", kind, secrets.token_hex(12)), {"messages": by_user})
