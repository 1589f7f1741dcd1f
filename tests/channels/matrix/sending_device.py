"""Someone's device, which sends the bot keys and encrypted messages through the stand-in homeserver."""

import json

from vodozemac import Account, Curve25519PublicKey, GroupSession

from tests.channels.contract.matrix import BOT, DEVICE
from turnkeeper.channels.matrix import signing
from turnkeeper.channels.matrix.megolm import ENCRYPTED
from turnkeeper.channels.matrix.own_device import MEGOLM, OLM


class SendingDevice:
    def __init__(self, platform, user):
        self._platform, self._user, self._account = platform, user, Account()
        keys = platform.keys["device_keys"][BOT][DEVICE]["keys"]
        self._bots_identity, self._bots_signing = keys[f"curve25519:{DEVICE}"], keys[f"ed25519:{DEVICE}"]
        theirs = map(Curve25519PublicKey.from_base64, (self._bots_identity, platform.fallback_keys[-1]))
        self._session = self._account.create_outbound_session(*theirs)

    def share_key(self, room):
        key = GroupSession()
        content = {"algorithm": MEGOLM, "room_id": room, "session_key": key.session_key.to_base64()}
        payload = {"type": "m.room_key", "content": content | {"session_id": key.session_id}, "sender": self._user}
        payload |= {"recipient": BOT, "recipient_keys": {"ed25519": self._bots_signing}}
        kind, body = self._session.encrypt(json.dumps(payload).encode()).to_parts()
        ciphertext = {self._bots_identity: {"type": kind, "body": signing.encode(body)}}
        content = {"algorithm": OLM, "sender_key": self._account.curve25519_key.to_base64(), "ciphertext": ciphertext}
        self._platform.send_to_device({"type": ENCRYPTED, "sender": self._user, "content": content})
        return key

    def say(self, room, key, text):
        payload = {"type": "m.room.message", "room_id": room, "content": {"msgtype": "m.text", "body": text}}
        ciphertext = key.encrypt(json.dumps(payload).encode()).to_base64()
        content = {"algorithm": MEGOLM, "session_id": key.session_id, "ciphertext": ciphertext}
        return {"id": self._platform.add(room, self._user, ENCRYPTED, content)["event_id"]}
