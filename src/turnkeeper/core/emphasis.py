"""Makes emphasis work in Chinese, Japanese and Korean, which put no space after it.

CommonMark lets no marker end emphasis between punctuation and a letter, as after a bold label with a full-width colon.
Nor can one begin it between a letter and punctuation. So while the text is parsed, a pad that counts as a letter stands
between the marker and the punctuation.
"""

import re
from unicodedata import category, east_asian_width
from urllib.parse import quote

PAD = "\ufdd6"  # a noncharacter, which no text holds

_MARKER = re.compile(r"(?<=([^\s*~\\]))[*~]+(?=([^\s*~]))")


def padded(markdown: str) -> str:
    """Returns the text with its pads. Whoever parses it removes them afterwards."""
    return markdown if markdown.isascii() else _MARKER.sub(_padded_marker, markdown)


def unpadded(text: str) -> str:
    """Removes the pads, also from an address that the parser has percent-encoded."""
    return text.replace(PAD, "").replace(quote(PAD), "")


def _padded_marker(found: re.Match[str]) -> str:
    marker, before, after = found[0], found[1], found[2]
    if marker == "~" or not (_is_cjk(before) or _is_cjk(after)):
        return marker
    if _is_punctuation(before) and not _is_punctuation(after):
        return PAD + marker
    if _is_punctuation(after) and not _is_punctuation(before):
        return marker + PAD
    return marker


def _is_cjk(character: str) -> bool:
    return east_asian_width(character) in ("W", "F", "H")


def _is_punctuation(character: str) -> bool:
    return category(character).startswith(("P", "S"))
