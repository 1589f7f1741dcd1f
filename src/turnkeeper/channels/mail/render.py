"""Renders an agent's Markdown as the HTML of a mail, which loads nothing from anywhere."""

from html import escape

import nh3
from markdown_it import MarkdownIt

from turnkeeper.core.emphasis import padded, unpadded
from turnkeeper.core.text import FORMATTED_CHARS, loses_words
from turnkeeper.plumbing.mending import converted
from turnkeeper.plumbing.parsing import bounded, image_as_link, words_of

_CELL = {"style": "border:1px solid #ccc;padding:4px 8px"}
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    attributes={"a": {"href", "title"}, "ol": {"start"}},
    # Many mail programs ignore a style sheet.
    set_tag_attribute_values={
        "table": {"style": "border-collapse:collapse"},
        "th": _CELL,
        "td": _CELL,
        "pre": {"style": "white-space:pre-wrap"},
        "blockquote": {"style": "margin-left:0;padding-left:1em;border-left:3px solid #ccc"},
    },
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
)


_PARSER = MarkdownIt("js-default", {"breaks": True, "maxNesting": 20})  # HTML is off: it stays text
_PARSER.disable("reference")  # or "[TODO]: buy" would vanish
_PARSER.add_render_rule("image", image_as_link)
bounded(_PARSER)


def plain(text: str) -> str:
    lines = escape(text, quote=False).replace("\n", "<br>")
    return f'<p style="white-space:pre-wrap">{lines}</p>'


def formatted(markdown: str) -> str:
    """Returns the text as HTML. Whatever would lose words by that, or cost too much, is shown as it is written."""
    if len(markdown) > FORMATTED_CHARS:
        return plain(markdown)
    return converted(markdown, _whole) or plain(markdown)


def _whole(markdown: str) -> str | None:
    """Returns the text as HTML, or None if that lacks some of its words."""
    html = _CLEANER.clean(unpadded(_PARSER.render(padded(markdown))))
    return None if loses_words(markdown, words_of(html)) else html
