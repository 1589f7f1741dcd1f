"""Turns Markdown into Telegram's text and entities, in chunks that it will take."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, islice

from telegramify_markdown import MessageEntity, RenderConfig, convert, utf16_len

from turnkeeper.channels import first_units, up_to_a_gap
from turnkeeper.channels.telegram import cost
from turnkeeper.core.channel import Chunk
from turnkeeper.core.emphasis import PAD, padded
from turnkeeper.core.formatting import formatted_or_plain
from turnkeeper.core.text import FORMATTED_CHARS, loses_words
from turnkeeper.plumbing import mending

CHUNK_UNITS = 4000  # of 4096, to leave room for a label
CHUNK_ENTITIES = 90  # Telegram ignores those past 100
ADDRESS_CHARS = 2000  # a link's address is repeated in each post that its text reaches into

_CONFIG = RenderConfig.isolated()
for _level in range(1, 5):
    setattr(_CONFIG.markdown_symbol, f"heading_level_{_level}", "")
_CONFIG.markdown_symbol.unordered_list_item = "•"

# Text that the converter would lose is shielded from it by noncharacters, which stand in one for one.
_PLAIN = "<|$]*_"
_SHIELDED = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5"
_SHIELD = str.maketrans(_PLAIN, _SHIELDED)
_UNSHIELD = str.maketrans(_SHIELDED, _PLAIN)
_WEB = r"https?://[^\s/()<>][^\s/()<>.]*\.[^\s<>]"  # how an address begins
_AT_RISK = re.compile(
    rf"""(?<!\\)(?:
        <(?!{_WEB}[^\s<>]*>)                  # List<int>, taken for HTML
      | \|\| | \$ | __                        # a || b || c, $HOME/$USER, __init__
      | (?<=[0-9A-Za-z])\*(?=[0-9A-Za-z])     # 2*3*4
      | \]:                                   # [TODO]: buy, taken for a link's definition
      | \]\((?!<?{_WEB})                      # a link that Telegram would refuse
    )""",
    re.VERBOSE,
)
_TABLE_ROW = re.compile(r"^\|.*", re.MULTILINE)  # where a link would lose its target


def render(text: str, *, markdown: bool) -> list[Chunk]:
    plain = list(_split(text, []))
    if not markdown or len(text) > FORMATTED_CHARS:
        return plain
    converted, entities = _convert(text)
    return formatted_or_plain(_split(converted, entities), plain)


def _convert(markdown: str) -> tuple[str, list[MessageEntity]]:
    try:
        found = mending.converted(markdown, _whole)
    except Exception:  # an answer is never lost to its formatting
        found = None
    return found or (markdown, [])


def _whole(markdown: str) -> tuple[str, list[MessageEntity]] | None:
    """Returns the text and its entities, or None if they lack some of its words."""
    shielded = _AT_RISK.sub(lambda found: found[0].translate(_SHIELD), markdown)
    shielded = padded(_TABLE_ROW.sub(lambda row: row[0].replace("](", "](".translate(_SHIELD)), shielded))
    cost.check(shielded)
    text, entities = _unpadded(*convert(shielded, latex_escape=False, config=_CONFIG))
    for entity in entities:
        if entity.url:
            entity.url = entity.url.translate(_UNSHIELD)
    usable = [entity for entity in entities if entity.url is None or _is_linkable(entity.url)]
    if loses_words(markdown, " ".join([text, *(entity.url or "" for entity in usable)])):
        return None
    return text.translate(_UNSHIELD), sorted(usable, key=lambda entity: (entity.offset, -entity.length))


def _is_linkable(address: str) -> bool:
    return len(address) <= ADDRESS_CHARS and bool(re.match(_WEB, address))


def _unpadded(text: str, entities: list[MessageEntity]) -> tuple[str, list[MessageEntity]]:
    """Takes the pads out of the text, and moves each entity back by those that stood before it."""
    pieces = text.split(PAD)
    pads = [end - 1 for end in accumulate(utf16_len(piece) + 1 for piece in pieces[:-1])]
    for entity in entities:
        start = entity.offset
        end = entity.offset + entity.length
        entity.offset = start - bisect_left(pads, start)
        entity.length = end - bisect_left(pads, end) - entity.offset
        if entity.url:
            entity.url = entity.url.replace(PAD, "")
    return "".join(pieces), [entity for entity in entities if entity.length]


def _split(text: str, all_entities: list[MessageEntity]) -> Iterator[Chunk]:
    entities: list[MessageEntity] = []  # the next that have not ended, and one more than a chunk takes
    later = iter(all_entities)
    position = 0  # in characters
    start = 0  # the same place in UTF-16 units, which entities count
    while position < len(text):
        entities = [entity for entity in entities if entity.offset + entity.length > start]
        entities += islice((e for e in later if e.offset + e.length > start), CHUNK_ENTITIES + 1 - len(entities))
        room = entities[CHUNK_ENTITIES].offset - start if len(entities) > CHUNK_ENTITIES else CHUNK_UNITS
        piece = _fitting(text[position : position + CHUNK_UNITS + 1], min(max(room, 2), CHUNK_UNITS))
        end = start + utf16_len(piece)
        markup = tuple(
            entity.copy_with(offset=first - start, length=min(entity.offset + entity.length, end) - first).to_dict()
            for entity in entities
            if (first := max(entity.offset, start)) < end
        )
        if piece.strip():
            yield Chunk(piece, markup)
        position += len(piece)
        start = end


def _fitting(text: str, units: int) -> str:
    """Returns as much as fits, ending at a gap where it can."""
    piece = first_units(text, units)
    return text if piece == text else up_to_a_gap(piece)
