"""Reads a picture, and makes it fit to show to a model."""

from io import BytesIO
from typing import TYPE_CHECKING

from turnkeeper.agents.media.parsers.sections import Section, pack
from turnkeeper.core.errors import Unreadable

if TYPE_CHECKING:
    from PIL.Image import Image

SIDE = 1568
PIXELS = 64_000_000
SCALED_BYTES = 2**20

_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")


def read(data: bytes) -> bytes:
    """Returns one section for a picture, or one for each page of a TIFF, which is how faxes and scanners save."""
    source = _open(data)
    pages = _pages(source)
    if pages == 1:
        return pack([Section(f"[A {source.format} picture of {source.width} by {source.height} pixels]", 1)])
    return pack(Section(f"[Page {number} of {pages}, shown as a picture]\n", number) for number in range(1, pages + 1))


def draw(data: bytes, page: str = "1") -> bytes:
    """Returns the picture as a PNG or a JPEG that is upright, small and without metadata."""
    from PIL import ImageOps

    source = _open(data)
    if int(page) > _pages(source):
        raise Unreadable(f"it has no page {page}")
    if source.format == "TIFF":
        source.seek(int(page) - 1)
    source.draft(None, (SIDE, SIDE))
    if source.width * source.height > PIXELS:
        raise Unreadable(f"it has more than {PIXELS // 10**6} million pixels")
    image = source.point(lambda value: value / 256) if source.mode == "I;16" else source
    image = image.convert("RGBA")
    image.info = dict(source.info)
    image.thumbnail((SIDE, SIDE))
    return encode(ImageOps.exif_transpose(image), photo=source.format in ("JPEG", "MPO", "HEIF"))


def encode(image: "Image", photo: bool) -> bytes:
    """Returns the image on white, in the best quality that fits `SCALED_BYTES`."""
    from PIL import Image

    clean = Image.new("RGB", image.size, "white")  # a new one has no metadata
    clean.paste(image, mask=image.convert("RGBA"))
    lossless = [] if photo else [("PNG", 0)]  # it keeps a screenshot's text sharp
    for kind, quality in (*lossless, ("JPEG", 85), ("JPEG", 50)):
        clean.save(output := BytesIO(), kind, quality=quality)
        if output.tell() <= SCALED_BYTES:
            break
    return output.getvalue()


def _open(data: bytes) -> "Image":
    from PIL import Image, UnidentifiedImageError
    from pillow_heif import register_heif_opener

    register_heif_opener()
    Image.MAX_IMAGE_PIXELS = None  # ours is checked after the draft, in which a phone's 200 megapixels fit
    try:
        return Image.open(BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        raise Unreadable("it is damaged, or in a picture format that is not supported; PNG and JPEG are") from None


def _pages(source: "Image") -> int:
    return getattr(source, "n_frames", 1) if source.format == "TIFF" else 1
