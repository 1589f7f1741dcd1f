"""Decides from a mail's headers whether a person wrote it to us, and who. `From` alone proves nothing."""

import re
from dataclasses import dataclass

from turnkeeper.channels.mail import decoding
from turnkeeper.channels.mail.account import Account
from turnkeeper.channels.mail.mime import Mail
from turnkeeper.channels.mail.settings import ADDRESS

# A signature covers the last header of a name, so one that is added above it would be read and not checked.
_ONLY_ONCE = ("from", "to", "cc", "subject", "message-id", "in-reply-to", "references", "content-type")
_MARKS_OF_A_PROGRAM = (
    "list-id",
    "list-post",
    "list-unsubscribe",
    "x-autoreply",
    "x-autorespond",
    "x-autoresponder",
    "x-loop",
    "x-failed-recipients",
)
_HEADER_LINE = re.compile(rb"(?:[!-9;-~]+:|[ \t])[^\r]*\r?")
_NOBODY = re.compile(r"(mailer-daemon|postmaster|(do[._-]?)?not?[._-]?reply|bounces?)([+._=-].*)?")


class PassedOver(Exception):
    """The mail gets no reply of any kind. The text says why."""


class Unproven(PassedOver):
    """Nothing shows that the mail is from the address that it names."""


@dataclass(frozen=True)
class Author:
    address: str  # in lower case. Replies go only here, whatever `Reply-To` says
    name: str


def check_header_lines(raw: bytes) -> None:
    """Raises `Unproven` if our parser would find other headers in the mail than the server that checked it did.

    The parser takes a malformed line for the start of the text, and a lone carriage return for the end of a line.
    """
    head = re.split(rb"\n\r?\n", raw, maxsplit=1)[0].removesuffix(b"\n")
    head = re.sub(rb"\AFrom [^\r\n]*\r?\n", b"", head)  # some servers keep the line that begins a mail in an mbox file
    if not all(map(_HEADER_LINE.fullmatch, head.split(b"\n"))):
        raise Unproven("one of its header lines is malformed")


def author(mail: Mail, account: Account) -> Author:
    """Returns the person who has written this mail to us, or raises `PassedOver`."""
    for name in _ONLY_ONCE:
        if len(decoding.raw_headers(mail, name)) > 1:
            raise Unproven(f"it has several {name.title()} headers")
    claimed = claimed_author(mail)
    if claimed is None:
        raise Unproven("its From header does not hold one plain address")
    if claimed.address == account.address:
        raise PassedOver("it is from the bot's own address")
    if mark := _mark_of_a_program(mail, claimed.address):
        raise PassedOver(f"a program sent it ({mark})")
    _check_verdict(mail, claimed.address.partition("@")[2], account.verifiers)
    # A signed mail still passes when someone else who got it sends it on to us.
    if not _is_addressed_to(mail, account.address):
        raise Unproven(f"neither To nor a Cc of its sender's names {account.address}")
    return claimed


def claimed_author(mail: Mail) -> Author | None:
    """Returns whom `From` names. It is read strictly, so that no server can have read another address there."""
    written = next(iter(decoding.raw_headers(mail, "from")), "")
    bare = _without_comments_and_quotes(written) or ""
    found = re.fullmatch(rf"([^<>:;]*)<({ADDRESS})>|({ADDRESS})", bare.strip())
    if not found or "=?" in (address := (found[2] or found[3]).lower()):
        return None
    if found[3] and '"' in written:  # without angle brackets, what is quoted is part of the address
        return None
    if "@" in (found[1] or "") and found[1].strip().lower() != address:
        return None
    before = decoding.written_headers(mail, "from")[0].rpartition("<")[0]
    name = mail.readable(before.strip().strip('"')).replace("\\", "")
    return Author(address, name if name and "@" not in name else address)


def verifier(mail: Mail) -> str:
    """Returns the name of the server whose verdict on the sender is the topmost, or nothing."""
    name = next(iter(_verdict(mail)[0].split()), "")
    return "" if "=" in name else name


