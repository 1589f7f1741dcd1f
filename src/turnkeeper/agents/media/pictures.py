"""Scales pictures to what a model takes."""

import asyncio
from pathlib import Path

from turnkeeper.agents import nofollow
from turnkeeper.agents.media.child import run_in_child
from turnkeeper.agents.media.parsers import images
from turnkeeper.agents.media.recent import Recent
from turnkeeper.core.errors import Unreadable
from turnkeeper.plumbing.pools import FILE_MEMORY

PICTURE_BYTES = 50 * 2**20

_recent = Recent(megabytes=16)


def media_type(drawn: bytes) -> str:
    """Returns the media type of a picture that a parser has drawn."""
    return "image/png" if drawn.startswith(b"\x89PNG") else "image/jpeg"


async def scaled(file: Path) -> bytes | None:
    """Returns the picture scaled for a model, or None if the file is missing or unusable.

    It gives the same bytes each time, so that the provider's cache holds.
    """

    async def scale(size: int) -> bytes:
        try:
            async with FILE_MEMORY.hold(size):
                return await run_in_child(images.draw, await asyncio.to_thread(nofollow.read, file, PICTURE_BYTES))
        except Unreadable:
            return b""  # kept too, or every request would wait for it again

    try:
        status = file.stat()
        if not file.is_file() or status.st_size > PICTURE_BYTES:
            return None
        data = await _recent.get((file, status.st_mtime_ns, status.st_size), lambda: scale(status.st_size))
    except OSError:
        return None
    return data or None
