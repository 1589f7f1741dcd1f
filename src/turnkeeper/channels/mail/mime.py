"""Parses a mail with Python's parser, without those of its steps that a sender can make fail or take minutes."""

import re
from email import message_from_bytes
from email.message import Message
from email.utils import unquote
from typing import Any
from urllib.parse import unquote_to_bytes

from turnkeeper.channels.mail import decoding

DEEPEST = 30  # levels of parts inside each other
HEADER_CHARS = 20_000  # of a header that is shown

_PARAMETER = re.compile(
    r""";\s*+ (?P<name>[^\s;=*"]++) (?:\*(?P<number>[0-9]{1,4}))? (?P<encoded>\*)? \s*+=\s*+
        (?P<value> "(?:[^"\\]|\\.)*+"? | [^;]*+ )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)


def parse(data: bytes) -> "Mail":
    return message_from_bytes(data, _class=Mail)


class Mail(Message):
    """A mail, or one of its parts."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.decoder = decoding.Decoder()  # which all the parts share
        self._depth = 0

    def attach(self, payload: Any) -> None:
        """The parser calls this before it reads the part."""
        payload.decoder, payload._depth = self.decoder, self._depth + 1
        super().attach(payload)

    def get_content_type(self) -> str:
        """A part that would hold others, but lies too deep, is one file."""
        kind = super().get_content_type()
        is_too_deep = self._depth >= DEEPEST and kind.startswith(("multipart/", "message/"))
        return "application/octet-stream" if is_too_deep else kind

    def get_param(self, param: str, failobj: Any = None, header: str = "content-type", *_: Any, **__: Any) -> Any:
        """Returns a parameter's value, put together and decoded as RFC 2231 says. The parser gets its boundary so."""
        written = next(iter(decoding.written_headers(self, header)), "")
        found = [one for one in _PARAMETER.finditer(written) if one["name"].lower() == param]
        pieces = {int(one["number"] or 0): one for one in found if one["number"] or one["encoded"]}
        if not pieces:
            return unquote(found[0]["value"].strip()) if found else failobj
        charset, data = "", bytearray()
        for number, piece in sorted(pieces.items()):
            value = unquote(piece["value"].strip())
            if piece["encoded"] and number == 0 and value.count("'") >= 2:
                charset, _language, value = value.split("'", 2)
            data += unquote_to_bytes(decoding.as_sent(value)) if piece["encoded"] else decoding.as_sent(value)
        return self.decoder.text(bytes(data), charset)

    def shown(self, name: str) -> str:
        """Returns the first header of that name as a person reads it, or nothing."""
        return self.readable(next(iter(decoding.written_headers(self, name)), "")[:HEADER_CHARS])

    def readable(self, written: str) -> str:
        """Decodes a piece of a header: its bytes outside ASCII, and its encoded words."""
        data = decoding.as_sent(written)
        try:
            letters = data.decode()
        except UnicodeDecodeError:
            letters = self.decoder.text(data, next(filter(None, self.get_charsets()), None))
        return self.decoder.words(letters)
