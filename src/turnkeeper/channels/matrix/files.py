"""Uploads and downloads files. In an encrypted room each has a key of its own, which goes with its message."""

import asyncio
import json
import secrets
from hashlib import sha256

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from turnkeeper.channels.matrix import signing
from turnkeeper.channels.matrix.api import Json, MatrixApi, part, text
from turnkeeper.core.channel import Rejected

ANY_BYTES = "application/octet-stream"


def aes_ctr(key: bytes, iv: bytes, data: bytes) -> bytes:
    """Encrypts or decrypts, which is the same in this mode."""
    return Cipher(algorithms.AES(key), modes.CTR(iv)).encryptor().update(data)


def reference(content: Json) -> str:
    """Returns what `download` needs to fetch a message's file."""
    return json.dumps(part(content, "file") or {"url": text(content, "url")})


async def download(api: MatrixApi, ref: str) -> bytes:
    file = json.loads(ref)
    data = await api.download(text(file, "url"))
    return await asyncio.to_thread(_decrypted, file, data) if "key" in file else data


async def upload(api: MatrixApi, data: bytes, media_type: str, *, encrypted: bool) -> Json:
    """Returns the fields by which a message names the file."""
    if not encrypted:
        return {"url": await api.upload(data, media_type)}
    file, ciphertext = await asyncio.to_thread(_encrypted, data)
    return {"file": file | {"url": await api.upload(ciphertext, ANY_BYTES)}}


def _encrypted(data: bytes) -> tuple[Json, bytes]:
    key, iv = secrets.token_bytes(32), secrets.token_bytes(8) + bytes(8)  # the second half is the counter
    ciphertext = aes_ctr(key, iv, data)
    url_safe_key = signing.encode(key).replace("+", "-").replace("/", "_")
    return {
        "v": "v2",
        "key": {"kty": "oct", "alg": "A256CTR", "ext": True, "key_ops": ["encrypt", "decrypt"], "k": url_safe_key},
        "iv": signing.encode(iv),
        "hashes": {"sha256": signing.encode(sha256(ciphertext).digest())},
    }, ciphertext


def _decrypted(file: Json, ciphertext: bytes) -> bytes:
    try:
        if sha256(ciphertext).digest() != signing.decode(text(part(file, "hashes"), "sha256")):
            raise Rejected("it is not the file that was sent, since its checksum differs")
        return aes_ctr(signing.decode(text(part(file, "key"), "k")), signing.decode(text(file, "iv")), ciphertext)
    except ValueError:
        raise Rejected("its key is malformed") from None
