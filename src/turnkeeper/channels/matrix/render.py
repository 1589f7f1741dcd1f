"""Turns Markdown into the text and the HTML of Matrix messages. A model's own HTML stays text, and nothing pings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from html import escape

from markdown_it import MarkdownIt

from turnkeeper.channels import PREVIEW_LABEL, labelled, up_to_a_gap
from turnkeeper.channels.matrix.api import Json, as_bytes
from turnkeeper.core import wording
from turnkeeper.core.channel import Button, Chunk
from turnkeeper.core.emphasis import padded, unpadded
from turnkeeper.core.formatting import TooCostly, formatted_or_plain
from turnkeeper.core.text import FORMATTED_CHARS, clip, loses_words
from turnkeeper.plumbing.mending import with_blocks_as_written, with_whole_cells
from turnkeeper.plumbing.parsing import bounded, image_as_link, words_of

# An event holds 65,536 bytes, and encryption adds a third. In JSON, one character can take six bytes.
CHUNK_CHARS = 6000
CHUNK_BYTES = 40_000  # of a chunk's text and HTML together
EDIT_NOTE_CHARS = 200  # of the text for clients that do not know edits

FROM_A_BOT = "turnkeeper.bot"  # marks each of our posts, so that two of our bots in a room never answer each other
ANSWERS = "turnkeeper.answers"  # the field of a request that says which command each thumb stands for

_THUMBS = {"allow_once": "👍", "reject_once": "👎"}
_WEB_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Leaves any other link, such as one to a file's path, as it was written."""
        return bool(_WEB_ADDRESS.match(url))


_PARSER = _Parser("js-default", {"breaks": True, "maxNesting": 20})  # HTML is off: it stays text
_PARSER.disable("reference")  # or "[TODO]: buy" would vanish
_PARSER.add_render_rule("image", image_as_link)
bounded(_PARSER)
_BLOCKS = bounded(MarkdownIt("js-default").disable(["inline", "reference"]))


def render(text: str, *, markdown: bool) -> list[Chunk]:
    plain = [Chunk(piece) for piece in _packed(_split(text, CHUNK_CHARS))]
    if markdown and len(text) <= FORMATTED_CHARS:
        with suppress(TooCostly):
            whole = with_whole_cells(re.sub(r"\r\n?", "\n", text))
            return formatted_or_plain(map(_formatted, _packed(_pieces(whole))), plain)
    return plain


def message(chunk: Chunk) -> Json:
    """Returns the content of the event that shows a chunk."""
    typed = tuple(replace(button, command=f"!{button.command.removeprefix('/')}") for button in chunk.buttons)
    body = labelled(replace(chunk, buttons=typed).spelt_out, partial=chunk.partial)
    by_thumb = {thumb: ones[0] for kind, thumb in _THUMBS.items() if (ones := _of_kind(chunk, kind))}
    if by_thumb:
        body += "\nOr react: " + ", ".join(f"{thumb} {button.label}" for thumb, button in by_thumb.items())
    answers = {thumb: button.command for thumb, button in by_thumb.items()}
    content = without_pings("m.text", body)
    if chunk.markup and not chunk.buttons:
        html = chunk.markup[0]["html"] + (PREVIEW_LABEL if chunk.partial else "")
        content |= {"format": "org.matrix.custom.html", "formatted_body": html}
    return content | ({ANSWERS: answers} if answers else {})


def edit(event_id: str, chunk: Chunk) -> Json:
    new = message(chunk)
    relation = {"rel_type": "m.replace", "event_id": event_id}
    note = without_pings("m.text", f"* {clip(new['body'], EDIT_NOTE_CHARS)}")
    return note | {"m.new_content": new, "m.relates_to": relation}


def without_pings(kind: str, body: str) -> Json:
    """Returns a message that mentions nobody, and that asks for no previews of its links.

    Older clients and servers ignore the list of mentions, and look for @room in the text. So that word is broken by a
    character of no width.
    """
    body = re.sub(r"@(?=room\b)", "@\u2060", body, flags=re.IGNORECASE)
    return {"msgtype": kind, "body": body, "m.mentions": {}, "com.beeper.linkpreviews": [], FROM_A_BOT: True}


def _of_kind(chunk: Chunk, kind: str) -> list[Button]:
    return [button for button in chunk.buttons if button.kind == kind]


def _formatted(markdown: str) -> Chunk:
    html = _html(markdown) or _html(with_blocks_as_written(markdown, lambda block: not _html(block)))
    is_plain = html == f"<p>{escape(markdown, quote=False)}</p>"
    if not html or is_plain or len(as_bytes([markdown, html])) > CHUNK_BYTES:
        return Chunk(markdown)
    return Chunk(markdown, ({"html": html},))


def _html(markdown: str) -> str:
    """Returns the text as HTML, or nothing if that lacks some of its words."""
    html = unpadded(_PARSER.render(padded(markdown))).strip()
    return "" if loses_words(markdown, words_of(html)) else html


def _packed(pieces: Iterable[str]) -> list[str]:
    packed: list[str] = []
    for piece in pieces:
        if packed and len(packed[-1]) + len(piece) <= CHUNK_CHARS:
            packed[-1] += piece
        else:
            packed.append(piece)
    return [text.strip("\n").rstrip() for text in packed if text.strip()]


def _pieces(markdown: str) -> Iterator[str]:
    """Yields the text in pieces that fit. Each is a whole block where it can be, and code stays code."""
    lines = [f"{line}\n" for line in markdown.split("\n")]
    blocks = {token.map[0]: token for token in _BLOCKS.parse(markdown) if token.level == 0 and token.map}
    starts = sorted({0, *blocks})
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        block, token = "".join(lines[start:end]), blocks.get(start)
        heading = "".join(lines[start : start + 2])
        if len(block) <= CHUNK_CHARS or token is None:
            yield from _split(block, CHUNK_CHARS)
        elif token.type == "fence" and len(token.info) < 50 and "`" * 20 not in token.content:
            for code in _split(token.content, CHUNK_CHARS - 100, ("\n", " ")):
                yield wording.code_block(code.removesuffix("\n"), token.info.strip()) + "\n"
        elif token.type == "table_open" and len(heading) < CHUNK_CHARS // 4:
            for rows in _split(block.removeprefix(heading), CHUNK_CHARS - len(heading) - 1):
                yield f"{heading}{rows}\n"
        else:
            yield from _split(block, CHUNK_CHARS)


def _split(text: str, chars: int, gaps: Sequence[str] = ("\n\n", "\n", " ")) -> Iterator[str]:
    position = 0
    while position < len(text):
        piece = text[position : position + chars]
        piece = piece if position + chars >= len(text) else up_to_a_gap(piece, gaps)
        position += len(piece)
        yield piece
