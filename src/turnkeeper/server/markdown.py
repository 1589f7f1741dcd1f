"""Renders an agent's Markdown. This is the only HTML that the page takes from anyone."""

import re
from collections.abc import Sequence
from html import escape
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

import nh3
from linkify_it import LinkifyIt
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from turnkeeper.core.emphasis import padded, unpadded
from turnkeeper.core.formatting import may_highlight
from turnkeeper.core.text import FORMATTED_CHARS, loses_words
from turnkeeper.plumbing.mending import converted
from turnkeeper.plumbing.parsing import bounded, words_of
from turnkeeper.server import maths

ADDRESS_CHARS = 2000  # a longer bare address is no link
LONG_CELL_CHARS = 24  # a table's cell with more may wrap

_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
# Chinese and Japanese put no space between an address and the punctuation after it.
_MAY_BE_ADDRESS = re.compile(r"[^\s\u3000-\u303f\uff01-\uff0f\uff1a-\uff1f]*")
_FORMATTER = HtmlFormatter(nowrap=True)
_CLEANER = nh3.Cleaner(
    tags=(nh3.ALLOWED_TAGS - {"img"}) | {"input"} | maths.TAGS,
    attributes={
        "a": {"href", "title"},
        "ol": {"start"},
        "input": {"checked"},
        **{tag: {"class"} for tag in ("code", "span", "li", "th", "td")},
        **dict.fromkeys(maths.TAGS, maths.ATTRIBUTES),
    },
    set_tag_attribute_values={"a": {"target": "_blank"}, "input": {"type": "checkbox", "disabled": ""}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
)


def _highlighted(code: str, language: str, _: str) -> str:
    """Returns the code as coloured HTML. An empty string has the parser show it plain."""
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return ""
    return highlight(code, lexer, _FORMATTER) if may_highlight(code) else ""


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


def _line_break(state: StateInline, silent: bool) -> bool:
    """Reads <br>, which is the only way to break a line in a table's cell."""
    found = _LINE_BREAK.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos = found.end()
    return True


def _classify_cells(state: StateCore) -> None:
    """Gives each cell classes for its alignment and its length. The page's policy allows no style attribute."""
    for cell, inside in pairwise(state.tokens):
        if cell.type in ("th_open", "td_open"):
            if style := cell.attrs.pop("style", None):
                cell.attrJoin("class", str(style).removeprefix("text-align:"))
            if len(inside.content) > LONG_CELL_CHARS:
                cell.attrJoin("class", "long")


class _Addresses(LinkifyIt):  # type: ignore[misc]
    """Finds bare addresses that begin with http://, https:// or www. A name such as setup.py is none."""

    def __init__(self) -> None:
        www = {"validate": self._rest_after_www, "normalize": self._give_scheme}
        super().__init__({"www.": www, "ftp:": None, "//": None}, {"fuzzy_link": False, "fuzzy_email": False})

    def match_at_start(self, text: str) -> Any:
        return super().match_at_start(_up_to_a_stop(text, 0))

    def match(self, text: str) -> list[Any]:
        return [found for found in super().match(text) or () if len(found.raw) <= ADDRESS_CHARS]

    def _rest_after_www(self, text: str, position: int) -> int:
        """Returns the length of the address from that position on."""
        rest = _up_to_a_stop(text, position)
        return int(self.test_schema_at(f"//{rest}", "https:", 0)) - 2 if re.match(r"[\w-]+\.\w", rest) else 0

    def _give_scheme(self, found: Any) -> None:
        found.url = f"https://{found.url}"


def _up_to_a_stop(text: str, position: int) -> str:
    found = _MAY_BE_ADDRESS.match(text, position, position + ADDRESS_CHARS + 1)
    return found[0] if found and len(found[0]) <= ADDRESS_CHARS else ""


# HTML is off: it stays text. The time that brackets take grows with the nesting allowed.
_PARSER = MarkdownIt(
    "js-default", {"breaks": True, "highlight": _highlighted, "linkify": True, "tasklists": True, "maxNesting": 20}
)
_PARSER.linkify = _Addresses()
_PARSER.inline.ruler.before("html_inline", "line_break", _line_break)
_PARSER.core.ruler.push("classify_cells", _classify_cells)
maths.add_to(_PARSER)
_PARSER.disable("reference")  # or "[TODO]: buy" would vanish
_PARSER.add_render_rule("image", _image_as_link)
_PARSER.add_render_rule("link_close", _link_end)
bounded(_PARSER)


def html(markdown: str) -> str | None:
    """Returns the text as HTML, or None if it must be shown plain."""
    if len(markdown) > FORMATTED_CHARS:
        return None
    return converted(markdown, _whole)


def _whole(markdown: str) -> str | None:
    """Returns the text as HTML, or None if that lacks some of its words."""
    page = _CLEANER.clean(unpadded(_PARSER.render(padded(markdown))))
    return None if loses_words(_LINE_BREAK.sub("", markdown), words_of(page)) else page
