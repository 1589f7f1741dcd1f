"""Hands a notification to a browser's push service. It is imported on first use, since its libraries are large."""

import asyncio
import html
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence

import aiohttp
import http_ece
import nh3
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from py_vapid import Vapid, VapidException
from yarl import URL

from turnkeeper.core.text import as_json, one_line, well_formed
from turnkeeper.core.web_push import Notification, NotTaken, NotTakenNow, Subscription, SubscriptionEnded
from turnkeeper.plumbing import network
from turnkeeper.plumbing.addresses import Guard
from turnkeeper.server import markdown

PATIENCE_S = 15
KEPT_S = 86400  # by the push service, for a device that is off
SIGNATURE_S = 3600
# With these, the JSON stays under the 3,993 bytes that every push service takes, even if each character is escaped.
TITLE_CHARS = 60
TEXT_CHARS = 200

_RENDERED_CHARS = 2000  # of an answer's Markdown, which is enough to find the start of its text


def public_key(push_key: str) -> str:
    """Returns the key with which a browser must subscribe."""
    point = _signer(push_key).public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return urlsafe_b64encode(point).decode().rstrip("=")


def check(subscription: Subscription, push_key: str, allow: Sequence[str]) -> None:
    """Raises `NotTaken` if nothing could ever be sent to that subscription. It makes no request."""
    _request(subscription, push_key, Notification("", "", ""), Guard(allow))


async def send(subscription: Subscription, push_key: str, notification: Notification, allow: Sequence[str]) -> None:
    """Raises `NotTaken` unless the push service takes it. The address must be one that `web_fetch` could reach."""
    guard = Guard(allow)
    url, headers, data = await asyncio.to_thread(_request, subscription, push_key, notification, guard)
    try:
        async with (
            asyncio.timeout(PATIENCE_S),
            network.guarded_session(url, guard) as session,
            session.post(url, data=data, headers=headers, allow_redirects=False) as response,
        ):
            if not 200 <= response.status < 300:
                raise _refusal(url, response.status, await response.content.read(200))
    except TimeoutError:
        raise NotTakenNow(f"The push service {url.host} did not answer within {PATIENCE_S} s.") from None
    except (aiohttp.ClientError, OSError) as error:  # its text may hold the endpoint or a proxy's password
        if guard.refused:
            raise NotTaken(guard.refusal(url.host or "")) from None
        hint = network.hint_on_proxy(url, guard)
        raise NotTakenNow(f"The push service {url.host} cannot be reached ({type(error).__name__}).{hint}") from None


def _refusal(url: URL, status: int, said: bytes) -> NotTaken:
    if status in (404, 410):
        return SubscriptionEnded(f"The push service {url.host} has ended this browser's subscription.")
    kind = NotTakenNow if status in (408, 429) or status >= 500 else NotTaken
    reason = one_line(said.decode(errors="replace"))
    return kind(f"The push service {url.host} answered HTTP {status}{f': {reason}' if reason else '.'}")


def _request(
    subscription: Subscription, push_key: str, notification: Notification, guard: Guard
) -> tuple[URL, dict[str, str], bytes]:
    """Returns the address, the headers and the encrypted body."""
    url = _address(subscription.endpoint, guard)
    claims = {"aud": str(url.origin()), "sub": subscription.contact, "exp": int(time.time()) + SIGNATURE_S}
    payload = _payload(notification)
    try:
        data = _encrypted(payload, subscription)
        signature = _signer(push_key).sign(claims)
    except (ValueError, http_ece.ECEException, VapidException) as error:
        raise NotTaken(f"The subscription is not valid: {one_line(str(error))}") from None
    headers = {
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(KEPT_S),
        "Urgency": "high",  # or a sleeping phone would show a reminder late
    }
    return url, headers | signature, data


def _encrypted(payload: bytes, subscription: Subscription) -> bytes:
    """Encrypts for that browser alone. RFC 8291 asks for a new key of ours each time."""
    body: bytes = http_ece.encrypt(
        payload,
        private_key=ec.generate_private_key(ec.SECP256R1()),
        dh=urlsafe_b64decode(f"{subscription.p256dh}=="),
        auth_secret=urlsafe_b64decode(f"{subscription.auth}=="),
        version="aes128gcm",
    )
    return body


def _address(endpoint: str, guard: Guard) -> URL:
    try:
        url = URL(endpoint, encoded=True)  # the service must get its own address back, letter for letter
        host = url.raw_host if url.port and "@" not in url.raw_authority else None
    except ValueError:
        host = None
    if not host or not (url.scheme == "https" or (url.scheme == "http" and guard.lists(host))):
        raise NotTaken("A push service needs a plain https address, unless TURNKEEPER_FETCH_ALLOW lists its host.")
    return url


def _payload(notification: Notification) -> bytes:
    text = notification.text[:_RENDERED_CHARS]
    if notification.markdown and (rendered := markdown.html(text)):
        text = html.unescape(nh3.clean(rendered, tags=set()))
    shown = {"title": one_line(notification.title, TITLE_CHARS), "text": one_line(text, TEXT_CHARS)}
    return well_formed(as_json({"chat": notification.chat, **shown})).encode()


def _signer(push_key: str) -> Vapid:
    signer = Vapid.from_raw(push_key.encode())
    signer.conf["no-strict"] = True  # or it would refuse a contact whose host has no dot
    return signer
