"""Keeps another program from loading an image that an answer names, since its address could carry data out.

An API client or an editor renders our Markdown itself, as it arrives. So a character is only ever inserted, and only
because of the text before it: what has been sent never has to change.
"""

import re
from collections.abc import Iterator
from itertools import groupby

_SOURCE = r"\b(?:src|srcset|poster)\s*="
_SUSPECT = re.compile(rf"!\[|{_SOURCE}", re.IGNORECASE)
_TOKEN = re.compile(rf"!\[|\]\(|\]:|\n[ \t]*\n|<(?=[a-z])|{_SOURCE}", re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_OPENING_FENCE = re.compile(r"(`{3,}+)(?!.*`)|(~{3,})")
# After HTML, mathematics or an indented fence, renderers may disagree about where a code block begins.
_DOUBTFUL = re.compile(r" {0,3}(<|\$\$|\\\[|```|~~~)")


def defused(before: str, addition: str) -> str:
    """Returns the addition to a text, with each image turned into plain words. Code blocks are left as they are."""
    if not _SUSPECT.search(before + addition):
        return addition
    return _without_images(before + addition)[len(_without_images(before)) :]


def _without_images(text: str) -> str:
    seen: set[str] = set()

    def break_up(match: re.Match[str]) -> str:
        token = match[0]
        if token == "![":
            seen.update(("image", "image in this paragraph"))
            return "!\\[" if "definition" in seen else token
        if token == "](":
            return "] (" if "image in this paragraph" in seen else token
        if token == "]:":  # it may define the address of an image that is named elsewhere
            seen.add("definition")
            return "]\\:" if "image" in seen else token
        if token.endswith("="):
            return f"{token[:-1]}\\=" if "tag" in seen else token
        if token == "<":
            seen.add("tag")
        else:
            seen.discard("image in this paragraph")
        return token

    pieces = []
    for is_code, lines in groupby(_lines(text), lambda line: line[0]):
        piece = "".join(line for _, line in lines)
        pieces.append(piece if is_code else _TOKEN.sub(break_up, piece))
    return "".join(pieces)


def _lines(text: str) -> Iterator[tuple[bool, str]]:
    """Yields each line, after whether every renderer takes it for a part of a code block."""
    fence, sure = "", True
    for line in _LINE.findall(text):
        yield bool(fence), line
        if fence:
            if line.lstrip().startswith(fence):
                fence, sure = "", line.rstrip(" \r\n") == fence
        elif sure and (opening := _OPENING_FENCE.match(line)):
            fence = opening[0]
        elif _DOUBTFUL.match(line):
            sure = False
