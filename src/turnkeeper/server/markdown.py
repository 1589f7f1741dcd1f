"""Renders an agent's Markdown. This is the only HTML that the page takes from anyone."""

import re
from collections.abc import Sequence
from html import escape, unescape
from typing import Any
from urllib.parse import unquote

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from turnkeeper.core.emphasis import padded, unpadded
from turnkeeper.core.formatting import TooCostly
from turnkeeper.core.text import FORMATTED_CHARS, loses_words
from turnkeeper.plumbing.parsing import bounded

HIGHLIGHTED_CHARS = 20_000  # of one block; a longer one is shown plain

_FORMATTER = HtmlFormatter(nowrap=True)
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    attributes={"a": {"href", "title"}, "ol": {"start"}, "code": {"class"}, "span": {"class"}},
    set_tag_attribute_values={"a": {"target": "_blank"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
)


def _highlighted(code: str, language: str, _: str) -> str:
    """Returns the code as coloured HTML. An empty string has the parser show it plain."""
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return ""
    return highlight(code, lexer, _FORMATTER) if len(code) <= HIGHLIGHTED_CHARS else ""


def _image_as_link(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Renders an image as a link. Fetching it would tell its host whatever the model had put in the address."""
    image = tokens[index]
    target = str(image.attrs["src"])
    return f'<a href="{escape(target)}">Image: {escape(image.content or "untitled")}{_closed(target)}'


def _link_end(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    start = next(tokens[at] for at in range(index, -1, -1) if tokens[at].type == "link_open")
    return _closed(str(start.attrs["href"]))


def _closed(target: str) -> str:
    """Returns a link's closing tag. A target that the cleaner will remove, such as a file's path, follows as text."""
    return "</a>" if not target or re.match(r"https?://|mailto:", target) else f"</a> ({escape(unquote(target))})"


# HTML is off: it stays text. The time that brackets take grows with the nesting allowed.
_PARSER = MarkdownIt("js-default", {"breaks": True, "highlight": _highlighted, "maxNesting": 20})
_PARSER.disable("reference")  # or "[TODO]: buy" would vanish
_PARSER.add_render_rule("image", _image_as_link)
_PARSER.add_render_rule("link_close", _link_end)
bounded(_PARSER)


def html(markdown: str) -> str | None:
    """Returns the text as HTML, or None if it must be shown plain."""
    if len(markdown) > FORMATTED_CHARS:
        return None
    try:
        page = _CLEANER.clean(unpadded(_PARSER.render(padded(markdown))))
    except TooCostly:
        return None
    shown = re.sub(r'<a href="([^"]*)"(?: title="([^"]*)")?[^>]*>|<[^>]*>', r"\1\2", page)
    return None if loses_words(markdown, unescape(shown)) else page
