"""Turns Markdown into WhatsApp's own formatting, which has no headings, links, tables or escapes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from turnkeeper.core.emphasis import padded, unpadded
from turnkeeper.core.text import loses_words
from turnkeeper.core.wording import columns
from turnkeeper.plumbing.mending import converted
from turnkeeper.plumbing.parsing import bounded

JOINER = "\u2060"  # which has no width. A marker that it follows is shown, and formats nothing
WIDEST_COLUMN = 40
DEEPEST = 6  # of a list's indents

# With references on, "[TODO]: buy" would vanish.
_PARSER = bounded(MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference"))
_MARKERS = {"strong": "*", "em": "_", "s": "~"}
_ADDRESS_OR_MARKER = re.compile(r"(?P<address>https?://[\w./~%?&=#+:@-]+)|[*_~`]")


class Block(NamedTuple):
    text: str
    is_code: bool = False  # it has yet to be given its fence, since it may have to be cut first
    gap: str = "\n\n"  # before it


def literal(text: str, *, is_all: bool = True) -> str:
    """Keeps WhatsApp from taking the text's markers for formatting.

    The joiner would come along when a name or a command is copied, so it goes only where a span could begin. Unless
    the text `is_all` of its paragraph, a marker that ends the span may lie beyond it.
    """
    last = {marker: text.rfind(marker) for marker in "*_~`"}

    def guarded(found: re.Match[str]) -> str:
        at = found.start()
        if found["address"] or (is_all and last[found[0]] == at):
            return found[0]
        can_open = not text[at - 1 : at].isalnum() and not text[at + 1 : at + 2].isspace()
        return found[0] + JOINER if can_open or found[0] == "`" else found[0]

    return _ADDRESS_OR_MARKER.sub(guarded, text)


def blocks(markdown: str) -> list[Block]:
    """Returns the text's paragraphs, list items and blocks of code, or none if it cannot be formatted."""
    return converted(markdown, _whole) or []


def _whole(markdown: str) -> list[Block] | None:
    """Returns the text's blocks, or None if they lack some of its words."""
    nodes = SyntaxTreeNode(_PARSER.parse(padded(markdown))).children
    found = [block._replace(text=unpadded(block.text)) for node in nodes for block in _blocks(node, 0)]
    return None if loses_words(markdown, " ".join(block.text for block in found)) else found


def _blocks(node: SyntaxTreeNode, depth: int) -> Iterator[Block]:
    match node.type:
        case "paragraph":
            yield Block(_inline(node, ""))
        case "heading":
            yield Block(_wrapped(_inline(node, "*"), "*"))
        case "fence" | "code_block":
            yield Block(node.content.removesuffix("\n"), is_code=True)
        case "table":
            yield Block(_table(node), is_code=True)
        case "hr":
            yield Block("─" * 12)
        case "blockquote":
            for block in (block for child in node.children for block in _blocks(child, depth)):
                yield block if block.is_code else block._replace(text=re.sub(r"(?m)^(?!> )", "> ", block.text))
        case _:
            yield from _list(node, depth)


def _list(node: SyntaxTreeNode, depth: int) -> Iterator[Block]:
    indent = "    " * min(depth, DEEPEST)
    for at, item in enumerate(node.children):
        mark = f"{int(node.attrs.get('start', 1)) + at}." if node.type == "ordered_list" else "-"
        inner = [block for child in item.children for block in _blocks(child, depth + 1)]
        first = inner.pop(0).text if inner and item.children[0].type == "paragraph" else ""
        yield Block(f"{indent}{mark} {first}", gap="\n" if at or depth else "\n\n")
        yield from inner


def _inline(node: SyntaxTreeNode, open_markers: str) -> str:
    match node.type:
        case "text":
            is_all = node.parent is not None and node.parent.type == "inline" and len(node.parent.children) == 1
            # Inside a span, a marker of its kind would end it.
            return re.sub(
                rf"[*_~](?!{JOINER}|\w)",
                lambda found: found[0] + JOINER if found[0] in open_markers else found[0],
                literal(node.content, is_all=is_all),
            )
        case "code_inline":
            return literal(node.content) if "`" in node.content else _wrapped(node.content, "`")
        case "softbreak" | "hardbreak":
            return "\n"
    marker = _MARKERS.get(node.type, "")
    if node.markup == "__":  # far more often __init__ than bold
        return f"_{JOINER}_{JOINER}{''.join(_inline(child, open_markers) for child in node.children)}__"
    inner = "".join(_inline(child, open_markers + marker) for child in node.children)
    if node.type in ("link", "image"):
        return _link(inner, node)
    return inner if marker in open_markers else _wrapped(inner, marker)


def _wrapped(text: str, marker: str) -> str:
    """Puts the marker around each line's words, since a span cannot cross a line, or begin or end with a space."""
    return re.sub(r"\S(?:.*\S)?", lambda found: f"{marker}{found[0]}{marker}", text)


def _link(label: str, node: SyntaxTreeNode) -> str:
    address = str(node.attrs.get("href") or node.attrs.get("src") or "")
    return f"{label} ({address})" if label and address and label != address else label or address


def _table(node: SyntaxTreeNode) -> str:
    """Returns a table as aligned columns."""
    rows = [[unpadded(_plain(cell)) for cell in row.children] for part in node.children for row in part.children]
    return columns(rows, WIDEST_COLUMN)


def _plain(node: SyntaxTreeNode) -> str:
    if node.type in ("text", "code_inline"):
        return node.content
    inner = "".join(map(_plain, node.children))
    if node.markup == "__":
        return f"__{inner}__"
    return _link(inner, node) if node.type in ("link", "image") else inner
