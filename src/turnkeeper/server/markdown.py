"""An agent's Markdown as the only HTML that the page takes from anyone."""

from collections.abc import Sequence
from html import escape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

HIGHLIGHTED_CHARS = 20_000  # of one block; a longer one is shown plain

_FORMATTER = HtmlFormatter(nowrap=True)
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    attributes={"a": {"href"}, "ol": {"start"}, "code": {"class"}, "span": {"class"}},
    set_tag_attribute_values={"a": {"target": "_blank"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
)


def _highlighted(code: str, language: str, _: str) -> str:
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return ""
    return highlight(code, lexer, _FORMATTER) if len(code) <= HIGHLIGHTED_CHARS else ""


def _image_as_link(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Fetching it would tell its host whatever the model had put in the address."""
    image = tokens[index]
    return f'<a href="{escape(str(image.attrs["src"]))}">Image: {escape(image.content or "untitled")}</a>'


_PARSER = MarkdownIt("js-default", {"breaks": True, "highlight": _highlighted})  # HTML is off: it stays text
_PARSER.add_render_rule("image", _image_as_link)


def html(markdown: str) -> str:
    return _CLEANER.clean(_PARSER.render(markdown))
