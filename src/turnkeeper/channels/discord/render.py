"""Turns Markdown into the kind that Discord shows, in chunks that it will take."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from markdown_it import MarkdownIt

from turnkeeper.channels import count_units, first_units, labelled, up_to_a_gap
from turnkeeper.core.channel import Chunk
from turnkeeper.core.formatting import TooCostly, formatted_or_plain
from turnkeeper.core.text import FORMATTED_CHARS, clip
from turnkeeper.plumbing.parsing import bounded

CHUNK_UNITS = 1950  # of 2000, to leave room for a label; UTF-16, since Discord does not say which it counts

_BLOCKS = bounded(MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline"))
_MARKS = re.compile(
    r"""(?P<address>https?://[^\s<>`*|\\]+)   # a backslash would become part of the link
      | [\\*_~|`<\[]
      | ^(?P<lead>[ ]*)[>\#-]
      | ^(?P<number>[ ]*\d+)\.(?=[ ])""",
    re.VERBOSE | re.MULTILINE,
)


def render(text: str, *, markdown: bool) -> list[Chunk]:
    plain = _chunks(_split(literal(text), CHUNK_UNITS))
    if markdown and len(text) <= FORMATTED_CHARS:
        with suppress(TooCostly):
            return formatted_or_plain(_chunks(_pieces(text)), plain)
    return plain


def _chunks(pieces: Iterable[str]) -> list[Chunk]:
    chunks: list[str] = []
    for piece in pieces:
        if chunks and count_units(chunks[-1] + piece) <= CHUNK_UNITS:
            chunks[-1] += piece
        else:
            chunks.append(piece)
    return [Chunk(chunk.strip()) for chunk in chunks if chunk.strip()]


def content(chunk: Chunk, *, repeat: bool) -> str:
    """Returns the text that is posted for a chunk."""
    text = literal(clip(chunk.caption, CHUNK_UNITS // 2)) if chunk.file else chunk.text
    return labelled(text, partial=chunk.partial, repeat=repeat).strip()


def literal(text: str) -> str:
    """Escapes all that Discord would take for formatting."""

    def escaped(found: re.Match[str]) -> str:
        return found["address"] or f"{found[0][:-1]}\\{found[0][-1]}"

    return _MARKS.sub(escaped, text)


def _pieces(markdown: str) -> Iterator[str]:
    """Yields the text in pieces that fit. Discord has one kind of fence and no tables, so a table becomes code."""
    markdown = re.sub(r"\r\n?", "\n", markdown)
    lines = [f"{line}\n" for line in markdown.split("\n")]
    done = 0
    for token in _BLOCKS.parse(markdown):
        if token.type in ("fence", "table_open") and token.map:
            start, end = token.map
            yield from _prose("".join(lines[done:start]))
            yield from _code(token.content if token.type == "fence" else "".join(lines[start:end]), token.info.strip())
            done = end
    yield from _prose("".join(lines[done:]))


def _prose(text: str) -> Iterator[str]:
    """Escapes each run of three backticks, which Discord would take for a fence even in the middle of a line."""

    def escaped(found: re.Match[str]) -> str:
        return r"\`" * len(found["ticks"]) if found["ticks"] else found[0]

    return _split(re.sub(r"\\?(?P<ticks>`{3,})|\\.", escaped, text), CHUNK_UNITS)


def _code(code: str, info: str) -> Iterator[str]:
    language = info if re.fullmatch(r"[\w+#-]{0,20}", info, re.ASCII) else ""
    if info != language or (info and not code.strip()):
        yield from _split(f"{literal(info)}\n", CHUNK_UNITS)
    # Nothing escapes a fence inside a block, but a space of no width breaks it.
    for piece in _split(re.sub(r"``(?=`)", "``\u200b", code), CHUNK_UNITS - 30):
        if piece.strip():
            body = piece.removesuffix("\n")
            yield f"```{language}\n{body}\n```\n"


def _split(text: str, units: int) -> Iterator[str]:
    position = 0
    while position < len(text):
        piece = _fitting(text[position : position + units + 1], units)
        position += len(piece)
        yield piece


def _fitting(text: str, units: int) -> str:
    """Returns as much as fits, ending at a gap where it can, and never between a backslash and what it escapes."""
    piece = first_units(text, units)
    if piece == text:
        return text
    piece = up_to_a_gap(piece)
    backslashes = len(piece) - len(piece.rstrip("\\"))
    return piece[:-1] if backslashes % 2 else piece
