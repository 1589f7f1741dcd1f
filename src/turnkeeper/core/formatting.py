"""Bounds what formatting an answer may cost. Past a bound, all of the answer is shown as plain text."""

import re
from collections.abc import Iterable
from itertools import islice

from turnkeeper.core.channel import Chunk

DEEPEST = 30  # levels of elements inside each other
STEPS_PER_CHAR = 2  # of a parser
SPARE_STEPS = 2000
POSTS_PER_PLAIN_POST = 4
SPARE_POSTS = 10
HIGHLIGHTED_CHARS = 20_000  # of one block of code; a longer one has no colours

# Some languages' patterns take time that grows with the square of a line's length, or of a run of blanks.
_SLOW_TO_HIGHLIGHT = re.compile(r"^.{1000}|(?<!\s)\s{200}", re.MULTILINE)


class TooCostly(Exception):
    """Formatting the text would take time or memory out of proportion to its length."""


def work_allowed(markdown: str) -> int:
    return SPARE_STEPS + STEPS_PER_CHAR * len(markdown)


def may_highlight(code: str) -> bool:
    return len(code) <= HIGHLIGHTED_CHARS and not _SLOW_TO_HIGHLIGHT.search(code)


def formatted_or_plain(formatted: Iterable[Chunk], plain: list[Chunk]) -> list[Chunk]:
    """Returns the formatted posts, unless there are none or far more than the plain ones."""
    most = SPARE_POSTS + POSTS_PER_PLAIN_POST * len(plain)
    chunks = list(islice(formatted, most + 1))
    return chunks if 0 < len(chunks) <= most else plain
