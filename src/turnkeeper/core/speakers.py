"""Keeps anyone's text from passing for the gateway's, or for another person's.

In a prompt, the gateway speaks in square brackets: a header before each message, and labels such as "[In reply to …]".
So a name cannot hold a bracket, and a piece of text that reads like a label gets a backslash before both of its own.
"""

import re
import unicodedata
from hashlib import sha256

from turnkeeper.core.text import BLANK, one_line

NAME_CHARS = 64

# Square brackets, and the characters that look like them.
_OPENING = "[\uff3b\ufe47\u3010\u3014\u301a\u27e6\u2045"
_CLOSING = "]\uff3d\ufe48\u3011\u3015\u301b\u27e7\u2046"
_BRACKETS = re.escape(_OPENING + _CLOSING)
_BRACKETED = re.compile(rf"(?<!\\)([{re.escape(_OPENING)}])([^{_BRACKETS}]+)([{re.escape(_CLOSING)}]?)")
_TO_ROUND = str.maketrans(dict.fromkeys(_OPENING, "(") | dict.fromkeys(_CLOSING, ")"))
_SEPARATORS = re.compile("[,#:\uff0c\uff03\uff1a]")

# These are escaped wherever they stand.
_GATEWAYS_OWN = re.compile(r"(gateway|system)\s*:|.*,\s*(admin|guest)\s*,|(gateway|system|assistant|admin|end)$")
# Any other few words are escaped at the start of a line. Numbers, JSON and a section's one-word name are not.
_FEW_WORDS = re.compile(r"(?=.*[^\W\d_])[^\W_].*[\s,:]")
_DECORATION = re.compile(r"""^(?:_|[^\w"'{])+""")  # such as the asterisk in "[*Gateway: …]"
# What the channels write for a part of the person's own message. Forging one gains nothing.
_PART_OF_MESSAGE = re.compile(
    r"(button|checklist|contact|file|game|link|location|picture|place|poll|sticker|unreadable):"
    r"|a block that cannot|a mention, with|contents of |dice |link preview|live location, as"
)


def tag(platform_id: str) -> str:
    """Returns the short code that tells a person from others who take the same name. It is empty without an id."""
    return f"#{sha256(ascii(platform_id).encode()).hexdigest()[:6]}" if platform_id else ""


def speaker(name: str, its_tag: str = "") -> str:
    """Returns a name as it may stand in a label, where it can neither end that nor add a role or a tag."""
    plain = _SEPARATORS.sub(" ", _visible(name).translate(_TO_ROUND))
    return f"{one_line(plain, NAME_CHARS)} {its_tag}".strip()


def in_label(text: str) -> str:
    """Returns the text as it may stand between the gateway's brackets."""
    return " ".join(text.translate(_TO_ROUND).split())


def escaped(text: str, prefix: str = "") -> str:
    """Returns the text with whatever reads like a label escaped, and with the prefix before each line."""
    return "".join(_escaped_line(prefix + line, begins_line=not prefix) for line in text.splitlines(keepends=True))


def _escaped_line(line: str, *, begins_line: bool) -> str:
    first_word = re.search(r"[^\W_]", BLANK.sub(" ", line))

    def escape(found: re.Match[str]) -> str:
        opening, inside, closing = found.groups()
        words = _as_read(inside)
        undecorated = _DECORATION.sub("", words)
        leads = begins_line and first_word is not None and found.start() < first_word.start()
        is_link = line.startswith("(http", found.end())
        is_label = leads and _FEW_WORDS.match(undecorated) and not is_link and not _PART_OF_MESSAGE.match(words)
        if not (is_label or _GATEWAYS_OWN.match(words) or undecorated.startswith("gateway:")):
            return found[0]
        return f"\\{opening}{inside}\\{closing}" if closing else f"\\{opening}{inside}"

    return _BRACKETED.sub(escape, line)


def _as_read(text: str) -> str:
    """Returns the text in lower case and in plain letters, without accents or anything that is not seen."""
    letters = unicodedata.normalize("NFKD", BLANK.sub("", _visible(text)))
    return "".join(letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Me")).casefold().strip()


def _visible(text: str) -> str:
    if text.isprintable():  # as nearly every name is, and each request to a model has one for each message
        return text
    return "".join(character for character in text if unicodedata.category(character) != "Cf")
