"""Turns the bytes of a mail's headers and parts into text."""

import re
from binascii import Error as BadBase64
from binascii import a2b_base64, a2b_qp
from contextlib import suppress
from email.message import Message
from encodings import aliases
from itertools import groupby

import webencodings

GUESSES = 50  # of a charset in one mail; each takes a while, so the last one then stands for the rest

_ENCODED_WORD = re.compile(r"=\?([^?*\s]+)(?:\*[\w-]*)?\?([bq])\?([^?]*)\?=(?:\s+(?==\?[^?\s]+\?[bq]\?))?", re.I)
# Programs write these labels on text that uses the wider encoding.
_WIDER = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}
# Python's charsets by their labels. Its other codecs are left out, such as punycode, whose time is not linear.
_CHARSETS = aliases.aliases | {codec: codec for codec in aliases.aliases.values()}


class Decoder:
    """Decodes the texts of one mail."""

    def __init__(self) -> None:
        self._guesses: list[str | None] = []

    def text(self, data: bytes, charset: str | None) -> str:
        """Decodes by the declared charset. Text that has none, or does not fit it, is decoded by a guess."""
        declared = _codec(charset or "")
        for codec in filter(None, (declared, "utf-8")):
            with suppress(ValueError, LookupError):
                return data.decode(codec)
        if declared == "utf-8" and re.search(rb"[\xc2-\xf4][\x80-\xbf]", data):  # it is only damaged, or cut off
            return data.decode(declared, "replace")
        if len(self._guesses) < GUESSES:
            import chardet

            self._guesses.append(chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"])
        return data.decode(self._guesses[-1] or "utf-8", "replace")

    def words(self, value: str) -> str:
        """Decodes the encoded words of RFC 2047. Neighbours are decoded together, since a letter may be split."""
        pieces: list[tuple[str, bytes]] = []
        position = 0
        for word in _ENCODED_WORD.finditer(value):
            with suppress(BadBase64, ValueError):
                data = a2b_base64(word[3] + "==") if word[2] in "bB" else a2b_qp(word[3], header=True)
                if word.start() > position:
                    pieces.append(("utf-8", value[position : word.start()].encode(errors="replace")))
                pieces.append((word[1].lower(), data))
                position = word.end()
        pieces.append(("utf-8", value[position:].encode(errors="replace")))
        runs = groupby(pieces, lambda piece: piece[0])
        texts = (self.text(b"".join(data for _, data in run), charset) for charset, run in runs)
        return " ".join("".join(texts).split())


def _codec(charset: str) -> str:
    """Returns the codec that mail programs use for a label. They read iso-8859-1 as Windows-1252, for example."""
    if charset.lower() in ("us-ascii", "ascii") or not charset.isascii():  # the default is often left on other text
        return ""
    known = webencodings.lookup(charset)
    if known is None or known.name in ("replacement", "utf-16le"):  # browsers refuse or misread these
        return _CHARSETS.get(re.sub(r"[^a-z0-9.]+", "_", charset.strip().lower()), "")
    return _WIDER.get(known.name, str(known.codec_info.name))


def written_headers(mail: Message, name: str) -> list[str]:
    """Returns each header of that name from the top down, on one line. Bytes outside ASCII are still surrogates."""
    values = (str(value) for key, value in mail.raw_items() if key.strip().lower() == name)
    return [re.sub(r"[\r\n]", "", value).strip(" \t") for value in values]


def raw_headers(mail: Message, name: str) -> list[str]:
    """Returns those headers with the structure that a server finds in them. Encoded words are left as they are.

    No charset of the sender's choice is used. In some, a byte takes the backslash after it into its letter, and so
    would move the end of a quotation.
    """
    return [as_sent(value).decode(errors="replace").strip() for value in written_headers(mail, name)]


def as_sent(written: str) -> bytes:
    """Returns the bytes of a piece of a header."""
    try:
        return written.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # a parameter in UTF-7 can hold half of an emoji
        return written.encode(errors="replace")
