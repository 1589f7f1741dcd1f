"""Reads a mail that has only HTML, as the text that its sender saw."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from lxml.etree import HTMLParser

DEEPEST = 20  # levels of quotations or lists that are shown

_UNSEEN = {"script", "style", "title", "template", "xml"}
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "table", "blockquote"}
_LINES = {"div", "li", "tr", "ul", "ol", "dt", "dd", "section", "article", "header", "footer", "center", "address"}
_MARKS = {"code": "`", "s": "~~", "strike": "~~", "del": "~~"}  # those that change what the words mean
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)


def read(html: str) -> str:
    if not html.strip():
        return ""
    parser = HTMLParser(target=_Reader(), encoding="utf-8", huge_tree=True)
    parser.feed(html.encode(errors="replace"))
    return str(parser.close())


@dataclass
class _Element:
    tag: str
    hidden: bool
    gap: int  # the line ends that part it from its neighbours
    href: str
    start: int  # the first of the pieces that it holds
    items: int = 0


class _Reader:
    """Is called by the parser, which ends each element that it has started, in order."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._open: list[_Element] = []
        self._counts: Counter[str] = Counter()  # of the open elements, by their tags
        self._line_ends = 0  # that are owed before the next words
        self._quote_depth = 0  # of the last words

    def close(self) -> str:
        return "\n".join(line.rstrip() for line in "".join(self._pieces).split("\n")).strip("\n")

    def start(self, tag: str, values: Mapping[str, str]) -> None:
        self._empty_element(tag, values)
        hidden = tag in _UNSEEN or "hidden" in values or bool(_HIDDEN.search(values.get("style", "")))
        hidden = hidden or self._is_hidden
        is_line = tag in _LINES or values.get("class", "").startswith("Mso")  # Outlook makes each line a paragraph
        gap = 2 if tag in _PARAGRAPHS and not is_line else int(is_line and tag != "span")
        self._line_ends = max(self._line_ends, gap)
        self._open.append(_Element(tag, hidden, gap, values.get("href", ""), len(self._pieces)))
        self._counts[tag] += 1
        self._write(self._opening(tag))

    def _empty_element(self, tag: str, values: Mapping[str, str]) -> None:
        if tag == "br":
            self._line_ends += 1
        elif tag == "hr":
            self._line_ends = max(self._line_ends, 2)
        elif tag == "img" and values.get("alt", "").strip():
            self._write(f"[image: {values['alt'].strip()}]")

    def _opening(self, tag: str) -> str:
        parent = self._open[-2] if len(self._open) > 1 else self._open[-1]
        if tag == "li":
            parent.items += 1
            indent = "  " * min(self._counts["ul"] + self._counts["ol"] - 1, DEEPEST)
            return f"{indent}{parent.items}. " if parent.tag == "ol" else f"{indent}- "
        if tag in ("td", "th"):
            parent.items += 1
            return " | " if parent.items > 1 else ""
        return "" if self._counts["pre"] else _MARKS.get(tag, "")

    def end(self, tag: str) -> None:
        element = self._open[-1]
        if element.href.startswith(("http://", "https://")):
            words = "".join(self._pieces[element.start : element.start + 100]).strip()
            if words and not element.href.rstrip("/").endswith(words.rstrip("/")):
                self._write(f" ({element.href})")
        self._write("" if self._counts["pre"] else _MARKS.get(tag, ""))
        self._counts[self._open.pop().tag] -= 1
        self._line_ends = max(self._line_ends, element.gap)

    def data(self, data: str) -> None:
        if self._counts["pre"]:
            for number, line in enumerate(data.split("\n")):
                self._line_ends += bool(number)
                self._write(line)
            return
        words = re.sub(r"[ \t\r\n\f]+", " ", data)
        if self._line_ends or not self._pieces or self._pieces[-1].endswith(" "):
            words = words.lstrip(" ")
        self._write(words.replace("\xa0", " "))

    def _write(self, words: str) -> None:
        if not words or self._is_hidden:
            return
        depth = min(self._counts["blockquote"], DEEPEST)
        if self._line_ends or not self._pieces:
            blank_lines = ("\n" + "> " * min(depth, self._quote_depth)) * min(self._line_ends - 1, 2)
            self._pieces.append(f"{blank_lines}\n{'> ' * depth}")
        self._pieces.append(words)
        self._line_ends, self._quote_depth = 0, depth

    @property
    def _is_hidden(self) -> bool:
        return bool(self._open) and self._open[-1].hidden
