"""Does to an account what a client's "Set up recovery" does, from the specification and with another cipher library."""

import hashlib
import hmac
import json
from base64 import b64encode
from functools import reduce
from operator import xor
from secrets import token_bytes

from Crypto.Cipher import AES
from Crypto.Hash import SHA256
from Crypto.Protocol.KDF import HKDF
from Crypto.PublicKey import ECC
from Crypto.Signature import eddsa

NAME = "m.cross_signing.self_signing"
ALPHABET = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def unpadded(data):
    return b64encode(data).decode().rstrip("=")


async def set_up_encryption(synapse, account):
    """Returns the recovery key."""
    user, keys = account.user_id, {usage: ECC.generate(curve="Ed25519") for usage in ("master", "self_signing")}
    public = {usage: unpadded(key.public_key().export_key(format="raw")) for usage, key in keys.items()}
    upload = {}
    for usage, key in public.items():
        described = {"keys": {f"ed25519:{key}": key}, "usage": [usage], "user_id": user}
        signature = eddsa.new(keys["master"], "rfc8032").sign(json.dumps(described, separators=(",", ":")).encode())
        signatures = {user: {f"ed25519:{public['master']}": unpadded(signature)}}
        upload[f"{usage}_key"] = described | {"signatures": signatures}
    await synapse.request("POST", "/v3/keys/device_signing/upload", upload, account=account)

    storage_key, iv = token_bytes(32), token_bytes(8) + bytes(8)
    aes_key, mac_key = HKDF(storage_key, 32, bytes(32), SHA256, 2, NAME.encode())
    cipher = AES.new(aes_key, AES.MODE_CTR, nonce=b"", initial_value=iv)
    ciphertext = cipher.encrypt(unpadded(keys["self_signing"].seed).encode())
    secret = {"iv": iv, "ciphertext": ciphertext, "mac": hmac.digest(mac_key, ciphertext, hashlib.sha256)}
    stored = {"encrypted": {"key1": {name: b64encode(value).decode() for name, value in secret.items()}}}
    await synapse.request("PUT", f"/v3/user/{user}/account_data/{NAME}", stored, account=account)

    raw = b"\x8b\x01" + storage_key
    number, letters = int.from_bytes(raw + bytes([reduce(xor, raw)])), ""
    while number:
        number, digit = divmod(number, 58)
        letters = ALPHABET[digit] + letters
    return " ".join(letters[at : at + 4] for at in range(0, len(letters), 4))
