"""Pictures, as a model takes them."""

import asyncio
from base64 import b64encode
from pathlib import Path

from turnkeeper.agents.builtin.provider import Picture
from turnkeeper.agents.media import parsers
from turnkeeper.agents.media.child import apart
from turnkeeper.agents.media.recent import Recent
from turnkeeper.core.errors import Unreadable

PICTURE_BYTES = 50 * 2**20

_TYPES = {f"image/{name.lower()}" for name in (*parsers.PICTURE_FORMATS, "jpg", "x-ms-bmp")}
_recent = Recent(megabytes=16)


def is_picture(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower() in _TYPES


async def scaled(file: Path) -> Picture | None:
    """The same bytes each time, so that the provider's cache holds. None if the file is missing or unusable."""

    async def scale() -> bytes:
        try:
            return await apart(parsers.picture, await asyncio.to_thread(file.read_bytes))
        except Unreadable:
            return b""  # kept too, or every request would wait for it again

    try:
        status = file.stat()
        if not file.is_file() or status.st_size > PICTURE_BYTES:
            return None
        data = await _recent.get((file, status.st_mtime_ns, status.st_size), scale)
    except OSError:
        return None
    media_type = "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"
    return Picture(media_type, b64encode(data).decode()) if data else None
