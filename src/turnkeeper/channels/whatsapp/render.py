"""Cuts a reply into chunks that WhatsApp will take, and turns a chunk into a message's text."""

import re
from collections.abc import Iterable, Iterator

from turnkeeper.channels import count_units, first_units, labelled, up_to_a_gap
from turnkeeper.channels.whatsapp.markdown import JOINER, Block, blocks, literal
from turnkeeper.core.channel import Chunk, Rejected
from turnkeeper.core.formatting import formatted_or_plain
from turnkeeper.core.text import FORMATTED_CHARS

# Lengths are in UTF-16 units, since WhatsApp does not say which it counts.
TEXT_UNITS = 4096
CHUNK_UNITS = 4000  # which leaves room for a label
CAPTION_UNITS = 990  # of 1024, likewise

_FENCE = "```"
_RENDERED = ({"type": "whatsapp"},)  # the markup of a chunk whose text is ready to be sent


def render(text: str, *, markdown: bool) -> list[Chunk]:
    formatted = blocks(text) if markdown and len(text) <= FORMATTED_CHARS else []
    return formatted_or_plain(_chunks(formatted), list(_chunks([Block(literal(text))])))


def body(chunk: Chunk, *, repeat: bool) -> str:
    """Returns the text that is posted for a chunk. A request for approval has not been rendered, and has buttons."""
    text = labelled(chunk.text if chunk.markup == _RENDERED else literal(chunk.spelt_out), repeat=repeat)
    if count_units(text) > TEXT_UNITS:  # WhatsApp's refusal would have the same code as that of a wrong key
        raise Rejected("it is too long for one message on WhatsApp")
    return text


def caption(chunk: Chunk, *, repeat: bool) -> str:
    return labelled(first_units(literal(chunk.caption), CAPTION_UNITS), repeat=repeat).strip()


def _chunks(source: Iterable[Block]) -> Iterator[Chunk]:
    text = ""
    for block in source:
        for piece in _pieces(block):
            if text and count_units(text + block.gap + piece) > CHUNK_UNITS:
                yield Chunk(text, _RENDERED)
                text = ""
            text += block.gap + piece if text else piece
    if text:
        yield Chunk(text, _RENDERED)


def _pieces(block: Block) -> Iterator[str]:
    """Yields a block in pieces that fit. Each piece of code has its own fence."""
    fence = _FENCE if block.is_code else ""
    # Nothing escapes a fence inside a block, but the joiner breaks it.
    text = re.sub(r"``(?=`)", f"``{JOINER}", block.text) if block.is_code else block.text
    room, position = CHUNK_UNITS - (2 * len(f"{fence}\n") if fence else 0), 0
    while position < len(text):
        piece = first_units(text[position : position + room], room)
        if position + len(piece) < len(text):
            piece = up_to_a_gap(piece)
        position += len(piece)
        if piece.strip():
            yield _fenced(piece.strip("\n")) if fence else piece.strip("\n")


def _fenced(code: str) -> str:
    """Fences the code. A line break beside a fence would show as an empty line, so only a backtick gets one."""
    before = "\n" if code.startswith("`") else ""
    after = "\n" if code.endswith("`") else ""
    return f"{_FENCE}{before}{code}{after}{_FENCE}"
