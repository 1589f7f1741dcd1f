"""Turns Telegram's formatting into Markdown. The Bot API sends it as entities, apart from the words."""

import re
from collections import deque
from collections.abc import Sequence
from typing import Any

from turnkeeper.core import wording

Json = dict[str, Any]

# The names are those of entities and of a rich message's texts alike.
_MARKS = {
    "bold": ("**", "**"),
    "italic": ("*", "*"),
    "underline": ("<u>", "</u>"),
    "strikethrough": ("~~", "~~"),
    "spoiler": ("||", "||"),
    "marked": ("==", "=="),
    "subscript": ("<sub>", "</sub>"),
    "superscript": ("<sup>", "</sup>"),
    "code": ("`", "`"),
}
_DECORATIONS = ("bold", "italic", "underline", "code")
_BLOCKS = ("pre", "blockquote", "expandable_blockquote")
_COMMAND_OR_WORD = re.compile(r"\s*(@\w+[\s,:]*)?(/\w+(@\w+)?(\s.*)?|[\w.!-]+\s*)", re.DOTALL)


def markdown(text: str, entities: Sequence[Json]) -> str:
    if _COMMAND_OR_WORD.fullmatch(text):
        # A command, a yes or a code that was pasted with its style must still be recognised.
        entities = [entity for entity in entities if not _is_decoration(entity)]
    if not entities:
        return text
    units = text.encode("utf-16-le", "surrogatepass")  # which is what the offsets count
    outermost_first = sorted(entities, key=lambda one: (one["offset"], -one["length"], one["type"] not in _BLOCKS))
    return _span(units, 0, len(units) // 2, deque(outermost_first))


def styled(style: Json, text: str) -> str:
    """Returns the text with the marks of one entity, or of one node of a rich message."""
    words = text.strip()
    if not words:
        return text
    match style:
        case {"type": "pre"}:
            return wording.code_block(text.removesuffix("\n"), style.get("language", ""))
        case {"type": "blockquote" | "expandable_blockquote"}:
            return wording.quotation(text)
        case {"type": "text_link" | "url", "url": address}:
            marked = wording.link(words, address)
        case {"type": "text_mention", "user": {"username": username}}:
            marked = f"{words} (@{username})"
        case {"type": "date_time", "unix_time": unix_time}:
            marked = f"{words} ({wording.instant(unix_time)})"
        case {"email_address": target} | {"phone_number": target} if target != words:
            marked = f"{words} ({target})"
        case _:
            opening, closing = _MARKS.get(style.get("type", ""), ("", ""))
            marked = opening + words + closing
    return text.replace(words, marked, 1)


def _is_decoration(entity: Json) -> bool:
    return entity["type"] in _DECORATIONS or (entity["type"] == "pre" and entity["offset"] == 0)


def _span(units: bytes, start: int, end: int, entities: deque[Json]) -> str:
    """Returns the text from start to end, and takes the entities that begin in it. Telegram's never cross."""
    written = ""
    while entities and entities[0]["offset"] < end:
        entity = entities.popleft()
        first = max(entity["offset"], start)
        last = min(entity["offset"] + entity["length"], end)
        written += _decoded(units, start, first)
        inner = styled(entity, _span(units, first, last, entities))
        if entity["type"] in _BLOCKS:  # on lines of its own
            if written and not written.endswith("\n"):
                written += "\n"
            if last < end and _decoded(units, last, last + 1) != "\n":
                inner += "\n"
        written += inner
        start = last
    return written + _decoded(units, start, end)


def _decoded(units: bytes, start: int, end: int) -> str:
    return units[2 * start : 2 * end].decode("utf-16-le", "replace")
