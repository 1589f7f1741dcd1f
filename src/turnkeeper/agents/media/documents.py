"""The text of a file or a page."""

import asyncio
from collections.abc import Callable
from hashlib import sha256

from turnkeeper.agents.media import parsers
from turnkeeper.agents.media.child import apart
from turnkeeper.agents.media.recent import Recent
from turnkeeper.core.errors import Unreadable

FILE_BYTES = 20 * 2**20

_WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_ENCODINGS = ["utf_16", "cp1252"]  # among more, a short file is guessed wrong
_recent = Recent(megabytes=8)  # a long text is read in parts, and is parsed once for them all


def parser(name: str, media_type: str, data: bytes) -> Callable[[bytes], bytes] | None:
    if data.startswith(b"%PDF-") or media_type == "application/pdf" or name.lower().endswith(".pdf"):
        return parsers.pdf
    return parsers.word if media_type == _WORD or name.lower().endswith(".docx") else None


async def parsed(job: Callable[..., bytes], data: bytes, *arguments: str) -> str:
    key = (job, sha256(data).digest(), arguments)
    return (await _recent.get(key, lambda: apart(job, data, *arguments))).decode()


async def text_of(name: str, data: bytes) -> str:
    """Raises `Unreadable`."""
    job = parser(name, "", data)
    return await (parsed(job, data) if job else asyncio.to_thread(decoded, data))


def decoded(data: bytes) -> str:
    """Without its byte-order mark. Raises `Unreadable`."""
    text: str | None
    try:
        text = data.decode()  # never left to a guess, which takes some UTF-8 for Windows-1252
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        # At the default threshold, a table that is rich in symbols counts as noise.
        match = from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False, threshold=1).best()
        text = None if match is None else str(match)
    if text is None or "\0" in text:
        raise Unreadable("it is binary, or text in an encoding other than UTF-8, UTF-16 and Windows-1252")
    return text.removeprefix("\ufeff")
