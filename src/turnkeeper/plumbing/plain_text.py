"""Turns a part of an answer's Markdown into the words that its reader sees."""

import re
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt

from turnkeeper.core.formatting import TooCostly
from turnkeeper.plumbing.parsing import bounded

_FENCE = re.compile(r"^ *(?:```|~~~)", re.MULTILINE)


def part(markdown: str, start: int, end: int) -> str:
    """Returns the words between those places, on one line. The first should be the start of a paragraph."""
    fences = _FENCE.findall(markdown, 0, start)
    opening = f"{fences[-1].strip()}\n" if len(fences) % 2 else ""  # of the block of code in which it begins
    try:
        text = " ".join(_words(opening + markdown[start:end]))
    except TooCostly:
        text = markdown[start:end]
    return " ".join(text.split())


def _words(markdown: str) -> Iterator[str]:
    for token in _parser().parse(markdown):
        if token.children is None:
            yield token.content
        else:
            yield "".join(" " if child.type.endswith("break") else child.content for child in token.children)


@cache
def _parser() -> MarkdownIt:
    return bounded(MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]))
