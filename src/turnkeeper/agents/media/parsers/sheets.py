"""Reads a workbook, and gives each sheet as CSV."""

import csv
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from io import BytesIO, StringIO
from itertools import product
from typing import Any
from xml.etree.ElementTree import Element

from turnkeeper.agents.media.parsers.package import Package, parse
from turnkeeper.agents.media.parsers.sections import LOCKED
from turnkeeper.core.errors import Unreadable

Cell = tuple[int, int]  # row and column, from 0

_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|<(\w+:)?f[ >]""")
_ERROR_OR_COMMENT = re.compile(rb"""value-type=["']error["']|<\w+:annotation[ >]""")


def read(data: bytes, package: Package | None = None) -> Iterator[str]:
    """Yields the text line by line. `package` is the same file, if it is an xlsx or an ods."""
    from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(data))
    except PasswordError:
        raise Unreadable(LOCKED) from None
    parts = _sheet_parts(package) if package else {}
    tables = _ods_tables(package) if package and not package.main else {}
    xls_comments = {} if package else _xls_comments(data)
    if xls_comments is None:
        yield "[Any comments in this workbook could not be read]\n"
    if len(workbook.sheet_names) > 1:  # a later one may be many parts away
        yield f"[Sheets: {', '.join(workbook.sheet_names)}]\n"
    for about in workbook.sheets_metadata:
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
        top, left = sheet.start or (0, 0)
        rows: Sequence[Sequence[Any]] = sheet.to_python(preserve_errors=True)
        cells = {
            (row, column): _shown(content)
            for row, contents in enumerate(rows, top)
            for column, content in enumerate(contents, left)
            if content != ""
        }
        comments = (xls_comments or {}).get(about.name, [])
        if package and about.name in parts:
            cells.update(_without_values(package.read(parts[about.name])))
            comments += _comments(package, parts[about.name])
        for (row, column), cell in _ods_cells(tables.get(about.name)):
            if cell.get("value-type") == "error":
                cells[row, column] = _paragraphs(cell)
            if (comment := cell.find("annotation")) is not None:
                comments.append(f"[Comment on {_letters(column)}{row + 1}: {_paragraphs(comment)}]\n")
        hidden = "" if about.visible == SheetVisibleEnum.Visible else " (hidden)"
        yield from _table(f"Sheet {about.name}{hidden}", cells)
        yield from comments


def number(figure: float) -> str:
    """Returns a number as a spreadsheet shows it: 42 and not 42.0, and without the noise of binary fractions."""
    return str(int(figure)) if figure.is_integer() and abs(figure) < 2**53 else f"{figure:.15g}"


def _shown(content: Any) -> str:
    match content:
        case object(value=str(error)):  # calamine's CellError
            return error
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


def _xls_comments(data: bytes) -> dict[str, list[str]] | None:
    """Returns the comments of an xls by the sheet's name, or None if they cannot be read. Calamine gives none."""
    import xlrd

    comments = {}
    try:
        workbook = xlrd.open_workbook(file_contents=data, logfile=StringIO(), on_demand=True, ragged_rows=True)
        for name in workbook.sheet_names():
            notes = sorted(workbook.sheet_by_name(name).cell_note_map.items())
            comments[name] = [f"[Comment on {_letters(column)}{row + 1}: {one.text}]\n" for (row, column), one in notes]
            workbook.unload_sheet(name)
    except Exception:  # xlrd raises many kinds for a file that it does not expect, whose cells calamine can still read
        return None
    return comments


def _ods_tables(package: Package) -> dict[str, Element]:
    """Returns each sheet of an ods by its name, if there are errors or comments, which calamine leaves out."""
    xml = package.read("content.xml")
    if not _ERROR_OR_COMMENT.search(xml):
        return {}
    return {table.get("name", ""): table for table in parse(xml).iterfind("body/spreadsheet/table")}


def _ods_cells(table: Element | None) -> Iterator[tuple[Cell, Element]]:
    """Yields the cells that hold an error or a comment. One element may stand for many rows or columns."""
    top = 0
    for row in () if table is None else table.iter("table-row"):
        height, left = int(row.get("number-rows-repeated", 1)), 0
        for cell in row:
            width = int(cell.get("number-columns-repeated", 1))
            if cell.get("value-type") == "error" or cell.find("annotation") is not None:
                yield from ((at, cell) for at in product(range(top, top + height), range(left, left + width)))
            left += width
        top += height


def _paragraphs(element: Element) -> str:
    return " ".join("".join(paragraph.itertext()) for paragraph in element.iterfind("p"))


def _letters(column: int) -> str:
    before, last = divmod(column, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)


def _column(letters: str) -> int:
    count = 0
    for letter in letters:
        count = count * 26 + ord(letter) - ord("A") + 1
    return count - 1
