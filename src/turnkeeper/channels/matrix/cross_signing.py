"""Signs our device with the account's own keys, so that other clients know that it is its owner's."""

import logging
from contextlib import suppress

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from turnkeeper.channels.matrix import recovery, signing
from turnkeeper.channels.matrix.api import Declined, Json, MatrixApi, part
from turnkeeper.channels.matrix.login import Identity
from turnkeeper.channels.matrix.own_device import OwnDevice
from turnkeeper.channels.matrix.vault import Vault

log = logging.getLogger(__name__)

NOT_SIGNED = (
    "The bot's device is not cross-signed, so some clients mark its messages, or send it no keys. Another program has "
    "made the account's signing keys. Set MATRIX_RECOVERY_KEY to the recovery key that it gave."
)


async def published_keys(api: MatrixApi, user: str) -> Json:
    return await api.post("/keys/query", {"device_keys": {user: []}})


def is_cross_signed(published: Json, me: Identity) -> bool:
    key = self_signing_key(published, me.user)
    return signing.is_signed(part(published, "device_keys", me.user, me.device), me.user, key, key)


def self_signing_key(published: Json, user: str) -> str:
    """Returns the public key with which the account signs its devices, if it has one."""
    return str(next(iter(part(published, "self_signing_keys", user, "keys").values()), ""))


async def sign_device(api: MatrixApi, vault: Vault, device: OwnDevice, published: Json, recovery_key: str) -> None:
    """Signs the device unless that is done. Keys that the account has already are never replaced."""
    me = device.me
    if is_cross_signed(published, me):
        return
    try:
        if part(published, "master_keys", me.user):
            key = await _existing_key(api, vault, me.user, self_signing_key(published, me.user), recovery_key)
        else:
            key = await _new_keys(api, vault, me.user)
        if key is None:
            log.warning(NOT_SIGNED)
            return
        signatures = {me.user: {me.device: _signed(device.description(), me.user, key)}}
        if failures := (await api.post("/keys/signatures/upload", signatures)).get("failures"):
            log.warning("The homeserver did not take the signature of the bot's device: %s", failures)
    except Declined as error:
        log.warning("The bot's device could not be cross-signed, as %s.", error)


def public_key(key: Ed25519PrivateKey) -> str:
    return signing.encode(key.public_key().public_bytes_raw())


async def _existing_key(
    api: MatrixApi, vault: Vault, user: str, public: str, recovery_key: str
) -> Ed25519PrivateKey | None:
    seed = await vault.get(f"signing {user} self_signing")
    if seed and public_key(key := Ed25519PrivateKey.from_private_bytes(seed)) == public:
        return key
    if recovery_key:
        with suppress(recovery.WrongKey):
            key = await recovery.self_signing_key(api, user, recovery_key)
            return key if public_key(key) == public else None
    return None


async def _new_keys(api: MatrixApi, vault: Vault, user: str) -> Ed25519PrivateKey:
    """Gives the account its signing keys, and returns the one that signs devices."""
    keys = {}
    for usage in ("master", "self_signing"):
        # An upload from before a crash may still land, so the same keys are used again.
        seed = await vault.get(f"signing {user} {usage}") or Ed25519PrivateKey.generate().private_bytes_raw()
        vault.put(f"signing {user} {usage}", seed)
        keys[usage] = Ed25519PrivateKey.from_private_bytes(seed)
    await vault.commit()
    request = {}
    for usage, key in keys.items():
        description = {"user_id": user, "usage": [usage], "keys": {f"ed25519:{public_key(key)}": public_key(key)}}
        request[f"{usage}_key"] = _signed(description, user, keys["master"])
    await api.post("/keys/device_signing/upload", request)
    return keys["self_signing"]


def _signed(value: Json, user: str, key: Ed25519PrivateKey) -> Json:
    return signing.signed(value, user, public_key(key), lambda data: signing.encode(key.sign(data)))
