"""What an answer becomes when it is spoken."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Speech:
    file_name: str  # whose ending tells the format
    data: bytes
    is_whole: bool  # False if the answer was too long, so that this is only its beginning


# Turns an answer's Markdown into speech, or into None if it has no words to say. It raises `Failed`, and never retries.
Speak = Callable[[str], Awaitable[Speech | None]]
