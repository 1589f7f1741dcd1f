"""Writes one of our mails, in text and HTML, with its files."""

import mimetypes
from collections.abc import Sequence
from email import policy
from email.message import EmailMessage
from email.utils import formatdate

from turnkeeper.channels import REPEAT_NOTICE
from turnkeeper.channels.mail import render, threads
from turnkeeper.channels.mail.quoting import HOW_TO_CHOOSE
from turnkeeper.channels.mail.translate import SECOND
from turnkeeper.core.channel import Address, Chunk
from turnkeeper.core.text import one_line, printable, well_formed

SUBJECT_CHARS = 70  # of one that is made from the text
FILE_NAME_CHARS = 150

_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")


def mail(sender: str, address: Address, chunk: Chunk, files: Sequence[bytes] | None, *, repeat: bool) -> bytes:
    """Returns the mail as it is sent. With None for `files`, it says that they were too large and leaves them out."""
    sections = [_shown(part, is_attached=files is not None) for part in chunk.parts or (chunk,)]
    if repeat:
        sections.append(Chunk(REPEAT_NOTICE))
    texts = [(well_formed(part.text).replace("\0", ""), bool(part.markup)) for part in sections if part.text]
    message = EmailMessage(_POLICY)
    message["From"], message["To"] = sender, address.chat
    message["Subject"] = _subject(chunk)
    message["Date"] = formatdate(usegmt=True)
    # These ask responders to keep quiet (RFC 3834, and Exchange's own), and keep another Turnkeeper from answering.
    message["Auto-Submitted"] = "auto-replied" if chunk.replies_to else "auto-generated"
    message["X-Auto-Response-Suppress"] = "All"
    for name, ids in _ids(sender, address, chunk).items():
        message.set_raw(name, "\r\n ".join(ids))  # the library would encode a long id, and so spoil it
    message.set_content("\n\n".join(text for text, _ in texts))
    html = "\n".join(render.formatted(text) if is_markdown else render.plain(text) for text, is_markdown in texts)
    message.add_alternative(f'<!DOCTYPE html>\n<html><body dir="auto">\n{html}\n</body></html>', subtype="html")
    for file, data in zip(chunk.files, files or (), strict=False):
        _attach(message, file.file, data)
    return message.as_bytes()


def _shown(part: Chunk, *, is_attached: bool) -> Chunk:
    """Returns what stands for that part in the mail's text."""
    if part.file:
        name = _for_a_header(part.file, FILE_NAME_CHARS)
        line = f"(Attached: {name})" if is_attached else f"(The file {name} could not be sent: it is too large.)"
        return Chunk(f"{part.caption}\n{line}".strip())
    if part.buttons:
        choices = "".join(f"\n  {button.command}  {button.label}" for button in part.buttons)
        return Chunk(f"{part.text}\n\n{HOW_TO_CHOOSE}\n{choices}")
    return part


def _subject(chunk: Chunk) -> str:
    if chunk.replies_to:
        subject = _for_a_header(chunk.replies_to.subject, 300)
        return subject if subject.lower().startswith("re:") else f"Re: {subject}".strip()
    texts = [part.text for part in chunk.parts if not part.file] or [chunk.file or chunk.text]
    first_line = texts[0].strip().partition("\n")[0]
    return _for_a_header(first_line.strip("#*_` "), SUBJECT_CHARS) or "A message"


def _for_a_header(text: str, length: int) -> str:
    """Returns the text on one line. An encoded word is broken up, or the library would decode it into any character."""
    return printable(one_line(text, length)).replace("=?", "= ?")


def _ids(sender: str, address: Address, chunk: Chunk) -> dict[str, list[str]]:
    headers = {"Message-ID": [threads.new_id(chunk.key, address.thread, sender)]}
    if replied := chunk.replies_to:
        ids = (one.removesuffix(SECOND) for one in (replied.first_id, replied.platform_id))
        if known := list(dict.fromkeys(filter(threads.MESSAGE_ID.fullmatch, ids))):
            headers |= {"In-Reply-To": known[-1:], "References": known}
    return headers


def _attach(message: EmailMessage, name: str, data: bytes) -> None:
    name = _for_a_header(name, FILE_NAME_CHARS) or "file"
    kind, compression = mimetypes.guess_type(name)
    if not kind or compression or kind.startswith(("message/", "multipart/")):  # those may not be sent in base64
        kind = "application/octet-stream"
    main, _, sub = kind.partition("/")
    message.add_attachment(data, maintype=main, subtype=sub, filename=name)
