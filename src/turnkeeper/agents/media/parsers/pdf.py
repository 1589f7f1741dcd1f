"""Reads a PDF. pypdf gives its text and its form, and PDFium shows what its pages look like."""

import time
from collections.abc import Iterator
from io import BytesIO
from typing import TYPE_CHECKING, Any

from turnkeeper.agents.media.parsers import images
from turnkeeper.agents.media.parsers.sections import LOCKED, Section, pack
from turnkeeper.core.errors import Unreadable

if TYPE_CHECKING:
    from pypdf import PageObject, PdfReader

PDF_S = 30  # then the pages so far are given

# Scanners and signing services stamp a line of real text on a page that is otherwise a picture.
_STAMP_CHARS = 200
_SCAN_SHARE = 0.3  # of the page's area
_FIGURE_SHARE = 0.03  # anything smaller is taken for a logo


def check(data: bytes) -> bytes:
    """Raises `Unreadable` if the file cannot be opened."""
    _open(data)
    return b""


def read(data: bytes) -> bytes:
    """Returns a section for each page. A page that its text does not do justice to is marked to be shown."""
    return pack(_sections(data))


def draw(data: bytes, number: str) -> bytes:
    """Returns a picture of one page, with what was filled in or drawn on it."""
    from pypdfium2 import PdfDocument

    document = PdfDocument(data)
    document.init_forms()
    if int(number) > len(document):
        raise Unreadable(f"it has no page {number}; the last is {len(document)}")
    page = document[int(number) - 1]
    scale = (images.SIDE - 1) / max(page.get_size())  # PDFium rounds up
    return images.encode(page.render(scale=scale).to_pil(), photo=False)


def _open(data: bytes) -> "PdfReader":
    from pypdf import PdfReader

    reader = PdfReader(BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):  # one that only forbids printing opens without a password
        raise Unreadable(LOCKED)
    if not reader.pages:
        raise Unreadable("it has no pages")
    return reader


def _sections(data: bytes) -> Iterator[Section]:
    from pypdfium2 import PdfDocument

    pages = _open(data).pages
    drawn = PdfDocument(data)
    deadline = time.monotonic() + PDF_S
    for number, page in enumerate(pages, 1):
        section = _section(number, page, drawn[number - 1])
        yield section if number == 1 else Section(f"\n\n{section.text}", section.picture)
        if time.monotonic() > deadline and number < len(pages):
            yield Section(f"\n\n[Only {number:,} of {len(pages):,} pages could be read in {PDF_S} s]")
            return


def _section(number: int, page: "PageObject", drawn: Any) -> Section:
    text = page.extract_text().strip()
    annotations = _annotations(page)
    filled = list(dict.fromkeys(filter(None, map(_field, annotations))))  # each button of a group has its value
    lines = [text, *filled, *filter(None, map(_comment, annotations))]
    written_on = any(one.get("/Subtype") in ("/Ink", "/Stamp", "/FreeText", "/StrikeOut") for one in annotations)
    share = _share_of_pictures(drawn)
    wordless = not text and any(True for _ in drawn.get_objects())  # letters may also be drawn as outlines
    scanned = wordless or (len(text) < _STAMP_CHARS and share > _SCAN_SHARE)
    # A field's name is often meaningless, so only the page shows which question it answers.
    if scanned or filled or written_on:
        return Section("\n".join(filter(None, [f"[Page {number}, shown as a picture]", *lines])), number)
    if share > _FIGURE_SHARE:
        lines.append(f"[This page has pictures: see it with picture={number}]")
    return Section(f"[Page {number}]\n" + ("\n".join(filter(None, lines)) or "[Blank]"))


def _share_of_pictures(drawn: Any) -> float:
    """Returns how much of the page its images cover."""
    from pypdfium2 import PdfImage

    area = 0.0
    for image in drawn.get_objects():
        if isinstance(image, PdfImage):
            # An image is a unit square, scaled by its own matrix and by those of the groups that hold it.
            size = 1.0
            holder = image
            while holder is not None:
                a, b, c, d, _, _ = holder.get_matrix().get()
                size *= abs(a * d - b * c)
                holder = holder.container
            area += size
    width, height = drawn.get_size()
    return float(area / (width * height))


def _annotations(page: "PageObject") -> list[Any]:
    listed = page.annotations
    found = (one.get_object() for one in listed) if isinstance(listed, list) else ()
    return [one for one in found if isinstance(one, dict)]


def _field(annotation: Any) -> str:
    """Returns a line for a form field that is filled in."""
    if annotation.get("/Subtype") != "/Widget":
        return ""
    name = annotation.get_inherited("/TU") or annotation.get_inherited("/T") or "without a name"
    match annotation.get_inherited("/FT"), annotation.get_inherited("/V"):
        case "/Btn", str(state) if state not in ("", "/Off"):
            value = f"☒ {state.removeprefix('/')}"
        case "/Sig", dict():
            value = "signed"
        case "/Tx" | "/Ch", str(value):
            pass
        case "/Ch", list(choices):
            value = ", ".join(map(str, choices))
        case _:
            value = ""
    return f"[Field {name}: {value}]" if value.strip() else ""


def _comment(annotation: Any) -> str:
    """Returns a line for a note that was stuck or typed on the page."""
    if annotation.get("/Subtype") in ("/Widget", "/Link", "/Popup") or "/Contents" not in annotation:
        return ""
    said = annotation["/Contents"]
    return f"[Comment: {said}]" if isinstance(said, str) and said.strip() else ""
