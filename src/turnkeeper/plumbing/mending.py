"""Rewrites Markdown that a parser would lose words of, so that one slip does not cost a whole answer its formatting."""

import math
import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from turnkeeper.core.formatting import TooCostly
from turnkeeper.core.wording import code_block

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

T = TypeVar("T")

STRETCHES = 200  # that are tried one by one; in an answer with more blocks, each stretch has several

_UNDER_A_HEADER = re.compile(r"[\s>|:-]+")
_PIPE = re.compile(r"(?<!\\)\|")
_CODE = re.compile(r"(?<!`)(`{1,3})[^`]+\1(?!`)")
_FORMULA = re.compile(r"\$(?!\s)[^$]+(?<!\s)\$(?!\d)|\\\((?:(?!\\[()]).)+\\\)")


def converted(markdown: str, convert: Callable[[str], T | None]) -> T | None:
    """Mends the text, and returns what `convert` makes of it, or None if it has to be shown as it is written.

    `convert` returns None for a text of which it would lose words. The blocks that are to blame then go unformatted.
    """
    try:
        mended = with_whole_cells(markdown)
        return convert(mended) or convert(with_blocks_as_written(mended, lambda block: convert(block) is None))
    except (TooCostly, RecursionError):
        return None


def with_whole_cells(markdown: str) -> str:
    """Escapes the pipes that give a table's row too many cells, as in `str | None`. Raises `TooCostly`.

    A parser cuts a row at every pipe, even inside code, and drops the cells for which the header has no column.
    """
    lines = _lines(markdown)
    mended: dict[int, str] = {}
    columns = 0
    for at, line in enumerate(lines):
        if not line.strip(" \t>"):
            columns = 0
        elif columns:
            mended[at] = _joined_to_last_cell(_with_spans_whole(line, columns), columns)
        elif at and "|" in line and "-" in line and _UNDER_A_HEADER.fullmatch(line):
            columns = len(_borders(line)) + 1
            mended[at - 1] = _with_spans_whole(lines[at - 1], columns)
    if all(lines[at] == line for at, line in mended.items()):
        return markdown
    # Only the parser can tell a table from lines that look like one, as in a block of code.
    for token in _block_parser().parse("\n".join(mended.get(at, line) for at, line in enumerate(lines))):
        if token.type == "tr_open" and token.map and (row := token.map[0]) in mended:
            lines[row] = mended[row]
    return "\n".join(lines)


def with_blocks_as_written(markdown: str, loses_words: Callable[[str], bool]) -> str:
    """Puts a fence around each block that loses words when it is rendered by itself. Raises `TooCostly`."""
    lines = _lines(markdown)
    starts = [token.map[0] for token in _block_parser().parse(markdown) if token.level == 0 and token.map]
    starts = [0, *starts[:: math.ceil(len(starts) / STRETCHES) or 1][1:]]
    if len(starts) == 1:
        return markdown  # there is nothing else whose formatting could be saved
    stretches = ["\n".join(lines[start:end]) for start, end in zip(starts, [*starts[1:], None], strict=True)]
    return "\n".join(_fenced(stretch) if loses_words(stretch) else stretch for stretch in stretches)


@cache
def _block_parser() -> "MarkdownIt":
    """Loads the parser at its first use, since most answers need no mending."""
    from markdown_it import MarkdownIt

    from turnkeeper.plumbing.parsing import bounded

    return bounded(MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"]))


def _lines(markdown: str) -> list[str]:
    return re.split(r"\r\n?|\n", markdown)


def _borders(row: str) -> list[int]:
    """Returns the places of the pipes that stand between two cells."""
    first, last = len(row) - len(row.lstrip(" \t>")), len(row.rstrip()) - 1
    return [pipe.start() for pipe in _PIPE.finditer(row) if first < pipe.start() < last]


def _with_spans_whole(row: str, columns: int) -> str:
    for span in (_CODE, _FORMULA):
        if len(_borders(row)) >= columns:
            row = span.sub(lambda found: _PIPE.sub(r"\\|", found[0]), row)
    return row


def _joined_to_last_cell(row: str, columns: int) -> str:
    extra = _borders(row)[columns - 1 :]
    return "\\".join(row[start:end] for start, end in zip([0, *extra], [*extra, None], strict=True))


def _fenced(text: str) -> str:
    return code_block(text.strip("\n")) + "\n"
