"""Reads a delivery status notification (RFC 3464). Anyone can write one, so only an id and a code are taken from it."""

import re
from email.message import Message
from typing import NamedTuple

from turnkeeper.channels.mail import decoding, mime, threads

READ_BYTES = 2**18  # of its beginning. The rest is the mail that it returns

# Those named "global" may hold addresses outside ASCII (RFC 6533).
_STATUS = ("message/delivery-status", "message/global-delivery-status")
_RETURNED = ("message/rfc822", "text/rfc822-headers", "message/global", "message/global-headers")
_CODE = re.compile(r"[45]\.[0-9]{1,3}\.[0-9]{1,3}\b")


class Bounce(NamedTuple):
    message_id: str  # of the mail that did not arrive
    cause: str


def is_report(headers: bytes) -> bool:
    return mime.parse(headers).get_content_type() == "multipart/report"


def read(data: bytes) -> Bounce | None:
    """Returns the failure that the report tells of. A delay is none, and nor is the fate of a mail that is not ours."""
    report = mime.parse(data)
    blocks = (block for part in _parts(report, _STATUS) for block in _blocks(part))
    failed = next((block for block in blocks if _field(block, "action").lower().startswith("failed")), None)
    # Returning the mail is optional. Some servers also write the report as a reply to it.
    returned = (block for part in _parts(report, _RETURNED) for block in _blocks(part))
    message_id = threads.own_id(original) if (original := next(returned, None)) else threads.parent(report)
    if failed is None or not threads.is_ours(message_id):
        return None
    code = _CODE.match(_field(failed, "status"))
    return Bounce(message_id, f"the mail bounced with status {code[0]}" if code else "the mail bounced")


def _parts(report: Message, kinds: tuple[str, ...]) -> list[Message]:
    """Returns the report's own parts of those kinds, and none from inside the mail that it returns."""
    return [part for part in _inside(report) if part.get_content_type() in kinds]


def _inside(part: Message) -> list[Message]:
    payload = part.get_payload() if part.is_multipart() else []
    return [inner for inner in payload if isinstance(inner, Message)]


def _blocks(part: Message) -> list[Message]:
    """Returns the groups of header fields that the part holds."""
    blocks = _inside(part) or [mime.parse(_body(part))]
    if part.get_content_type() == "message/global-delivery-status":  # the parser takes all but the first for a text
        blocks += map(mime.parse, re.split(rb"\n\r?\n", _body(blocks[0])))
    return blocks


def _body(part: Message) -> bytes:
    body = part.get_payload(decode=True)
    return body if isinstance(body, bytes) else b""


def _field(block: Message, name: str) -> str:
    return next(iter(decoding.raw_headers(block, name)), "").strip()
