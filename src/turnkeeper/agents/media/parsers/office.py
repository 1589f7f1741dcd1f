"""Tells the office formats apart by their content, since their names are often wrong, and reads each."""

from turnkeeper.agents.media.parsers import images
from turnkeeper.agents.media.parsers.sections import LOCKED, Section, pack
from turnkeeper.core.errors import Unreadable

ZIP = b"PK\x03\x04"
COMPOUND = b"\xd0\xcf\x11\xe0"  # the container of Office's old formats, in which it also wraps what it encrypts

_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument."


def read(data: bytes) -> bytes:
    from turnkeeper.agents.media.parsers import sheets, slides, word
    from turnkeeper.agents.media.parsers.package import Package

    if data.startswith(COMPOUND):
        _require_workbook(data)
        return pack(map(Section, sheets.read(data)))
    package = Package(data)
    if package.main.startswith("word/"):
        return pack([Section(word.read(package))])
    if package.main.startswith("ppt/"):
        return pack([Section(slides.read(package))])
    if package.main.startswith("xl/"):
        return pack(map(Section, sheets.read(data, package)))
    media_type = package.read("mimetype") if package.has("mimetype") else b""
    if media_type.startswith(_OPEN_DOCUMENT + b"spreadsheet"):
        if b"encryption-data" in package.read("META-INF/manifest.xml"):
            raise Unreadable(LOCKED)
        return pack(map(Section, sheets.read(data, package)))
    if media_type.startswith(_OPEN_DOCUMENT):
        raise Unreadable("it is an OpenDocument file other than a spreadsheet; save it as .docx, .pptx or PDF")
    raise Unreadable("it is a ZIP archive, not a document")


def draw(data: bytes, number: str) -> bytes:
    """Returns one of the pictures in a document."""
    from turnkeeper.agents.media.parsers.package import Package

    if data.startswith(COMPOUND) or int(number) > len((package := Package(data)).pictures):
        raise Unreadable(f"it has no picture {number}")
    return images.draw(package.read(package.pictures[int(number) - 1]))


def _require_workbook(data: bytes) -> None:
    """Raises `Unreadable` unless the file is Excel's, which is the only old format that is read.

    The names of a container's streams say which format it holds.
    """

    def has(stream: str) -> bool:
        return f"{stream}\0".encode("utf-16-le") in data

    if has("EncryptedPackage"):
        raise Unreadable(LOCKED)
    if has("WordDocument"):
        raise Unreadable("it is in Word's old format; save it as .docx")
    if has("PowerPoint Document"):
        raise Unreadable("it is in PowerPoint's old format; save it as .pptx")
    if not has("Workbook") and not has("Book"):
        raise Unreadable("it is in an old Microsoft format that is not supported")