def _verdict(mail: Mail) -> list[str]:
    """Returns the clauses of the topmost Authentication-Results (RFC 8601). The sender may have written any other."""
    topmost = next(iter(decoding.raw_headers(mail, "authentication-results")), "")
    return (_without_comments_and_quotes(topmost) or "").lower().split(";")


def _check_verdict(mail: Mail, domain: str, verifiers: frozenset[str]) -> None:
    if not (name := verifier(mail)):
        raise Unproven("it has no Authentication-Results header that names a server")
    if name not in verifiers:
        raise Unproven(f"its topmost Authentication-Results header is from {name[:80]}, which MAIL_VERIFIERS lacks")
    clauses = [re.sub(r" ?= ?", "=", " ".join(clause.split())).split() for clause in _verdict(mail)[1:]]
    results = [clause for clause in clauses if clause and clause[0].startswith("dmarc=")]
    if [result[0] for result in results] != ["dmarc=pass"]:
        raise Unproven(f"it did not pass DMARC ({' '.join(result[0] for result in results)[:80] or 'no result'})")
    if [word for word in results[0] if word.startswith("header.from=")] != [f"header.from={domain}"]:
        raise Unproven(f"it did not pass DMARC for {domain}")


def _without_comments_and_quotes(value: str) -> str | None:
    """Blanks what stands in brackets or quotes, where a sender can put any text. None says that one is left open."""
    kept: list[str] = []
    depth, quoted = 0, False
    for token in re.findall(r"\\.|.", value, re.DOTALL):
        if token == '"' and not depth:
            quoted = not quoted
            kept.append(" ")
        elif token in "()" and not quoted:
            depth += 1 if token == "(" else -1
            kept.append(" ")
            if depth < 0:
                return None
        elif not (depth or quoted):
            kept.append(token)
    return None if depth or quoted else "".join(kept)


def _mark_of_a_program(mail: Mail, address: str) -> str:
    """Returns the header or the name by which the mail shows that no person sent it (RFC 3834), or nothing."""

    def has(name: str, pattern: str) -> bool:
        return any(re.search(pattern, value, re.IGNORECASE) for value in decoding.raw_headers(mail, name))

    marks = {
        "Auto-Submitted": has("auto-submitted", r"^(?!no\b)"),
        "Precedence": has("precedence", r"bulk|list|junk|auto"),
        "X-Auto-Response-Suppress": has("x-auto-response-suppress", r"\b(all|autoreply|oof)\b"),
        "an empty Return-Path": has("return-path", r"^(<\s*>)?$"),
        "a report": mail.get_content_type() == "multipart/report",
        "its sender's name": bool(_NOBODY.fullmatch(address.partition("@")[0])),
        **{name.title(): has(name, "") for name in _MARKS_OF_A_PROGRAM},
    }
    return next((mark for mark, found in marks.items() if found), "")


def _is_addressed_to(mail: Mail, address: str) -> bool:
    """Tells whether To or Cc holds the address, perhaps with a tag after a plus."""
    local, _, domain = address.partition("@")
    ours = re.compile(rf"{re.escape(local)}(\+[^@]*)?@{re.escape(domain)}")
    written = decoding.raw_headers(mail, "to") + ([] if _cc_was_added(mail) else decoding.raw_headers(mail, "cc"))
    lists = (_without_comments_and_quotes(one) or "" for one in written)
    return any(ours.fullmatch(word) for listed in lists for word in re.split(r"[\s,;:<>]+", listed.lower()))


def _cc_was_added(mail: Mail) -> bool:
    """Tells whether a DKIM signature covers To and not Cc, as it does if the mail had no Cc when it was signed."""
    signatures = ("".join(one.lower().split()) for one in decoding.raw_headers(mail, "dkim-signature"))
    covered = (tag[2:].split(":") for one in signatures for tag in one.split(";") if tag.startswith("h="))
    return any("to" in names and "cc" not in names for names in covered)
