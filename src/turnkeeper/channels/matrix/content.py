"""Reads what a Matrix message says and holds."""

import re
from html import unescape
from mimetypes import guess_extension, guess_type
from urllib.parse import unquote

from turnkeeper.channels.matrix import files
from turnkeeper.channels.matrix.api import Json, part, text
from turnkeeper.channels.matrix.megolm import RELATION
from turnkeeper.core import wording
from turnkeeper.core.channel import Attachment, Content

POLLS = ("m.poll.start", "org.matrix.msc3381.poll.start")
MESSAGES = ("m.room.message", "m.sticker", *POLLS)
VOICE = "org.matrix.msc3245.voice"

_FILES = ("m.image", "m.file", "m.audio", "m.video")
_LINK = re.compile(r"""<a\s[^<>]{0,200}?href=["']([^"'<>]{1,2000})["'][^<>]{0,200}>([^<]{0,200})""")
_PERMALINK = "https://matrix.to/#/"


def read(event: Json) -> Content:
    """Returns all that a message shows, without what it replies to."""
    content = part(event, "content")
    kind = text(content, "msgtype")
    if event.get("type") == "m.sticker":
        return Content(f"[Sticker: {text(content, 'body')}]")
    if event.get("type") in POLLS:
        return _poll(content)
    if kind in ("m.text", "m.notice"):
        return Content(_words(content))
    if kind == "m.emote":
        return Content(f"*{_words(content)}*")
    if kind == "m.location":
        return Content(wording.lines(f"[Location: {text(content, 'geo_uri').removeprefix('geo:')}]", _words(content)))
    if kind in _FILES:
        return _file(content)
    return Content(unreadable=wording.UNKNOWN_KIND)


def mentions(content: Json, user: str) -> bool:
    listed = part(content, "m.mentions").get("user_ids")
    is_written = re.search(_whole_id(user), _body(content))
    return bool((isinstance(listed, list) and user in listed) or is_written or _labels_of(content, user))


def without_mention(words: str, content: Json, user: str) -> str:
    """Removes a mention that begins the text, so that a command can follow it. A client writes one as a name."""
    names = [_whole_id(user), *(rf"@?{re.escape(label)}(?!\w)" for label in _labels_of(content, user) if label)]
    return re.sub(rf"\A(?:{'|'.join(names)})[:,]?\s*", "", words)


def _whole_id(user: str) -> str:
    return rf"{re.escape(user)}(?![\w-]|\.\w)"


def _labels_of(content: Json, user: str) -> list[str]:
    return [label for address, label in _links(content) if unquote(address).partition("?")[0] == _PERMALINK + user]


def _links(content: Json) -> list[tuple[str, str]]:
    html = text(content, "formatted_body").rpartition("</mx-reply>")[2]
    return [(unescape(address), unescape(label)) for address, label in _LINK.findall(html)]


def _body(content: Json) -> str:
    """Returns the plain text. Older clients begin a reply with a copy of what it replies to, which is left out."""
    body = text(content, "body")
    if part(content, RELATION, "m.in_reply_to") and re.match(r"> (\* )?<@", body):
        body = re.sub(r"\A(?:>.*\n)+", "", body)
    return body.strip()


def _words(content: Json) -> str:
    """Returns the text, which most clients write as Markdown, and the links that only its HTML has."""
    body = _body(content)
    hidden = (link for link in _links(content) if link[0] not in body and not link[0].startswith(_PERMALINK))
    return wording.lines(body, *(wording.link(label, address) for address, label in hidden))


def _file(content: Json) -> Content:
    info, body = part(content, "info"), _body(content)
    name = text(content, "filename") or body
    media_type = text(info, "mimetype").partition(";")[0] or guess_type(name)[0] or files.ANY_BYTES
    size = info["size"] if isinstance(info.get("size"), int) and info["size"] > 0 else 0
    file = Attachment(files.reference(content), name or f"file{guess_extension(media_type) or ''}", media_type, size)
    speech = "voice messages" if VOICE in content else "audio files"
    caption = "" if body == name or VOICE in content else _words(content)
    return Content(caption, (file,), unreadable=speech if media_type.startswith("audio/") else "")


def _poll(content: Json) -> Content:
    poll = part(content, "m.poll") or part(content, POLLS[1])
    answers = poll.get("answers")
    if not isinstance(answers, list):
        return Content(unreadable=wording.UNKNOWN_KIND)
    return Content(wording.poll(_label(part(poll, "question")), ((_label(part(one)), 0) for one in answers)))


def _label(value: Json) -> str:
    forms = value.get("m.text")
    return text(part(forms[0]), "body") if isinstance(forms, list) and forms else text(value, "org.matrix.msc1767.text")
