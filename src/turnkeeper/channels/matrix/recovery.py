"""Reads the account's self-signing key from its secret storage, where a client such as Element has put it."""

import hmac

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from turnkeeper.channels.matrix import signing
from turnkeeper.channels.matrix.api import Declined, MatrixApi, part, path, text
from turnkeeper.channels.matrix.files import aes_ctr

_SECRET = "m.cross_signing.self_signing"
_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


class WrongKey(Exception):
    """The recovery key does not open the account's secret storage."""


async def self_signing_key(api: MatrixApi, user: str, recovery_key: str) -> Ed25519PrivateKey:
    try:
        copies = part(await api.get(path("/user/{}/account_data/{}", user, _SECRET)), "encrypted")
        keys = HKDF(SHA256(), 64, salt=bytes(32), info=_SECRET.encode()).derive(_storage_key(recovery_key))
        for name in copies:  # there is one for each recovery key that the account has had
            ciphertext, iv, mac = (signing.decode(text(part(copies, name), one)) for one in ("ciphertext", "iv", "mac"))
            if hmac.compare_digest(hmac.digest(keys[32:], ciphertext, "sha256"), mac):
                return Ed25519PrivateKey.from_private_bytes(signing.decode(aes_ctr(keys[:32], iv, ciphertext).decode()))
    except (Declined, ValueError, OverflowError):
        raise WrongKey from None
    raise WrongKey


def _storage_key(recovery_key: str) -> bytes:
    """Reads the Base58 text, which holds two bytes of prefix, the key, and one byte of parity."""
    number = 0
    for character in "".join(recovery_key.split()):
        number = number * 58 + _BASE58.index(character)
    return number.to_bytes(35)[2:34]
