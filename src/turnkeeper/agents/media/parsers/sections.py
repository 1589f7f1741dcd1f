"""The form in which a parser hands a document's text back to the gateway."""

import json
from collections.abc import Iterable
from typing import NamedTuple

TEXT_CHARS = 4_000_000

LOCKED = "it is locked with a password"


class Section(NamedTuple):
    text: str
    picture: int | None = None  # the number of a page or picture that the model must see with this text


def pack(sections: Iterable[Section]) -> bytes:
    """Returns a job's output. It stops asking for sections once it has `TEXT_CHARS`."""
    kept = []
    room = TEXT_CHARS
    for section in sections:
        kept.append(Section(section.text[:room], section.picture))
        room -= len(section.text)
        if room < 0:
            kept.append(Section(f"\n[Only the first {TEXT_CHARS:,} characters can be read]"))
            break
    return json.dumps(kept, ensure_ascii=False).encode(errors="replace")


def unpack(output: bytes) -> list[Section]:
    return [Section(text, picture) for text, picture in json.loads(output)]
