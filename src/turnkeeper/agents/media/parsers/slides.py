"""Reads a PowerPoint file: each slide's text, tables, charts, notes and comments."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from turnkeeper.agents.media.parsers import drawings
from turnkeeper.agents.media.parsers.package import Package


def read(package: Package) -> str:
    relations = package.relations(package.main)
    listed = package.xml(package.main).iterfind("sldIdLst/sldId")
    parts = [relations[slide.attrib["rid"]].target for slide in listed]
    return "\n\n".join(_Slide(package, part).text(number) for number, part in enumerate(parts, 1))


class _Slide:
    def __init__(self, package: Package, part: str) -> None:
        self._package = package
        self._part = part
        self._relations = package.relations(part)

    def text(self, number: int) -> str:
        slide = self._package.xml(self._part)
        hidden = " (hidden)" if slide.get("show") in ("0", "false") else ""
        lines = [f"[Slide {number}{hidden}]"]
        for shapes in slide.iterfind("cSld/spTree"):
            lines += self._lines(shapes)
        for shape in self._package.xml(self._package.related(self._part, "notesSlide")).iter("sp"):
            is_notes = shape.find(".//ph[@type='body']") is not None  # the others are the slide and its number
            if is_notes and (notes := "\n".join(self._lines(shape))):
                lines.append(f"[Notes: {notes}]")
        for comment in self._package.xml(self._package.related(self._part, "comments")).iter("cm"):
            lines.append(f"[Comment: {comment.findtext('text') or ' '.join(drawings.paragraphs(comment))}]")
        return "\n".join(lines)

    def _lines(self, parent: Element) -> Iterator[str]:
        for element in parent:
            match element.tag:
                case "p":
                    yield from self._paragraph(element)
                case "tr":
                    yield " | ".join(" ".join(self._lines(cell)) for cell in element.iterfind("tc"))
                case "AlternateContent":  # the same thing in two forms
                    yield from self._lines(element[0])
                case _ if words := drawings.describe(element, self._package, self._relations):
                    yield words
                case _:
                    yield from self._lines(element)

    def _paragraph(self, paragraph: Element) -> Iterator[str]:
        if text := "".join(map(self._run, paragraph)).strip():
            properties = paragraph.find("pPr")
            level = 0 if properties is None else int(properties.get("lvl", "0"))
            yield "  " * level + text

    def _run(self, run: Element) -> str:
        if run.tag == "br":
            return "\n"
        text = "".join(piece.text or "" for piece in run.iter("t"))
        if (style := run.find("rPr")) is None or not text.strip():
            return text
        if not style.get("baseline", "0").startswith(("-", "0")):  # it is raised, and 10⁶ would read as 106
            text = f"^{text}"
        if style.get("strike", "noStrike") != "noStrike":
            text = f"~~{text}~~"
        link = style.find("hlinkClick")
        relation = None if link is None else self._relations.get(link.get("rid", ""))
        return f"[{text}]({relation.target})" if relation and relation.kind == "hyperlink" else text
