"""Reads a Word file as Word shows it.

The text has every tracked change accepted, and the changes are listed after it. Whatever is not known to need care is
searched for text, so that words inside an unfamiliar element are kept.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple
from xml.etree.ElementTree import Element

from turnkeeper.agents.media.parsers import drawings, word_marks
from turnkeeper.agents.media.parsers.package import Package, is_on, value
from turnkeeper.agents.media.parsers.word_lists import Lists, Styles

_CHANGES = {"ins": "inserted", "del": "deleted", "moveTo": "moved here", "moveFrom": "moved away"}
_REMOVALS = ("del", "moveFrom")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote", "commentReference": "comment"}
_UNSHOWN = ("pPr", "rPr", "sdtPr", "rt")  # properties, and the pronunciation above a word


class Piece(NamedTuple):
    """A stretch of a paragraph's text."""

    text: str
    change: str = ""  # the tag of the tracked change that it belongs to
    author: str = ""


@dataclass
class Field:
    """A field that has begun and not ended. Its instruction comes first, and then the result that Word shows."""

    instruction: str = ""
    showing: bool = False


def read(package: Package) -> str:
    return Document(package).text()


class Document:
    """Holds what the parts of one file share."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self.styles = Styles(self._related("styles"))
        self.lists = Lists(self._related("numbering"), self.styles)
        self.changes: list[str] = []
        self._cited: dict[str, dict[str, int]] = {kind: {} for kind in _NOTES.values()}

    def cite(self, kind: str, note_id: str) -> str:
        """Returns the mark of a note or a comment. They are numbered in the order of their marks."""
        numbers = self._cited[kind]
        return f"[{kind.title()} {numbers.setdefault(note_id, len(numbers) + 1)}]"

    def text(self) -> str:
        root = self.package.xml(self.package.main)
        body = "\n".join(Part(self, self.package.main).lines(root.iterfind("body/*")))
        lines = [*self._margins(root, "header"), body, *self._margins(root, "footer")]
        for kind in self._cited:
            lines += self._notes(kind)
        if self.changes:
            lines += ["", "[The text above has these tracked changes accepted:]", *self.changes]
        return "\n".join(lines)

    def _related(self, kind: str) -> Element:
        return self.package.xml(self.package.related(self.package.main, kind))

    def _margins(self, root: Element, kind: str) -> list[str]:
        """Returns the headers or the footers, each once. A file also keeps some that are switched off."""
        in_use = {
            "first": any(is_on(section, "titlePg") for section in root.iter("sectPr")),
            "even": is_on(self._related("settings"), "evenAndOddHeaders"),
        }
        relations = self.package.relations(self.package.main)
        texts = []
        for reference in root.iter(f"{kind}Reference"):
            if in_use.get(reference.get("type", ""), True) and (found := relations.get(reference.get("rid", ""))):
                texts.append("\n".join(Part(self, found.target).lines(self.package.xml(found.target))).strip())
        return [f"[{kind.title()}: {text}]" for text in dict.fromkeys(texts) if text]

    def _notes(self, kind: str) -> Iterator[str]:
        name = self.package.related(self.package.main, f"{kind}s")
        part = Part(self, name)
        notes = {note.get("id"): note for note in self.package.xml(name)}
        for note_id, number in list(self._cited[kind].items()):
            if (note := notes.get(note_id)) is not None:
                author = f", by {note.get('author')}" if note.get("author") else ""
                yield f"[{kind.title()} {number}{author}: {' '.join(part.lines(note)).strip()}]"


class Part:
    """Reads the body, a header, or the notes of one kind."""

    def __init__(self, document: Document, name: str) -> None:
        self._document = document
        self._relations = document.package.relations(name)
        self._fields: list[Field] = []  # they nest, and may span paragraphs

    def lines(self, blocks: Iterable[Element]) -> Iterator[str]:
        """Yields a line for each paragraph and each row."""
        carried = ""  # where the end of a paragraph was deleted, its text runs on into the next
        for block in blocks:
            if block.tag == "p" and any(block.find(f"pPr/rPr/{tag}") is not None for tag in _REMOVALS):
                carried += self._text(block)
            elif block.tag == "p":
                yield self._label(block) + carried + self._text(block)
                carried = ""
            else:
                yield from self._block(block)
        if carried:
            yield carried

    def _block(self, block: Element) -> Iterable[str]:
        match block.tag:
            case "tbl":
                return self._rows(block)
            case "sdt" if is_on(block, "sdtPr/showingPlcHdr"):
                return [_unfilled(block)]
            case "AlternateContent":
                return self.lines(block[:1])
            case "altChunk":
                return ["[Embedded content that cannot be read; save the file again in Word]"]
        return self.lines(block)

    def _label(self, paragraph: Element) -> str:
        label = self._document.lists.label(paragraph)
        level = self._document.styles.heading_level(paragraph)
        return f"{'#' * level} {label.lstrip()}" if level else label

    def _rows(self, table: Element) -> Iterator[str]:
        """Yields rows whose columns line up. A cell that is merged downwards is repeated in each of its rows."""
        above: list[str] = []
        for row in _within(table, "tr"):
            cells = [""] * int(value(row, "trPr/gridBefore", "0"))
            for cell in _within(row, "tc"):
                text = self._cell(cell)
                merge = cell.find("tcPr/vMerge")
                if merge is not None and merge.get("val") != "restart" and len(cells) < len(above):
                    text = above[len(cells)]
                cells += [text] + [""] * (int(value(cell, "tcPr/gridSpan", "1")) - 1)
            if row.find("trPr/del") is None:
                above = cells
                yield " | ".join(cells)

    def _cell(self, cell: Element) -> str:
        texts: list[str] = []
        for is_table, blocks in groupby(cell, lambda block: block.tag == "tbl"):
            lines = list(self.lines(blocks))
            texts += [f"[Table: {'; '.join(lines)}]"] if is_table else lines
        return " ".join(" ".join(texts).split())

    def _text(self, paragraph: Element) -> str:
        """Returns a paragraph's text with its changes accepted, and notes them."""
        pieces = [piece for piece in self._children(paragraph) if piece.text]
        if any(piece.change for piece in pieces):
            self._document.changes.append("".join(_marked(pieces)))
        return "".join(piece.text for piece in pieces if piece.change not in _REMOVALS)

    def _children(self, parent: Element) -> Iterator[Piece]:
        for element in parent:
            if element.tag not in _UNSHOWN:
                yield from self._pieces(element)

    def _pieces(self, element: Element) -> Iterable[Piece]:
        match element.tag:
            case tag if tag in _CHANGES:
                author = element.get("author", "")  # a change within a change is the later one
                return (one if one.change else Piece(one.text, tag, author) for one in self._children(element))
            case "r":
                return self._run(element)
            case "hyperlink" if relation := self._relations.get(element.get("rid", "")):
                return _linked(list(self._children(element)), relation.target)
            case "fldSimple":
                return _linked(list(self._children(element)), _address(element.get("instr", "")))
            case "AlternateContent":  # the same thing in several forms, of which the first that has words is taken
                return next(filter(None, (list(self._children(form)) for form in element)), [])
            case "fldChar" | "instrText" | "delInstrText":
                text: str | None = self._follow_field(element)
            case _:
                text = self._words(element)
        if text is None:
            return self._children(element)
        return [Piece(text)] if text and self._is_shown(element) else []

    def _is_shown(self, element: Element) -> bool:
        """Returns False within a field's instruction, where the results of inner fields are only its arguments."""
        begins = element.get("fldCharType") == "begin"
        return all(field.showing for field in (self._fields[:-1] if begins else self._fields))

    def _words(self, element: Element) -> str | None:
        """Returns the text that an element stands for, or None if it only holds others."""
        match element.tag:
            case "t" | "delText":
                return element.text or ""
            case tag if tag in _NOTES:
                return self._document.cite(_NOTES[tag], element.get("id", ""))
            case "sym":
                return word_marks.symbol(element)
            case "oMath":
                return word_marks.equation(element)
            case "sdt" if element.find("sdtPr/checkbox") is not None:
                return word_marks.box(is_on(element, "sdtPr/checkbox/checked"))
            case "sdt" if is_on(element, "sdtPr/showingPlcHdr"):
                return _unfilled(element)
            case "txbxContent":
                text = "\n".join(self.lines(element)).strip()
                return f"[Text box: {text}]" if text else ""
            case "textpath":  # WordArt, and a watermark such as DRAFT
                return element.get("string", "")
            case tag if tag in _CHARACTERS:
                return _CHARACTERS[tag]
        return drawings.describe(element, self._document.package, self._relations) or None

    def _run(self, run: Element) -> list[Piece]:
        holders = [run, *self._document.styles.lineage(value(run, "rPr/rStyle"))]

        def has(switch: str) -> bool:
            return next((is_on(one, switch) for one in holders if one.find(switch) is not None), False)

        pieces = list(self._children(run))  # even a hidden run may begin or end a field
        if has("rPr/vanish"):
            return []
        if not run.findtext("t", "").strip():
            return pieces
        if value(run, "rPr/vertAlign") == "superscript":  # or 10⁶ would read as 106
            pieces = [piece._replace(text=f"^{piece.text}") for piece in pieces]
        if has("rPr/strike") or has("rPr/dstrike"):
            pieces = [piece._replace(text=f"~~{piece.text}~~") for piece in pieces]
        return pieces

    def _follow_field(self, element: Element) -> str:
        """Keeps track of the fields, and returns what stands at this point of one."""
        step = element.get("fldCharType")
        if step == "begin":
            self._fields.append(Field())
            return word_marks.form_field(element)
        if not self._fields:
            return ""
        if step == "end":
            address = _address(self._fields.pop().instruction)
            return f" ({address})" if address else ""
        if step == "separate":
            # A drop-down list's choice has been given already.
            self._fields[-1].showing = "FORMDROPDOWN" not in self._fields[-1].instruction
        else:
            self._fields[-1].instruction += element.text or ""
        return ""


def _within(parent: Element, tag: str) -> Iterator[Element]:
    """Yields a table's rows or a row's cells, also those that a content control wraps."""
    for child in parent:
        if child.tag == tag:
            yield child
        else:
            yield from _within(child, tag)


def _unfilled(control: Element) -> str:
    return f"[Not filled in: {''.join(piece.text or '' for piece in control.iter('t'))}]"


def _address(instruction: str) -> str:
    """Returns where a HYPERLINK field leads, unless that is a place in the same file."""
    found = re.match(r'\s*HYPERLINK\s+"([^"]+)"', instruction)
    return found[1] if found else ""


def _linked(pieces: list[Piece], address: str) -> list[Piece]:
    shown = "".join(piece.text for piece in pieces if piece.change not in _REMOVALS)
    if not address or not shown or shown == address.removeprefix("mailto:"):
        return pieces
    return [*pieces, Piece(f" ({address})")]


def _marked(pieces: list[Piece]) -> Iterator[str]:
    for (change, author), group in groupby(pieces, lambda piece: (piece.change, piece.author)):
        text = "".join(piece.text for piece in group)
        by = f" by {author}" if author else ""
        yield f"[{_CHANGES[change]}{by}: {text}]" if change else text
