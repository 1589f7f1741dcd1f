"""Reads a file of any kind, as text with the pictures that belong to it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256

from turnkeeper.agents.media.child import run_in_child
from turnkeeper.agents.media.parsers import images, office, pdf
from turnkeeper.agents.media.parsers.sections import Section, unpack
from turnkeeper.agents.media.recent import Recent
from turnkeeper.agents.media.text import Binary, decode
from turnkeeper.core.errors import Unreadable

FILE_BYTES = 20 * 2**20

_recent = Recent(megabytes=8)  # a long text is read in parts, and is parsed once for them all


@dataclass(frozen=True)
class Document:
    sections: list[Section]
    note: str = ""  # it goes with every part of the text
    data: bytes = b""
    drawer: Callable[[bytes, str], bytes] | None = None  # the job that draws one of the data's pages or pictures

    async def picture(self, number: int) -> bytes:
        """Returns one of its pages or pictures, fit to show to a model. Raises `Unreadable`."""
        if not self.drawer:
            raise Unreadable("it is text, and has no pictures; leave `picture` out")
        return await run_in_child(self.drawer, self.data, str(number))


def is_pdf(data: bytes) -> bool:
    """Returns whether the data is a PDF. Some servers and mail programs put a few lines before its header."""
    return data.startswith(b"%PDF-") or (b"%PDF-" in data[:1024] and data[-1024:].rstrip().endswith(b"%%EOF"))


def is_office(data: bytes) -> bool:
    return data.startswith((office.ZIP, office.COMPOUND))


async def read(data: bytes) -> Document:
    """Reads a file by its content, since names and media types are often wrong. Raises `Unreadable`."""
    if is_pdf(data):
        return Document(await parsed(pdf.read, data), data=data, drawer=pdf.draw)
    if is_office(data):
        return Document(await parsed(office.read, data), data=data, drawer=office.draw)
    try:
        decoded = await asyncio.to_thread(decode, data)
    except Binary as binary:
        if not binary.media_type.startswith("image/"):
            raise
        return Document(await parsed(images.read, data), data=data, drawer=images.draw)
    return Document([Section(decoded.text)], decoded.note)


async def parsed(job: Callable[..., bytes], data: bytes, *arguments: str) -> list[Section]:
    """Returns the sections that a parser finds in the data, from a child process or from a recent run."""
    key = (job, (await asyncio.to_thread(sha256, data)).digest(), arguments)
    return await asyncio.to_thread(unpack, await _recent.get(key, lambda: run_in_child(job, data, *arguments)))
