"""Gives the model a document one part at a time, with the pictures that belong to that part."""

import asyncio
from collections.abc import Sequence

from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS, PICTURES, Illustrated, ToolContext
from turnkeeper.agents.builtin.tools.output import keep_picture
from turnkeeper.agents.media.documents import Document
from turnkeeper.agents.media.parsers.sections import Section
from turnkeeper.core.record import File
from turnkeeper.core.text import Mask


async def part(document: Document, context: ToolContext, offset: int, limit: int = OUTPUT_CHARS) -> Illustrated:
    """Returns the text from `offset` on. It ends at `limit`, or before one picture too many. Raises `Unreadable`."""
    text, places = await asyncio.to_thread(_joined, document.sections, context.settings.mask)
    end = offset + min(limit, OUTPUT_CHARS)
    numbers = [number for number, place in places.items() if offset <= place < end]
    if len(numbers) > PICTURES:
        end = places[numbers[PICTURES]]
    if offset >= len(text):
        return Illustrated(f"[Nothing here: it has {len(text):,} characters]")
    more = f"\n[{len(text) - end:,} more characters: read on with offset={end}]" if end < len(text) else ""
    files = [await _keep_picture(document, number, context) for number in numbers[:PICTURES]]
    return Illustrated(text[offset:end] + document.note + more, tuple(files))


async def picture(document: Document, context: ToolContext, number: int) -> Illustrated:
    """Returns one page or picture that the model asked to see. Raises `Unreadable`."""
    return Illustrated(f"[Picture {number}]", (await _keep_picture(document, number, context),))


def _joined(sections: Sequence[Section], mask: Mask) -> tuple[str, dict[int, int]]:
    """Returns the whole text, and the offset at which each picture belongs.

    The text is masked before it is cut, since half a secret would not be recognised.
    """
    texts = []
    places = {}
    length = 0
    for section in sections:
        if section.picture is not None:
            places[section.picture] = length
        texts.append(mask.content(section.text))
        length += len(texts[-1])
    return "".join(texts), places


async def _keep_picture(document: Document, number: int, context: ToolContext) -> File:
    return await asyncio.to_thread(keep_picture, await document.picture(number), context.workspace)
