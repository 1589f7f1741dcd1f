"""Checks that a delivery comes from whoever has the hook's secret, in each of the three ways that it can be shown."""

import hmac
import re
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable, Mapping
from hashlib import sha256
from typing import NamedTuple
from uuid import uuid4

from turnkeeper.server.http import Problem

STAMP_S = 300  # how far a signed time may be from ours, as in Standard Webhooks' own libraries
ID_CHARS = 256

Read = Callable[[], Awaitable[bytes]]


class Verified(NamedTuple):
    body: bytes
    ids: tuple[str, ...]  # the first is one that a replay cannot change


async def verify(secret: str, headers: Mapping[str, str], read: Read, now: float) -> Verified:
    """Returns the delivery, or refuses it. Its body is read only if its headers could be right."""
    if "webhook-signature" in headers:
        return await _standard(secret, headers, read, now)
    if "x-hub-signature-256" in headers:
        return await _github(secret, headers, read)
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise _refused("Send X-Hub-Signature-256, webhook-signature, or the hook's secret as Authorization: Bearer.")
    if not hmac.compare_digest(_bytes(token.strip()), secret.encode()):
        raise _refused("That is not this hook's secret.")
    given = _id(headers, "idempotency-key") or _id(headers, "webhook-id")
    return Verified(await read(), (given or uuid4().hex,))


async def _github(secret: str, headers: Mapping[str, str], read: Read) -> Verified:
    """GitHub signs only the body, so a replay could come under a new id. The body is therefore an id too."""
    offered, given = headers["x-hub-signature-256"].strip().lower(), _id(headers, "x-github-delivery")
    if not re.fullmatch("sha256=[0-9a-f]{64}", offered):
        raise _refused("X-Hub-Signature-256 must be sha256= and 64 hexadecimal digits.")
    body = await read()
    if not hmac.compare_digest(offered, f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"):
        raise _refused("X-Hub-Signature-256 does not match the body. Check the secret on both sides.")
    of_body = f"body {sha256(body).hexdigest()}"
    return Verified(body, (of_body, given) if given else (of_body,))


async def _standard(secret: str, headers: Mapping[str, str], read: Read, now: float) -> Verified:
    """Standard Webhooks signs the id, the time and the body. While a secret is being changed, it sends several."""
    given, stamp = _id(headers, "webhook-id"), headers.get("webhook-timestamp", "")
    if not (given and re.fullmatch("[0-9]{1,20}", stamp)):
        raise _refused("webhook-signature needs webhook-id, and webhook-timestamp in whole seconds.")
    if abs(now - int(stamp)) > STAMP_S:
        raise _refused(f"webhook-timestamp is more than {STAMP_S} s from this gateway's clock.")
    key, body = _standard_key(secret), await read()
    expected = b"v1," + b64encode(hmac.digest(key, _bytes(f"{headers['webhook-id']}.{stamp}.") + body, "sha256"))
    if not any(hmac.compare_digest(one, expected) for one in _bytes(headers["webhook-signature"]).split()):
        raise _refused("No v1 signature in webhook-signature matches. Check the secret on both sides.")
    return Verified(body, (given,))


def _standard_key(secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    # A lenient decoder would drop what is not base64, and could leave a key that is short enough to guess.
    if not re.fullmatch("[A-Za-z0-9+/]{14,}", encoded) or len(encoded) % 4 == 1:
        raise _refused("For webhook-signature, this hook's secret must be whsec_ and then base64.")
    return b64decode(encoded + "=" * (-len(encoded) % 4))


def _id(headers: Mapping[str, str], name: str) -> str:
    given = headers.get(name, "").strip()
    if len(given) > ID_CHARS:
        raise Problem(400, f"{name} is over {ID_CHARS} characters.", name)
    return f"id {given}" if given else ""


def _bytes(header: str) -> bytes:
    """Returns a header's value as it was sent."""
    return header.encode("latin-1")


def _refused(cause: str) -> Problem:
    return Problem(401, cause, code="bad_signature")
