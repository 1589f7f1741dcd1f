"""Turns bytes into text."""

from dataclasses import dataclass

from turnkeeper.core.errors import Unreadable


class Binary(Unreadable):
    """The bytes are not text. `media_type` says what they seem to be."""

    def __init__(self, media_type: str) -> None:
        kind = media_type.partition("/")[0]
        noun = {"video": "a video", "audio": "a sound recording"}.get(kind, "binary")
        super().__init__(f"it is {noun} ({media_type}), not text, a picture or a document")
        self.media_type = media_type


@dataclass(frozen=True)
class Decoded:
    text: str  # without a byte-order mark
    encoding: str

    @property
    def note(self) -> str:
        """Returns a last line that names the encoding, if it had to be guessed."""
        if self.encoding.lower().startswith("utf"):
            return ""
        return f"\n[The encoding was guessed to be {self.encoding}]"


def decode(data: bytes) -> Decoded:
    """Returns the text in whatever encoding it was saved. Raises `Binary`."""
    import chardet

    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) or 1)
    # A log that is full of colour codes is given no encoding, and ASCII must take any letter that an edit adds.
    encoding = "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])
    text = data.decode(encoding, "replace")
    if not found["encoding"] and ("\0" in text or "\ufffd" in text):
        raise Binary(found["mime_type"] or "application/octet-stream")
    return Decoded(text, encoding)
