"""Turns Markdown into paragraphs of Slack's rich text, in which text is never taken for markup."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from turnkeeper.channels.slack.api import Json
from turnkeeper.core.emphasis import PAD, padded, unpadded
from turnkeeper.core.formatting import TooCostly
from turnkeeper.core.text import loses_words
from turnkeeper.core.wording import columns
from turnkeeper.plumbing.mending import converted
from turnkeeper.plumbing.parsing import bounded

SECTION = "rich_text_section"
QUOTE = "rich_text_quote"
CODE = "rich_text_preformatted"
LIST = "rich_text_list"
DEEPEST = 6  # of a list's indents
WIDEST_COLUMN = 60
LINK_RUNS = 50  # in a link's text; each repeats the address

# With references on, "[TODO]: buy" would vanish.
_PARSER = bounded(MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference"))
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_LINKABLE = re.compile(r"(https?://[^\s/]|mailto:)\S{1,1000}")
_BARE_LINK = re.compile(r"(https?://[^\s<>\"]{1,900}[\w/=#-])")


@dataclass
class Paragraph:
    frame: Json  # the element that holds it
    runs: list[Json] = field(default_factory=list)


def run(text: str, style: frozenset[str] = frozenset(), url: str = "") -> Json:
    """Returns a piece of text that has one style, as Slack's element for it."""
    element: Json = {"type": "link", "url": unpadded(url)} if url else {"type": "text"}
    element["text"] = text.replace(PAD, "")
    if style:
        element["style"] = dict.fromkeys(sorted(style), True)
    return element


def literal(text: str) -> list[Paragraph]:
    return [Paragraph({"type": SECTION}, [run(text)])]


def paragraphs(text: str) -> list[Paragraph]:
    found = converted(text, _whole)
    return literal(text) if found is None else found


def _whole(text: str) -> list[Paragraph] | None:
    """Returns the text's paragraphs, or None if they lack some of its words."""
    nodes = SyntaxTreeNode(_PARSER.parse(padded(text))).children
    whole = [found for node in nodes for found in _block(node, {"type": SECTION}, 0)]
    shown = " ".join(spelt_out(found) for paragraph in whole for found in paragraph.runs)
    return None if loses_words(text, shown) else whole


def _block(node: SyntaxTreeNode, frame: Json, depth: int) -> Iterator[Paragraph]:
    match node.type:
        case "paragraph" | "heading":
            yield Paragraph(frame, _runs(node, frozenset({"bold"} if node.type == "heading" else ())))
        case "fence" | "code_block":
            yield Paragraph({"type": CODE}, [run(node.content.removesuffix("\n"))])
        case "table":
            yield Paragraph({"type": CODE}, [run(_table(node))])
        case "hr":
            yield Paragraph(frame, [run("─" * 12)])
        case "blockquote":
            for child in node.children:
                yield from _block(child, {"type": QUOTE}, depth)
        case _:
            yield from _list(node, depth)


def _list(node: SyntaxTreeNode, depth: int) -> Iterator[Paragraph]:
    """Yields each item as one paragraph, since Slack's lists are flat. An offset keeps the numbers across a break."""
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        frame = {"type": LIST, "style": "bullet", "indent": min(depth, DEEPEST)}
        if node.type == "ordered_list":
            frame |= {"style": "ordered", "offset": max(number - 1, 0)}
        parts = [found for child in item.children for found in _block(child, {"type": SECTION}, depth + 1)]
        runs: list[Json] = []
        while parts and parts[0].frame["type"] == SECTION:
            if runs:
                runs.append(run("\n"))
            runs += parts.pop(0).runs
        yield Paragraph(frame, runs or [run(" ")])
        yield from parts


def _runs(node: SyntaxTreeNode, style: frozenset[str], url: str = "") -> list[Json]:
    match node.type:
        case "text" if not url:
            pieces = enumerate(_BARE_LINK.split(node.content))  # every second piece is a link
            return [run(piece, style, piece if at % 2 else "") for at, piece in pieces if piece]
        case "text" | "code_inline":
            return [run(node.content, style | {"code"} if node.type == "code_inline" else style, url)]
        case "softbreak" | "hardbreak":
            return [run("\n")]
        case "link" | "image":
            target = str(node.attrs.get("href") or node.attrs.get("src") or "")
            linked = target if _LINKABLE.fullmatch(target) else ""
            label = [found for child in node.children for found in _runs(child, style, linked or url)]
            if len(label) > LINK_RUNS:
                raise TooCostly
            if not label:
                return [run(target, style, linked)]
            return label if linked or not target else [*label, run(f" ({target})", style)]
    if node.type in _STYLES and node.markup == "__":  # far more often __init__ than bold
        return [
            run("__", style),
            *(found for child in node.children for found in _runs(child, style, url)),
            run("__", style),
        ]
    inner = style | {_STYLES[node.type]} if node.type in _STYLES else style
    return [found for child in node.children for found in _runs(child, inner, url)]


def _table(node: SyntaxTreeNode) -> str:
    """Returns a table as aligned columns, which can be cut between messages as Slack's table block cannot."""
    rows = [[_cell(cell) for cell in row.children] for part in node.children for row in part.children]
    return columns(rows, WIDEST_COLUMN)


def _cell(cell: SyntaxTreeNode) -> str:
    return "".join(map(spelt_out, _runs(cell, frozenset())))


def spelt_out(found: Json) -> str:
    """Returns a run as plain text, with its link's address after it."""
    text: str = found["text"]
    return text if found.get("url", text) == text else f"{text} ({found['url']})"
