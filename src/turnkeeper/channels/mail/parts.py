"""Takes a mail apart into its text, its files and the mails that are attached to it."""

import mimetypes
import re
from dataclasses import dataclass, field
from hashlib import sha256

from turnkeeper.channels.mail import html_text
from turnkeeper.channels.mail.mime import Mail

HTML_CHARS = 1_000_000  # of one part, once its embedded pictures are out

_SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    data: bytes

    @property
    def digest(self) -> str:
        return sha256(self.data).hexdigest()[:32]


@dataclass
class Parts:
    texts: list[str] = field(default_factory=list)
    files: list[File] = field(default_factory=list)  # those of attached mails included
    attached_mails: list[str] = field(default_factory=list)  # each as text, under its main headers
    unreadable: str = ""  # a kind in the plural

    @property
    def text(self) -> str:
        return "\n\n".join(text for text in self.texts if text.strip())


def of(mail: Mail) -> Parts:
    parts = Parts()
    _add(mail, parts)
    return parts


def _add(part: Mail, parts: Parts) -> None:
    kind = part.get_content_type()
    if kind in _ENCRYPTED:
        parts.unreadable = "mail that is wrapped in PGP or S/MIME"
    elif kind in ("message/rfc822", "message/global") and part.is_multipart():
        for mail in _children(part):
            _add_attached_mail(mail, parts)
    elif kind == "multipart/alternative" and part.is_multipart():
        _add_best([of(child) for child in _children(part)], parts)
    elif part.is_multipart():
        for child in _children(part):
            _add(child, parts)
    elif kind not in _SIGNATURES:
        _add_leaf(part, parts)


def _children(part: Mail) -> list[Mail]:
    return [child for child in part.get_payload() if isinstance(child, Mail)]


def _add_best(forms: list[Parts], parts: Parts) -> None:
    """Adds the plainest form that has any text. Apple Mail puts the files only in the HTML form, so all files count."""
    parts.texts += next((form.texts for form in forms if form.text), [])
    parts.files += dict.fromkeys(file for form in forms for file in form.files)
    parts.attached_mails += dict.fromkeys(mail for form in forms for mail in form.attached_mails)


def _add_attached_mail(mail: Mail, parts: Parts) -> None:
    inner = of(mail)
    headers = [(name, mail.shown(name.lower())) for name in ("From", "Date", "Subject", "To")]
    head = "\n".join(f"{name}: {value}" for name, value in headers if value)
    parts.attached_mails += [f"{head}\n\n{inner.text}".strip(), *inner.attached_mails]
    parts.files += inner.files
    parts.unreadable = parts.unreadable or inner.unreadable


def _add_leaf(part: Mail, parts: Parts) -> None:
    data, kind, name = part.get_payload(decode=True), part.get_content_type(), part.readable(part.get_filename() or "")
    if not isinstance(data, bytes):
        return
    is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")  # whose boundary never came
    if is_text and not name and part.get_content_disposition() != "attachment":
        parts.texts.append(_text(part, data))
        return
    name = name or f"attachment{mimetypes.guess_extension(kind) or ''}"
    if kind == "application/octet-stream":
        kind = mimetypes.guess_type(name)[0] or kind
    parts.files.append(File(name, kind, data))


def _text(part: Mail, data: bytes) -> str:
    charset = part.get_content_charset()
    is_html = part.get_content_type() == "text/html"
    if is_html and not charset and (declared := re.search(rb"<meta[^>]+charset=[\"']?([\w-]+)", data[:2000], re.I)):
        charset = declared[1].decode()
    text = re.sub(r"\r\n?", "\n", part.decoder.text(data, charset)).removeprefix("\ufeff")
    if is_html:
        html = re.sub(r"data:image/[\w.+-]+;base64,[\w+/=\s]*", "", text)
        rest = "\n\n[The rest of this mail is too long to read]" if len(html) > HTML_CHARS else ""
        return html_text.read(html[:HTML_CHARS]) + rest
    if _parameter(part, "format") == "flowed":
        return _unflowed(text, deletes_space=_parameter(part, "delsp") == "yes")
    return text


def _parameter(part: Mail, name: str) -> str:
    return str(part.get_param(name, "")).lower()


def _unflowed(text: str, *, deletes_space: bool) -> str:
    """Joins the lines that the sender's program broke (RFC 3676)."""
    pieces: list[str] = []
    flows_at: int | None = None  # the depth of quotation of a line that goes on
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        words = line[depth:].removeprefix(" ")
        if flows_at != depth:
            pieces.append("\n" + (">" * depth + " " if depth else ""))
        flows_at = depth if words.endswith(" ") and words != "-- " else None
        pieces.append(words[:-1] if deletes_space and flows_at is not None else words)
    return "".join(pieces)[1:]
