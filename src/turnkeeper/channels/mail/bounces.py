"""Reads a bounce, which is a delivery status notification (RFC 3464) or a server's notice in free text.

Anyone can write one, so only an id and a code are taken from it.
"""

import re
from email.message import Message
from typing import NamedTuple

from turnkeeper.channels.mail import bounce_wording, decoding, mime, parts, threads
from turnkeeper.channels.mail.mime import Mail

READ_BYTES = 2**18  # of its beginning. The rest is the mail that it returns

# Those named "global" may hold addresses outside ASCII (RFC 6533).
_STATUS = ("message/delivery-status", "message/global-delivery-status")
_RETURNED = ("message/rfc822", "text/rfc822-headers", "message/global", "message/global-headers")
_CODE = re.compile(r"[45]\.[0-9]{1,3}\.[0-9]{1,3}\b")
_SERVER = re.compile(r"(?<![\w.+-])(?:mailer-daemon|mdaemon|postmaster)(?:@|>|$)|<>", re.IGNORECASE)
_QUOTED_ID = re.compile(rf"^[ \t>]*+message-id:\s*+({threads.MESSAGE_ID.pattern})", re.IGNORECASE | re.MULTILINE)


class Bounce(NamedTuple):
    message_id: str  # of the mail that did not arrive
    cause: str


def may_be_one(headers: bytes) -> bool:
    mail = mime.parse(headers)
    return mail.get_content_type() == "multipart/report" or _is_from_a_server(mail) or _has_no_sender(mail)


def read(data: bytes) -> Bounce | None:
    """Returns the failure that the mail tells of. A delay is none, and nor is the fate of a mail that is not ours."""
    mail = mime.parse(data)
    fates = [block for part in _parts(mail, _STATUS) for block in _blocks(part) if _field(block, "action")]
    bounce = _read_report(mail, fates) if fates else _read_free_text(mail)
    return bounce if bounce and threads.is_ours(bounce.message_id) else None


def _read_report(report: Mail, fates: list[Message]) -> Bounce | None:
    failed = next((block for block in fates if _field(block, "action").lower().startswith("failed")), None)
    if failed is None:
        return None
    code = _CODE.match(_field(failed, "status"))
    # Returning the mail is optional. Some servers also write the report as a reply to it.
    return Bounce(_attached_id(report) or threads.parent(report), _cause(code[0] if code else ""))


def _read_free_text(mail: Mail) -> Bounce | None:
    text = parts.of(mail).text
    notice = bounce_wording.notice_in(text)
    if not _has_failed(mail, notice):
        return None
    # The returned mail's own id comes first, since its other headers name earlier mails of ours, which did arrive.
    quoted = _QUOTED_ID.search(text)
    named = next(filter(threads.is_ours, threads.MESSAGE_ID.findall(notice)), "")
    message_id = _attached_id(mail) or (quoted[1] if quoted else threads.parent(mail) or named)
    return Bounce(message_id, _cause(bounce_wording.status_code(notice)))


def _has_failed(mail: Mail, notice: str) -> bool:
    heading = "".join(mail.shown("subject").partition(":")[:2])  # what follows a colon may be our own subject
    if bounce_wording.says_otherwise(f"{heading} {notice}"):
        return False
    if _is_from_a_server(mail):
        return bool(_field(mail, "x-failed-recipients")) or bounce_wording.says_failed(f"{heading} {notice}")
    # An out-of-office reply has no sender either, and its text is a person's, which could say anything.
    is_a_notice = heading.lower().startswith("delivery status notification")
    return _has_no_sender(mail) and bounce_wording.says_failed(f"{heading} {notice}" if is_a_notice else heading)


def _is_from_a_server(mail: Message) -> bool:
    return bool(_SERVER.search(_field(mail, "from")) or _field(mail, "x-failed-recipients"))


def _has_no_sender(mail: Message) -> bool:
    """Tells whether its envelope has the null sender, which some servers record under their own name."""
    return _field(mail, "return-path").lower().startswith(("<>", "<mailer-daemon"))


def _attached_id(mail: Message) -> str:
    returned = (block for part in _parts(mail, _RETURNED) for block in _blocks(part))
    return threads.own_id(original) if (original := next(returned, None)) else ""


def _cause(code: str) -> str:
    return f"the mail bounced with status {code}" if code else "the mail bounced"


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
