"""Makes a Markdown parser safe for a model's text: it gives up on what would cost too much, and loads no image."""

import re
from collections.abc import Sequence
from html import escape, unescape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from turnkeeper.core.formatting import DEEPEST, TooCostly, work_allowed

_STEPS_LEFT = "steps_left"  # a key of the environment, which each parse has to itself


def bounded(parser: MarkdownIt) -> MarkdownIt:
    """Returns the parser, which now raises `TooCostly` and may be used by several threads. Change no rule afterwards.

    The parser fills in every cell that a table's rows lack, and reads a quotation's lines once for each level. So the
    lines and spans that it looks at are counted, and so are the tokens that it makes.
    """
    parser.core.ruler.before("block", "allow_work", _allow_work)
    parser.core.ruler.push("check_depth", _check_depth)
    # These are the rules that ask of each of their lines whether it ends them. A table asks as a quotation does.
    parser.block.ruler.before("table", "count", _count_line, {"alt": ["paragraph", "blockquote", "list"]})
    parser.inline.ruler.before("text", "count", _count_span)
    # The libraries fill their tables of rules and escapes at first use, and another thread could see one half full.
    parser.parse("*a* [b](https://c.test/%20) <https://d.test/%20>")
    return parser


def image_as_link(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Renders an image as a link. Fetching it would tell its host whatever the model had put in the address."""
    image = tokens[index]
    return f'<a href="{escape(str(image.attrs["src"]))}">Image: {escape(image.content or "untitled")}</a>'


def words_of(html: str) -> str:
    """Returns the text of the HTML that a parser has rendered, with the address and the title of each link."""
    return unescape(re.sub(r'<a href="([^"]*)"(?: title="([^"]*)")?[^>]*>|<[^>]*>', r"\1\2", html))


def _allow_work(state: StateCore) -> None:
    state.env[_STEPS_LEFT] = work_allowed(state.src)


def _count_line(state: StateBlock, *_: object) -> bool:
    state.env[_STEPS_LEFT] -= 1
    if state.env[_STEPS_LEFT] < len(state.tokens):
        raise TooCostly
    return False


def _count_span(state: StateInline, *_: object) -> bool:
    state.env[_STEPS_LEFT] -= 1
    if state.env[_STEPS_LEFT] < 0:
        raise TooCostly
    return False


def _check_depth(state: StateCore) -> None:
    """Refuses emphasis that is nested too deep, which the parser's own limit does not cover."""
    for block in state.tokens:
        depth = 0
        for token in block.children or ():
            depth += token.nesting
            if depth > DEEPEST:
                raise TooCostly
