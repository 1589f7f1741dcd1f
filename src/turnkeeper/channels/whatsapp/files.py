"""Decides in which forms a file can be sent."""

from io import BytesIO
from pathlib import PurePath
from typing import NamedTuple

from turnkeeper.core import opus
from turnkeeper.core.channel import Rejected

PICTURE_BYTES = 5 * 2**20
PICTURE_PIXELS = 25_000_000
FILE_BYTES = 16 * 2**20

_OFFICE = "application/vnd.openxmlformats-officedocument"
# An upload of any other type is refused, unless it is declared as mere bytes.
_DOCUMENTS = {
    ".pdf": "application/pdf",
    ".txt": "text/plain",
    ".doc": "application/msword",
    ".xls": "application/vnd.ms-excel",
    ".ppt": "application/vnd.ms-powerpoint",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
}
_AUDIO = {".mp3": "audio/mpeg", ".m4a": "audio/mp4", ".aac": "audio/aac"}


class Form(NamedTuple):
    kind: str  # of the message
    media_type: str


def as_document(name: str, data: bytes) -> Form:
    """Returns the form that suits any file, or raises `Rejected` if there is none."""
    if not data:
        raise Rejected("WhatsApp takes no empty file")
    if len(data) > FILE_BYTES:
        raise Rejected(f"WhatsApp takes no file above {FILE_BYTES >> 20} MB")
    return Form("document", _DOCUMENTS.get(PurePath(name).suffix.lower(), "application/octet-stream"))


def as_shown_in_chat(name: str, data: bytes, *, has_caption: bool) -> Form | None:
    """Returns the form of a picture or a recording, if WhatsApp should take the file as one."""
    if media_type := _picture_type(data):
        return Form("image", media_type)
    media_type = "audio/ogg" if opus.seconds(data) else _AUDIO.get(PurePath(name).suffix.lower())
    return Form("audio", media_type) if media_type and not has_caption else None  # audio can have no caption


def _picture_type(data: bytes) -> str | None:
    from PIL import Image  # only a gateway that sends files pays for it

    if len(data) > PICTURE_BYTES:
        return None
    try:
        with Image.open(BytesIO(data), formats=("JPEG", "PNG")) as picture:
            if picture.mode not in ("RGB", "RGBA") or picture.width * picture.height > PICTURE_PIXELS:
                return None
            return "image/png" if picture.format == "PNG" else "image/jpeg"
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
