"""Tells a sender's own words from what their program has copied into the mail.

A copy of one of our own mails is set apart, and the engine drops it unless the sender has written into it. Anything
else is kept.
"""

import re
from dataclasses import dataclass
from itertools import dropwhile

from turnkeeper.channels import REPEAT_NOTICE

HOW_TO_CHOOSE = "To choose, reply with one of these as your first line:"

_HEADER_LINE = re.compile(r"(?:> ?)*\*{0,2}[^\W\d][\w -]{0,24}?\s?[:\uff1a]\*{0,2}\s*\S")
_RULE = re.compile(r"[-_]{8,}|-{2,} ?[^-]{3,50} ?-{2,}")  # as in "-----Original Message-----"
_FORWARD_LINE = re.compile(
    r"(?:> ?)*(?:-{2,}.{0,30}(?:forward|weitergeleitet|transféré|reenviado|inoltrato|encaminhad|doorgestuurd"
    r"|пересыла|переслан|转发|転送).{0,60}-{2,}|Begin forwarded message:)",
    re.IGNORECASE,
)
_FORWARD_SUBJECT = re.compile(r"\[?(fwd?|wg|tr|rv|enc|vs|doorst|转发|転送)\s?[:\uff1a]", re.IGNORECASE)
_WROTE = re.compile(r"\b(wrote|writes|schrieb|écrit|escribió|scritto|escreveu|schreef|skrev)\b|写道", re.IGNORECASE)
_ADDRESS = re.compile(r"[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+")
# What `writing` puts into a mail beside the post's own text. A reply may have its lines broken elsewhere.
_OUR_ADDITIONS = re.compile(
    "|".join(r"\s+".join(map(re.escape, words.split())) for words in (HOW_TO_CHOOSE, REPEAT_NOTICE))
    + r"|\(Attached: .{1,200}\)"
)
_HEADER_LINES = 3  # that make a block of copied headers
_LINE_CHARS = 400  # a longer line is neither a header nor an introduction to a quotation


@dataclass(frozen=True)
class Words:
    own: str
    quote: str = ""  # of a mail that is not ours
    forwarded: str = ""
    copy: str = ""  # of our mail that it replies to


def is_forward(subject: str) -> bool:
    return bool(_FORWARD_SUBJECT.match(subject))


def author_of(copied: str) -> str:
    """Returns the first address at the top of a quoted or forwarded mail."""
    found = _ADDRESS.search(copied[:1000])
    return found[0] if found else "someone"


def split(text: str, *, subject: str, our_address: str, is_reply: bool, replies_to_us: bool) -> Words:
    lines = text.split("\n")
    for at in range(len(lines)):
        if _is_forward_line(lines, at):
            return Words(_joined(lines[:at]), forwarded=_joined(lines[at:]))
        if _begins_headers(lines, at):
            start = _with_rule_above(lines, at)
            is_ours = author_of(lines[at]).lower() == our_address or (replies_to_us and "@" not in lines[at])
            if is_ours and replies_to_us:
                return Words(_joined(lines[:start]), copy=_copy(list(dropwhile(_HEADER_LINE.match, lines[at:]))))
            if is_reply and not is_forward(subject):
                return Words(_joined(lines[:start]), quote=_joined(lines[start:]))
            return Words(_joined(lines[:start]), forwarded=_joined(lines[start:]))
        if is_reply and (introduced := _introduction(lines, at)) is not None:
            author = author_of(" ".join(lines[introduced : at + 1])).lower()
            is_ours = author == our_address or (replies_to_us and "@" not in author)
            is_ours = is_ours and (replies_to_us or not is_forward(subject))
            return _around_quotation(lines, _with_rule_above(lines, introduced), at + 1, is_ours=is_ours)
        if replies_to_us and _introduces_unmarked_copy(lines[at], our_address):
            return Words(_joined(lines[:at]), copy=_copy(lines[at + 1 :]))
    return Words(_joined(lines))


def _is_forward_line(lines: list[str], at: int) -> bool:
    line = lines[at].strip()
    return len(line) < _LINE_CHARS and not _is_inside_quotation(lines, at) and bool(_FORWARD_LINE.fullmatch(line))


