"""Tells which thread a mail belongs to, by its ids and never by its subject.

A thread is named after its first mail. Our own mails' ids hold that name, so nothing has to be stored to find it again,
even for a program that sends `In-Reply-To` without `References`.
"""

import re
from email.message import Message
from hashlib import sha256

from turnkeeper.channels.mail import decoding

MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,500}>")

_OURS = re.compile(r"<[0-9a-f]{24}\.(?:([0-9A-Za-z_-]+)\.)?turnkeeper@[^>]+>")


def new_id(key: str, thread: str, address: str) -> str:
    """Returns the id for a mail of ours, which is the same at every try."""
    names = (key, thread if re.fullmatch(r"[0-9A-Za-z_-]+", thread) else "", "turnkeeper")
    return f"<{'.'.join(filter(None, names))}@{address.partition('@')[2]}>"


def own_id(mail: Message) -> str:
    """Returns the mail's id, or else a digest of what its sender wrote in it."""
    if ids := _ids(mail, "message-id"):
        return ids[0]
    headers = [decoding.raw_headers(mail, name) for name in ("message-id", "from", "date", "subject")]
    bodies = [part.get_payload(decode=True) for part in mail.walk()]
    return sha256(ascii([headers, bodies]).encode()).hexdigest()[:32]


def thread_of(mail: Message) -> str:
    """Returns the name of its thread. That is empty for a reply to a mail that we sent in none."""
    earlier = _ids(mail, "references") + _ids(mail, "in-reply-to")
    if ours := next(filter(None, map(_OURS.fullmatch, reversed(earlier))), None):
        return ours[1] or ""
    return sha256((earlier[0] if earlier else own_id(mail)).encode()).hexdigest()[:16]


def parent(mail: Message) -> str:
    """Returns the id of the mail that it replies to, or nothing."""
    return next(iter(_ids(mail, "in-reply-to") + _ids(mail, "references")[-1:]), "")


def is_ours(message_id: str) -> bool:
    return bool(_OURS.fullmatch(message_id))


def _ids(mail: Message, name: str) -> list[str]:
    return MESSAGE_ID.findall(" ".join(decoding.raw_headers(mail, name)))
