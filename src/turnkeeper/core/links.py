"""Recognises a web address in a text.

Every way in which the model may vary an address is a way to carry data in it, so few variations are accepted.
"""

import re
from urllib.parse import quote, unquote

ADDRESS_CHARS = 4000  # a longer one is never recognised

_PARTS = re.compile(r"(https?)://([^\s/?#\\]+)([^\s#]*)(?:#\S*)?", re.IGNORECASE)
_ENCODED_LETTERS = re.compile(r"(?:%[89a-f][0-9a-f])+", re.IGNORECASE)
# What follows a whole address: a query or a sentence may go on, but a host's name or a path may not.
_END = r"/?(?![A-Za-z0-9/_%=~@-]|[.:][A-Za-z0-9])"


def host(address: str) -> str:
    """Returns the host as it is written, in lower case, or nothing if that is not a web address."""
    parts = _PARTS.fullmatch(address.strip())
    return re.sub(r":\d*$", "", parts[2].rpartition("@")[2]).lower() if parts else ""


def site(address: str) -> str:
    """Returns the last two labels of the host, since whoever has a domain can make any number of hosts under it."""
    return ".".join(host(address).rstrip(".").split(".")[-2:])


def is_in(address: str, text: str, *, typed: bool = False) -> bool:
    """Returns whether the text holds the whole address. In a `typed` text, it may lack its `https://`."""
    parts = _PARTS.fullmatch(address.strip()) if len(address) <= ADDRESS_CHARS else None
    if parts is None or host(address) not in text.lower():
        return False
    scheme, authority, rest = parts[1].lower(), parts[2], parts[3].removesuffix("/")
    # The host's case and the encoding of letters outside ASCII make no difference to what is sent.
    readable = _ENCODED_LETTERS.sub(_as_letters, rest)
    paths = "|".join(map(re.escape, {rest, readable, re.sub(r"[^\0-\x7f]+", lambda it: quote(it[0]), readable)}))
    start = "(?i:https?://)" if scheme == "https" else "(?i:http://)"
    if typed and "." in authority:
        start = rf"(?:{start}|(?<![A-Za-z0-9_.@/-]))"
    name = re.escape(authority) if "@" in authority else f"(?i:{re.escape(authority)})"
    plain = f"{start}{name}(?:{paths}){_END}"
    inside_another = re.escape(quote(address.strip(), safe="")) + _END  # as the target of a link that redirects
    return re.search(f"{plain}|{inside_another}", text) is not None


def _as_letters(encoded: re.Match[str]) -> str:
    """Bytes that are not UTF-8 stay as they are. Or any of them would pass for the letter that replaces them all."""
    try:
        return unquote(encoded[0], errors="strict")
    except UnicodeDecodeError:
        return encoded[0]


def is_echo(address: str, requested: str) -> bool:
    """Returns whether an address on another host may have come from the request, as an open redirect's target does."""
    parts = _PARTS.fullmatch(requested.strip())
    return host(address) != host(requested) and host(address) in _decoded(parts[3] if parts else requested)


def is_in_query(address: str, query: str) -> bool:
    """Returns whether a search's query spells out the address, so that a result may only repeat it."""
    without_scheme = address.strip().partition("#")[0].partition("://")[2].rstrip("/")
    return _decoded(without_scheme) in _decoded(query)


def _decoded(text: str) -> str:
    """Returns the text in lower case and without percent signs' encoding, which may have been applied twice."""
    return unquote(unquote(text)).lower()