def _is_inside_quotation(lines: list[str], at: int) -> bool:
    """Tells whether the line is quoted, and not the first that is. Apple Mail quotes its own introduction too."""
    return at > 0 and lines[at].startswith(">") and lines[at - 1].startswith(">")


def _introduces_unmarked_copy(line: str, our_address: str) -> bool:
    """Tells whether our mail follows with no sign before its lines, as Yahoo's and Samsung's programs write it."""
    ours = re.escape(our_address)
    after_a_time = rf"[^>].{{0,80}}\d:\d\d.{{0,120}}<{ours}> [^<>:]{{1,30}}:"
    after_a_rule = rf"-{{4,}} [^-]{{3,50}} -{{4,}}\w+ ?: .{{0,80}}{ours}.*"
    return bool(re.fullmatch(f"{after_a_time}|{after_a_rule}", line.strip()[:_LINE_CHARS], re.IGNORECASE))


def _begins_headers(lines: list[str], at: int) -> bool:
    """Tells whether a copied mail's headers begin here, as Outlook writes them in any language."""
    block = [line[:_LINE_CHARS] for line in lines[at : at + _HEADER_LINES]]
    if len(block) < _HEADER_LINES or not all(map(_HEADER_LINE.match, block)):
        return False
    has_time = any(re.search(r"\d[:.h]\d\d", line) for line in lines[at + 1 : at + 5])
    is_set_off = _with_rule_above(lines, at) < at
    return has_time and not block[0].startswith(">") and (is_set_off or bool(_ADDRESS.search(block[0])))


def _with_rule_above(lines: list[str], at: int) -> int:
    above = next((number for number in (at - 1, at - 2) if number >= 0 and lines[number].strip()), None)
    return above if above is not None and _RULE.fullmatch(lines[above].strip()[:_LINE_CHARS]) else at


def _introduction(lines: list[str], at: int) -> int | None:
    """If this line ends words such as "On Monday, NAME wrote:" above a quotation, returns the line they begin in."""
    line = lines[at].strip()
    following = next((one for one in lines[at + 1 : at + 4] if one.strip()), "")
    if not (line.endswith((":", "\uff1a")) and following.startswith(">")) or len(line) > _LINE_CHARS:
        return None
    if _is_inside_quotation(lines, at):
        return None
    above = lines[at - 1][:_LINE_CHARS] if at else ""
    # Gmail breaks a long one, so that the date is in the line above.
    is_broken = not _has_date(line) and _has_date(above) and len(above) + len(line) > 70
    whole = f"{above} {line}" if is_broken else line
    signs = (_has_date(whole), bool(_ADDRESS.search(whole)), bool(_WROTE.search(whole)))
    return at - is_broken if sum(signs) >= 2 else None


def _has_date(line: str) -> bool:
    return bool(re.search(r"\b\d\d?:\d\d|\b20\d\d(?!\d)", _ADDRESS.sub("", line)))


def _around_quotation(lines: list[str], start: int, first: int, *, is_ours: bool) -> Words:
    """Takes out the quotation that begins at `first`, with its introduction, which begins at `start`."""
    end = first
    while end < len(lines) and (lines[end].startswith(">") or not lines[end].strip()):
        end += 1
    if any(line.startswith(">") for line in lines[end:]):
        # The answers stand between the quoted lines, and mean nothing without them.
        return Words(_joined(lines[:start] + lines[first:]), quote="" if is_ours else _joined(lines[start:first]))
    own, quoted = _joined(lines[:start] + lines[end:]), [re.sub(r"^> ?", "", line) for line in lines[first:end]]
    return Words(own, copy=_copy(quoted)) if is_ours else Words(own, quote=_joined(lines[start:first] + quoted))


def _copy(lines: list[str]) -> str:
    return _OUR_ADDITIONS.sub("", _joined(lines)).strip()


def _joined(lines: list[str]) -> str:
    return "\n".join(lines).strip("\n").rstrip()
