"""Turns the bytes of a mail's headers and parts into text."""

import re
from binascii import Error as BadBase64
from binascii import a2b_base64, a2b_qp
from contextlib import suppress
from email.message import Message
from itertools import groupby

import webencodings

HEADER_CHARS = 20_000  # of a header that is shown

_ENCODED_WORD = re.compile(r"=\?([^?*\s]+)(?:\*[\w-]*)?\?([bq])\?([^?]*)\?=(?:\s+(?==\?[^?\s]+\?[bq]\?))?", re.I)
# Programs write these labels on text that uses the wider encoding.
_WIDER = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}


def text(data: bytes, charset: str | None) -> str:
    """Decodes by the declared charset. Text that has none, or does not fit it, is decoded by a guess."""
    declared = _codec(charset or "")
    for codec in filter(None, (declared, "utf-8")):
        with suppress(ValueError, LookupError):
            return data.decode(codec)
    import chardet

    guessed = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    if declared == "utf-8" and re.search(rb"[\xc2-\xf4][\x80-\xbf]", data):  # it is only damaged, or cut off
        guessed = declared
    return data.decode(guessed or "utf-8", "replace")


def _codec(charset: str) -> str:
    """Returns the codec that mail programs use for a label. They read iso-8859-1 as Windows-1252, for example."""
    if charset.lower() in ("us-ascii", "ascii"):  # the default, which is often left on other text
        return ""
    known = webencodings.lookup(charset)
    if known is None or known.name in ("replacement", "utf-16le"):  # browsers refuse or misread these
        return charset
    return _WIDER.get(known.name, str(known.codec_info.name))


def raw_headers(mail: Message, name: str) -> list[str]:
    """Returns each header of that name from the top down, on one line. Encoded words are left as they are."""
    values = (str(value) for key, value in mail.raw_items() if key.strip().lower() == name)
    return [re.sub(r"[\r\n]", "", _with_its_letters(value, mail)).strip() for value in values]


def _with_its_letters(value: str, mail: Message) -> str:
    """Decodes the bytes outside ASCII, which the parser has kept as surrogates."""
    if value.isascii():
        return value
    data = value.encode("utf-8", "surrogateescape")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return text(data, next(filter(None, mail.get_charsets()), None))


def header(mail: Message, name: str) -> str:
    """Returns the first header of that name as a person reads it, or nothing."""
    return words(next(iter(raw_headers(mail, name)), "")[:HEADER_CHARS])


def words(value: str) -> str:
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
    return " ".join("".join(text(b"".join(data for _, data in run), charset) for charset, run in runs).split())
