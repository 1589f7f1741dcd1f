"""Signs and checks JSON in the way that Matrix does."""

import base64
from collections.abc import Callable

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from turnkeeper.channels.matrix.api import Json, as_bytes, part, text


def encode(data: bytes) -> str:
    """Returns Base64 without padding."""
    return base64.b64encode(data).decode().rstrip("=")


def decode(encoded: str) -> bytes:
    """Reads Base64 in either alphabet, with or without padding. Raises `ValueError`."""
    return base64.b64decode(encoded.replace("-", "+").replace("_", "/") + "==")


def signed(value: Json, user: str, key_name: str, sign: Callable[[bytes], str]) -> Json:
    """Returns the object with that one signature."""
    return value | {"signatures": {user: {f"ed25519:{key_name}": sign(_covered(value))}}}


def is_signed(value: Json, user: str, key_name: str, public_key: str) -> bool:
    signature = text(part(value, "signatures", user), f"ed25519:{key_name}")
    try:
        Ed25519PublicKey.from_public_bytes(decode(public_key)).verify(decode(signature), _covered(value))
    except (InvalidSignature, ValueError):
        return False
    return True


def _covered(value: Json) -> bytes:
    return as_bytes({name: inner for name, inner in value.items() if name not in ("signatures", "unsigned")})
