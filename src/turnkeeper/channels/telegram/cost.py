"""Finds Markdown that the converter would blow up, since it has no bounds of its own and cannot be interrupted."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

import pyromark
from telegramify_markdown.converter import STANDARD_OPTIONS

from turnkeeper.core.formatting import DEEPEST, TooCostly, work_allowed

PADDING_PER_STEP = 10  # characters of an aligned table, which cost far less than a step of parsing
EMPTY_ELEMENTS = 100  # in a row; at each, the converter looks back over all that are before it

_UNDER_A_HEADER = re.compile(r"[\s>|:-]+")


def check(markdown: str) -> None:
    """Raises `TooCostly` for text that is nested too deep, or that would be mostly filling."""
    allowed = work_allowed(markdown)
    if 2 * _most_cells(markdown) > allowed:  # each has a start and an end
        raise TooCostly
    events = [event for event in pyromark.events(markdown, options=STANDARD_OPTIONS) if isinstance(event, dict)]
    _check_structure(events)
    if _aligned_chars(events) > PADDING_PER_STEP * allowed:
        raise TooCostly


def _check_structure(events: Iterable[Mapping[str, object]]) -> None:
    depth = empty = 0
    for event in events:
        if "Start" in event:
            depth += 1
        elif "End" in event:
            depth -= 1
        if str(event.get("Text", event.get("Code", ""))).strip():
            empty = 0
        elif "Start" in event and event["Start"] not in ("TableRow", "TableCell"):
            empty += 1
        if depth > DEEPEST or empty > EMPTY_ELEMENTS:
            raise TooCostly


def _aligned_chars(events: Iterable[Mapping[str, object]]) -> int:
    """Returns the size of the tables once each cell is as wide as the widest of its column."""
    total = rows = column = width = 0
    widths: dict[int, int] = defaultdict(int)
    for event in events:
        match event:
            case {"Start": "TableCell"}:
                width = 0
            case {"End": "TableCell"}:
                widths[column] = max(widths[column], width)
                column += 1
            case {"End": "TableHead" | "TableRow"}:
                rows += 1
                column = 0
            case {"End": "Table"}:
                total += rows * sum(widths.values())
                rows = 0
                widths.clear()
            case _:  # text, or markup that is at least as long as what is shown for it
                width += len(str(*event.values()))
    return total


def _most_cells(markdown: str) -> int:
    """Returns how many cells the tables can have, without parsing: the parser fills in those that a row lacks."""
    cells = columns = 0
    for line in re.split(r"\r\n?|\n", markdown):
        if not line.strip(" \t"):
            columns = 0
        elif "|" in line and _UNDER_A_HEADER.fullmatch(line):
            columns = max(columns, line.strip().strip("|").count("|") + 1)
        cells += columns
    return cells
