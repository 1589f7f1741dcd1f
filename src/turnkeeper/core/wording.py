"""Puts what is not plain text into words, in the same way on every platform."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

UNKNOWN_KIND = "this kind of message"
UNKNOWN_PART = "some parts of this message"

# Each begins text that a platform or an editor added to a message, and that its sender did not write.
_ADDED = ("[Link preview]", "[Embed]", "[Contents of ")


def own_words(text: str) -> str:
    """Returns a message's text up to the first link preview, embed or embedded file."""
    for mark in _ADDED:
        text = text.partition(mark)[0]
    return text


def lines(*pieces: str | None) -> str:
    """Joins the pieces that are not empty."""
    return "\n".join(piece for piece in pieces if piece)


def quotation(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def code_block(code: str, language: str = "") -> str:
    """Returns the code in a fence that is longer than any run of backticks within, so that none closes it."""
    longest = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{code}\n{fence}"


def link(label: str, address: str) -> str:
    return address if label in ("", address) else f"[{label}]({address})"


def table(rows: Sequence[Sequence[str]]) -> str:
    """Returns a Markdown table, whose heading is the first row."""
    width = max(map(len, rows), default=0)
    if not width:
        return ""
    written = []
    for row in (rows[0], ["---"] * width, *rows[1:]):
        cells = [cell.strip().replace("|", "\\|").replace("\n", " / ") for cell in row]
        cells += [""] * (width - len(cells))
        written.append(f"| {' | '.join(cells)} |")
    return "\n".join(written)


def columns(rows: Sequence[Sequence[str]], widest: int) -> str:
    """Returns a table as aligned columns, for a font of fixed width. A cell that is wider than `widest` juts out."""
    widths = [min(max(map(_width, column)), widest) for column in zip(*rows, strict=True)]
    lines = [" | ".join(map(_filled, row, widths)).rstrip() for row in rows]
    return "\n".join([lines[0], "-+-".join("-" * width for width in widths), *lines[1:]])


def _filled(cell: str, width: int) -> str:
    return cell + " " * (width - _width(cell))


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def poll(question: str, options: Iterable[tuple[str, int]]) -> str:
    """Returns a poll in words. Each option is its text and its number of votes."""
    listed = (f"- {text} (votes: {votes})" if votes else f"- {text}" for text, votes in options)
    return lines(f"[Poll: {question}]", *listed)


def instant(unix_time: int) -> str:
    """Words a time that each reader's app shows in their own zone."""
    return f"{datetime.fromtimestamp(unix_time, UTC):%Y-%m-%d %H:%M} UTC"
