"""The jobs that run in a child process, by `child.apart`. Each imports its library there."""

import time
from collections.abc import Iterator
from io import BytesIO
from typing import TYPE_CHECKING

from turnkeeper.core.errors import Unreadable

if TYPE_CHECKING:
    from docx.document import Document
    from docx.table import _Cell
    from pypdf import PdfReader

PICTURE_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
SIDE = 1568
PIXELS = 64_000_000
SCALED_BYTES = 2**20
TEXT_CHARS = 4_000_000
PDF_S = 30  # then the pages so far are given

_LOCKED = "it is locked with a password"


def picture(data: bytes) -> bytes:
    from PIL import Image, ImageOps

    Image.MAX_IMAGE_PIXELS = None  # ours is checked after the draft, in which a phone's 200 megapixels fit
    source = Image.open(BytesIO(data), formats=PICTURE_FORMATS)
    source.draft(None, (SIDE, SIDE))
    if source.width * source.height > PIXELS:
        raise Unreadable(f"it has more than {PIXELS // 10**6} million pixels")
    image = source.point(lambda value: value / 256) if source.mode == "I;16" else source
    image = image.convert("RGBA")
    image.info = dict(source.info)
    image.thumbnail((SIDE, SIDE))
    image = ImageOps.exif_transpose(image)
    clean = Image.new("RGB", image.size, "white")  # a new one has no metadata
    clean.paste(image, mask=image)
    lossless = [] if source.format in ("JPEG", "MPO") else [("PNG", 0)]  # it keeps a screenshot's text sharp
    for kind, quality in (*lossless, ("JPEG", 85), ("JPEG", 50)):
        clean.save(output := BytesIO(), kind, quality=quality)
        if output.tell() <= SCALED_BYTES:
            break
    return output.getvalue()


def _open_pdf(data: bytes) -> "PdfReader":
    from pypdf import PdfReader

    reader = PdfReader(BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):  # one that only forbids printing opens without a password
        raise Unreadable(_LOCKED)
    if not reader.pages:
        raise Unreadable("it has no pages")
    return reader


def check_pdf(data: bytes) -> bytes:
    _open_pdf(data)
    return b""


def pdf(data: bytes) -> bytes:
    pages, deadline = _open_pdf(data).pages, time.monotonic() + PDF_S
    texts = []
    for one in pages:
        texts.append(one.extract_text().strip())
        if time.monotonic() > deadline:
            break
    if not any(texts):
        raise Unreadable("it has no text, only scanned or blank pages")
    parts = [f"[Page {number}]\n{text or '[No text: scanned or blank]'}" for number, text in enumerate(texts, 1)]
    if len(texts) < len(pages):
        parts.append(f"[Only {len(texts):,} of {len(pages):,} pages could be read in {PDF_S} s]")
    return _bounded("\n\n".join(parts))


def word(data: bytes) -> bytes:
    from docx import Document

    if data.startswith(b"\xd0\xcf\x11\xe0"):  # Word's old container, in which it also wraps what it encrypts
        locked = "EncryptedPackage".encode("utf-16-le") in data
        raise Unreadable(_LOCKED if locked else "it is in Word's old format; save it as .docx")
    return _bounded("\n".join(_lines(Document(BytesIO(data)))))


def _lines(container: "Document | _Cell") -> Iterator[str]:
    from docx.table import Table

    for block in container.iter_inner_content():
        if isinstance(block, Table):
            yield from (" | ".join(" ".join(_lines(cell)) for cell in row.cells) for row in block.rows)
        else:
            yield block.text


def page(data: bytes, url: str, charset: str) -> bytes:
    from trafilatura import extract

    html = data.decode(charset, "replace") if charset else data
    if not (text := extract(html, url=url, output_format="markdown", include_links=True)):
        raise Unreadable("it has no readable text; it may need JavaScript")
    return _bounded(text)


def plain(data: bytes, charset: str) -> bytes:
    """The server chooses the codec, and some take quadratic time."""
    return _bounded(data.decode(charset, "replace").removeprefix("\ufeff"))


def speech(data: bytes, model: str) -> bytes:
    from faster_whisper import WhisperModel, decode_audio

    audio = decode_audio(BytesIO(data))
    try:
        whisper = WhisperModel(model, device="cpu", compute_type="int8")
    except Exception as error:
        fix = "an admin must check TURNKEEPER_TRANSCRIBER"
        raise Unreadable(f"the speech model could not be fetched or loaded ({type(error).__name__}); {fix}") from error
    segments, _ = whisper.transcribe(audio, vad_filter=True)  # unfiltered, it makes up words for silence
    return _bounded("".join(segment.text for segment in segments))


def _bounded(text: str) -> bytes:
    rest = f"\n[Only the first {TEXT_CHARS:,} characters can be read]" if len(text) > TEXT_CHARS else ""
    return (text[:TEXT_CHARS] + rest).encode(errors="replace")
