"""Takes the memories and the agent's identity out of the Markdown files in OpenClaw's workspace."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

IDENTITY_FIELDS = ("name", "creature", "vibe", "theme", "emoji")

_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_HINT = re.compile(r"[_*]\([^\n]*?\)[_*]")  # what a form shows in a field that is not filled in
_EMPTY_FIELD = re.compile(r"\*\*[^*]+\*\*:?")
# How the paragraphs begin with which a new USER.md explains itself.
_EXPLANATIONS = (
    "Store stable user preferences",
    "Use one directive per entry",
    "Begin each directive with",
    "Record the observation date",
    "When a preference changes, mark",
    "Keep stable communication style",
    "Save this file at the workspace root",
    "Replace the example below",
    "Prefer ...",
    "[Agent workspace]",
    "_Learn about the person",
    "The more you know, the better",
)


def memories(text: str) -> Iterator[str]:
    """Yields each paragraph, list item or table, after the headings that it stands under."""
    lines = re.split(r"\r\n?|\n", text)
    headings: dict[str, str] = {}  # by their tag, such as h2
    is_superseded = False
    for token in MarkdownIt().parse(text):
        is_block = token.type == "list_item_open" if token.level == 1 else token.level == 0
        if not (token.map and is_block) or token.type in ("bullet_list_open", "ordered_list_open", "hr"):
            continue
        written = "\n".join(lines[token.map[0] : token.map[1]])
        words = _HINT.sub("", _COMMENT.sub("", written)).strip()
        if token.type == "heading_open":
            is_title = token.tag == "h1" and not headings
            heading = words.splitlines()[0].strip("# ") if words and not is_title else ""
            headings = {tag: one for tag, one in headings.items() if tag < token.tag} | {token.tag: heading}
            is_superseded = False
            continue
        # A comment gives the status of the entry that it stands in, or else of the next one.
        is_superseded |= any("superseded" in comment for comment in _COMMENT.findall(written))
        if not words:
            continue
        words = re.sub(r"^([-*+]|\d+[.)])( |$)", "", " ".join(words.split()))
        is_example = token.type == "fence" and "YYYY-MM-DD" in written
        if words and not (
            is_superseded or is_example or words.startswith(_EXPLANATIONS) or _EMPTY_FIELD.fullmatch(words)
        ):
            yield ": ".join([*(one for one in headings.values() if one not in ("", "Directives")), words])
        is_superseded = False


def identity(text: str) -> dict[str, str]:
    """Returns the fields of an IDENTITY.md that are filled in."""
    pattern = rf"^[-*][ \t]+[*_]*({'|'.join(IDENTITY_FIELDS)})[*_]*:[*_]*[ \t]*(.*(?:\n[ \t]+\S.*)?)"
    fields = re.findall(pattern, re.sub(r"\r\n?", "\n", text), re.IGNORECASE | re.MULTILINE)
    filled = {label.lower(): " ".join(_HINT.sub("", value).split()) for label, value in fields}
    return {label: value for label, value in filled.items() if value}
