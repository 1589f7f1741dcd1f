"""Reads a mail that has only HTML, as the text that its sender saw."""

import re
from collections import Counter
from dataclasses import dataclass
from html.parser import HTMLParser

DEEPEST = 200  # open elements; further ones are read as if they were not there

_UNSEEN = {"script", "style", "title", "template", "xml"}
_EMPTY = {"br", "hr", "img", "meta", "link", "input", "col", "area", "base", "wbr"}
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "table", "blockquote"}
_LINES = {"div", "li", "tr", "ul", "ol", "dt", "dd", "section", "article", "header", "footer", "center", "address"}
_MARKS = {"code": "`", "s": "~~", "strike": "~~", "del": "~~"}  # those that change what the words mean
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)


def read(html: str) -> str:
    reader = _Reader()
    # Outlook's conditions, such as <![if !supportLists]>, are no HTML, and the parser refuses some of them.
    reader.feed(re.sub(r"<!\[[^<>]{0,200}>", "", html))
    reader.close()
    return "\n".join(line.rstrip() for line in "".join(reader.pieces).split("\n")).strip("\n")


@dataclass
class _Element:
    tag: str
    hidden: bool
    gap: int  # the line ends that part it from its neighbours
    href: str
    start: int  # the first of the pieces that it holds
    items: int = 0


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._open: list[_Element] = []
        self._counts: Counter[str] = Counter()  # of the open elements, by their tags
        self._line_ends = 0  # that are owed before the next words
        self._quote_depth = 0  # of the last words

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        if tag in _EMPTY:
            self._empty_element(tag, values)
            return
        if tag in ("p", "li", "td", "th") and self._open and self._open[-1].tag == tag:  # its end tag is optional
            self.handle_endtag(tag)
        if len(self._open) >= DEEPEST:
            return
        hidden = tag in _UNSEEN or "hidden" in values or bool(_HIDDEN.search(values.get("style", "")))
        hidden = hidden or self._is_hidden
        is_line = tag in _LINES or values.get("class", "").startswith("Mso")  # Outlook makes each line a paragraph
        gap = 2 if tag in _PARAGRAPHS and not is_line else int(is_line and tag != "span")
        self._line_ends = max(self._line_ends, gap)
        self._open.append(_Element(tag, hidden, gap, values.get("href", ""), len(self.pieces)))
        self._counts[tag] += 1
        self._write(self._opening(tag))

    def _empty_element(self, tag: str, values: dict[str, str]) -> None:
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
            indent = "  " * max(self._counts["ul"] + self._counts["ol"] - 1, 0)
            return f"{indent}{parent.items}. " if parent.tag == "ol" else f"{indent}- "
        if tag in ("td", "th"):
            parent.items += 1
            return " | " if parent.items > 1 else ""
        return "" if self._counts["pre"] else _MARKS.get(tag, "")

    def handle_endtag(self, tag: str) -> None:
        while self._counts[tag]:
            element = self._open[-1]
            if element.href.startswith(("http://", "https://")):
                words = "".join(self.pieces[element.start :]).strip()
                if words and not element.href.rstrip("/").endswith(words.rstrip("/")):
                    self._write(f" ({element.href})")
            self._write("" if self._counts["pre"] else _MARKS.get(element.tag, ""))
            self._counts[self._open.pop().tag] -= 1
            self._line_ends = max(self._line_ends, element.gap)
            if element.tag == tag:
                return

    def handle_data(self, data: str) -> None:
        if self._counts["pre"]:
            for number, line in enumerate(data.split("\n")):
                self._line_ends += bool(number)
                self._write(line)
            return
        words = re.sub(r"[ \t\r\n\f]+", " ", data)
        if self._line_ends or not self.pieces or self.pieces[-1].endswith(" "):
            words = words.lstrip(" ")
        self._write(words.replace("\xa0", " "))

    def _write(self, words: str) -> None:
        if not words or self._is_hidden:
            return
        depth = self._counts["blockquote"]
        if self._line_ends or not self.pieces:
            blank_lines = ("\n" + "> " * min(depth, self._quote_depth)) * min(self._line_ends - 1, 2)
            self.pieces.append(f"{blank_lines}\n{'> ' * depth}")
        self.pieces.append(words)
        self._line_ends, self._quote_depth = 0, depth

    @property
    def _is_hidden(self) -> bool:
        return bool(self._open) and self._open[-1].hidden
