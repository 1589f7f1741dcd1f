"""Reads a workbook, and gives each sheet as CSV."""

import csv
import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from io import BytesIO, StringIO
from typing import Any

from turnkeeper.agents.media.parsers.package import Package, parse
from turnkeeper.agents.media.parsers.sections import LOCKED
from turnkeeper.core.errors import Unreadable

Cell = tuple[int, int]  # row and column, from 0

_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|<(\w+:)?f[ >]""")


def read(data: bytes, package: Package | None = None) -> Iterator[str]:
    """Yields the text line by line. `package` is the same file, if it is an xlsx."""
    from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(data))
    except PasswordError:
        raise Unreadable(LOCKED) from None
    parts = _sheet_parts(package) if package else {}
    if len(workbook.sheet_names) > 1:  # a later one may be many parts away
        yield f"[Sheets: {', '.join(workbook.sheet_names)}]\n"
    for about in workbook.sheets_metadata:
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
        top, left = sheet.start or (0, 0)
        cells = {
            (row, column): _shown(content)
            for row, contents in enumerate(sheet.to_python(), top)
            for column, content in enumerate(contents, left)
            if content != ""
        }
        comments: list[str] = []
        if package and about.name in parts:
            cells.update(_without_values(package.read(parts[about.name])))
            comments += _comments(package, parts[about.name])
        hidden = "" if about.visible == SheetVisibleEnum.Visible else " (hidden)"
        yield from _table(f"Sheet {about.name}{hidden}", cells)
        yield from comments


def number(figure: float) -> str:
    """Returns a number as a spreadsheet shows it: 42 and not 42.0, and without the noise of binary fractions."""
    return str(int(figure)) if figure.is_integer() and abs(figure) < 2**53 else f"{figure:.15g}"


def _shown(content: Any) -> str:
    match content:
        case bool():
            return str(content).upper()
        case float():
            return number(content)
        case datetime() | time():
            return str(content).removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(abs(content.total_seconds())), 60)
            sign = "-" if content < timedelta() else ""
            return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(content)


def _table(title: str, cells: dict[Cell, str]) -> Iterator[str]:
    """Yields the rows from the first filled cell on. Empty rows stay, so that a cell's address can be counted."""
    if not cells:
        yield f"[{title}: empty]\n"
        return
    rows: dict[int, dict[int, str]] = {}
    for (row, column), text in cells.items():
        rows.setdefault(row, {})[column] = text
    top, bottom = min(rows), max(rows)
    left = min(column for _, column in cells)
    yield f"[{title}: rows {top + 1} to {bottom + 1}, from column {_letters(left)}]\n"
    for row in range(top, bottom + 1):
        filled = rows.get(row, {})
        line = StringIO()
        columns = range(left, max(filled, default=-1) + 1)
        csv.writer(line, lineterminator="\n").writerow(filled.get(column, "") for column in columns)
        yield line.getvalue()


def _sheet_parts(package: Package) -> dict[str, str]:
    """Returns the name of each sheet's part, by the sheet's name."""
    if not package.main.endswith(".xml"):  # an xlsb
        return {}
    relations = package.relations(package.main)
    sheets = package.xml(package.main).iter("sheet")
    return {one.get("name", ""): relations[one.attrib["rid"]].target for one in sheets if one.get("rid") in relations}


def _without_values(xml: bytes) -> Iterator[tuple[Cell, str]]:
    """Yields the cells that calamine gives as empty: errors, and formulas that no program has worked out yet."""
    if not _ERROR_OR_FORMULA.search(xml):
        return
    for cell in parse(xml).iter("c"):
        stored, formula = cell.findtext("v"), cell.findtext("f")
        if not (address := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))):
            continue
        if cell.get("t") == "e" and stored:
            yield (int(address[2]) - 1, _column(address[1])), stored
        elif formula and not stored and cell.get("t") != "str":  # a formula's text may rightly be empty
            yield (int(address[2]) - 1, _column(address[1])), f"={formula}"


def _comments(package: Package, part: str) -> Iterator[str]:
    for comment in package.xml(package.related(part, "comments")).iter("comment"):
        yield f"[Comment on {comment.get('ref')}: {''.join(piece.text or '' for piece in comment.iter('t'))}]\n"


def _letters(column: int) -> str:
    before, last = divmod(column, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)


def _column(letters: str) -> int:
    count = 0
    for letter in letters:
        count = count * 26 + ord(letter) - ord("A") + 1
    return count - 1
