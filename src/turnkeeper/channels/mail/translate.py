"""Turns a person's mail into the engine's messages."""

import json
import re
from dataclasses import asdict, dataclass, replace

from turnkeeper.channels.mail import parts, quoting, threads
from turnkeeper.channels.mail.mime import Mail
from turnkeeper.channels.mail.screening import Author
from turnkeeper.core.channel import Address, Attachment, Content, Incoming
from turnkeeper.core.text import one_line

LARGEST_BYTES = 40 * 2**20  # of a larger mail, only the beginning is fetched
TEXT_CHARS = 200_000
FILES = 50
SUBJECT_CHARS = 300
SECOND = " second"  # ends the id of a mail's second message: what it forwards, or what stands below its command

_TAKES_A_TEXT = re.compile(r"/(queue|steer|background|schedules)\s", re.IGNORECASE)
_COMMAND = re.compile(r"//?[\w:-]+(?!\S)")
_SIGNATURE = re.compile(r"\n(?:-- \n(?:.*\n){0,9}.*|\s?(?:Sent from my|Get Outlook for) .{1,60})\Z")
_SIGN_OFF = re.compile(
    r"(?:(?:best|kind) )?(?:regards|wishes|best|thanks|cheers)[,.!]?(?:\s+(?-i:[A-Z])\w*){0,2}", re.I
)
_BELOW_A_COMMAND = Content(unreadable="text or files that come with a command", advice="Send them in another mail.")


@dataclass(frozen=True)
class Locator:
    """Says where a mail is on the server, and how to find it again once it has another number."""

    validity: int  # the folder's, under which it had that number
    uid: int
    message_id: str = ""
    sender: str = ""  # by which `forget` finds a mail that was set aside
    digest: str = ""  # of one of its files

    def __str__(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def read(cls, written: str | bytes) -> "Locator":
        return cls(**json.loads(written))


def outline(mail: Mail, author: Author, chat: Address, arrived_at: float) -> Incoming:
    """Returns who sent the mail and in which thread. Its time is the server's, since a sender's clock may be wrong."""
    parent = threads.parent(mail)
    return Incoming(
        replace(chat, thread=threads.thread_of(mail)),
        platform_id=threads.own_id(mail),
        sender_id=author.address,
        sender_name=author.name,
        sent_at=arrived_at,
        content=Content(subject=one_line(mail.shown("subject"), SUBJECT_CHARS)),
        reply_to=parent if threads.is_ours(parent) else "",
    )


def messages(
    mail: Mail, empty: Incoming, locator: Locator, *, our_address: str, commands: frozenset[str], is_whole: bool
) -> list[Incoming]:
    """Fills in the mail's outline. What it forwards is a second message, so that it is not taken for its own words."""
    found, subject, is_reply = parts.of(mail), empty.content.subject, bool(threads.parent(mail))
    words = quoting.split(
        found.text[:TEXT_CHARS],
        subject=subject,
        our_address=our_address,
        is_reply=is_reply,
        replies_to_us=bool(empty.reply_to),
    )
    forwarded = "\n\n".join(filter(None, (words.forwarded, *found.attached_mails)))
    text = _without_signature(words.own) or ("" if is_reply or forwarded else subject)
    files = found.files[:FILES] if is_whole else []
    unreadable = found.unreadable or _left_out(found, forwarded, is_whole=is_whole)
    if command := _command(text, commands):
        # Pictures in a signature would keep it from being taken as a command.
        alone = replace(empty, content=Content(command, subject=subject))
        below = text.lstrip().partition("\n")[2].strip()
        if found.files or forwarded or (below and not _SIGN_OFF.fullmatch(below)):
            return [alone, _second(empty, replace(_BELOW_A_COMMAND, subject=subject))]
        return [alone]
    is_empty = not (text or files or forwarded or words.quote)
    content = Content(
        text,
        tuple(
            Attachment(str(replace(locator, digest=file.digest)), file.name, file.media_type, len(file.data))
            for file in files
        ),
        quote=words.quote,
        quoted=quoting.author_of(words.quote) if words.quote else "",
        unreadable=unreadable or ("mails with no words of their own" if is_empty else ""),
        outside=quoting.is_forward(subject),  # its program may have marked the forwarded text in no way that we know
        subject=subject,
        copy=words.copy,
    )
    if not forwarded:
        return [replace(empty, content=content)]
    second = Content(forwarded[:TEXT_CHARS], forwarded_from=quoting.author_of(forwarded), subject=subject)
    if not text:
        return [replace(empty, content=replace(content, text=second.text, forwarded_from=second.forwarded_from))]
    return [replace(empty, content=content), _second(empty, second)]


def _second(empty: Incoming, content: Content) -> Incoming:
    return replace(empty, platform_id=empty.platform_id + SECOND, content=content)


def _left_out(found: parts.Parts, forwarded: str, *, is_whole: bool) -> str:
    if not is_whole:
        return f"the files of mails over {LARGEST_BYTES >> 20} MB"
    if len(found.files) > FILES:
        return f"more than {FILES} files of one mail"
    if max(len(found.text), len(forwarded)) > TEXT_CHARS:
        return f"more than {TEXT_CHARS:,} characters of one mail"
    return ""


def _without_signature(text: str) -> str:
    """Drops the signature under a command or a single word, where it would change the meaning. Any other is kept."""
    bare = _SIGNATURE.sub("", text).strip() if len(text) < 10_000 else text
    return bare if _COMMAND.match(bare) or len(bare.split()) == 1 else text


def _command(text: str, commands: frozenset[str]) -> str:
    """Returns the first line if it is one of our commands. What follows it is mostly a greeting or a signature."""
    first = " ".join(text.lstrip().partition("\n")[0].split())
    found = _COMMAND.match(first)
    if not found or _TAKES_A_TEXT.match(text.lstrip()) or found[0][1:].lower() not in {*commands, "confirm"}:
        return ""
    return first
