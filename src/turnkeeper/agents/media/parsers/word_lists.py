"""Works out the numbers of a Word file's lists and headings, which the file does not store."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from turnkeeper.agents.media.parsers.package import is_on, value

_ROMAN = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40, "X": 10}
_ROMAN |= {"IX": 9, "V": 5, "IV": 4, "I": 1}


class Styles:
    def __init__(self, styles: Element) -> None:
        self._styles = {style.get("styleId", ""): style for style in styles.iterfind("style")}

    def lineage(self, style_id: str) -> Iterator[Element]:
        """Yields a style, and then those that it is based on."""
        seen = set()
        while style_id in self._styles and style_id not in seen:
            seen.add(style_id)
            yield self._styles[style_id]
            style_id = value(self._styles[style_id], "basedOn")

    def inherited(self, element: Element, style_id: str, path: str) -> str:
        """Returns a property from the element itself, or else from the nearest style that has it."""
        return next(filter(None, (value(holder, path) for holder in (element, *self.lineage(style_id)))), "")

    def heading_level(self, paragraph: Element) -> int | None:
        names = (value(style, "name").lower() for style in self.lineage(value(paragraph, "pPr/pStyle")))
        return next((int(name[-1]) for name in names if re.fullmatch(r"heading \d", name)), None)


class Lists:
    def __init__(self, numbering: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {one.get("numId", ""): one for one in numbering.iterfind("num")}
        self._schemes = {one.get("abstractNumId", ""): one for one in numbering.iterfind("abstractNum")}
        self._counts: dict[Element, dict[int, int]] = {}  # lists that share a scheme count on from each other
        self._begun: set[tuple[Element, int]] = set()

    def label(self, paragraph: Element) -> str:
        """Counts the paragraph, and returns what stands before it, such as "2.1 " or "- "."""
        style_id = value(paragraph, "pPr/pStyle")
        own = self._lists.get(self._styles.inherited(paragraph, style_id, "pPr/numPr/numId"))
        if own is None or (scheme := self._scheme(own)) is None:
            return ""
        levels = {int(one.get("ilvl", "0")): one for one in (*scheme.iterfind("lvl"), *own.iterfind("lvlOverride/lvl"))}
        by_style = next((depth for depth, one in levels.items() if style_id and value(one, "pStyle") == style_id), 0)
        depth = int(self._styles.inherited(paragraph, style_id, "pPr/numPr/ilvl") or by_style)
        if depth not in levels:
            return ""
        counts = self._count(own, scheme, levels, depth)
        if value(levels[depth], "numFmt") == "bullet":
            return "  " * depth + "- "

        def fill(match: re.Match[str]) -> str:
            level = int(match[1]) - 1
            form = "decimal" if is_on(levels[depth], "isLgl") else value(levels.get(level), "numFmt")
            return _spelt(counts.get(level, 1), form)

        label = re.sub(r"%(\d)", fill, value(levels[depth], "lvlText"))
        return "  " * depth + f"{label} " if label else ""

    def _scheme(self, own: Element) -> Element | None:
        scheme = self._schemes.get(value(own, "abstractNumId"))
        if link := value(scheme, "numStyleLink"):  # a list style holds the levels
            return next((one for one in self._schemes.values() if value(one, "styleLink") == link), scheme)
        return scheme

    def _count(self, own: Element, scheme: Element, levels: dict[int, Element], depth: int) -> dict[int, int]:
        counts = self._counts.setdefault(scheme, {})
        restart = value(own, f"lvlOverride[@ilvl='{depth}']/startOverride")
        if restart and (own, depth) not in self._begun:
            counts[depth] = int(restart)
        elif depth in counts:
            counts[depth] += 1
        self._begun.add((own, depth))
        for level, definition in levels.items():
            if level <= depth:
                counts.setdefault(level, int(value(definition, "start", "0")))
            elif depth < int(value(definition, "lvlRestart") or level):
                counts.pop(level, None)
        return counts


def _spelt(count: int, form: str) -> str:
    """Returns a count in a list's form. Forms in other scripts are given in digits."""
    if form == "none":
        return ""
    if form == "decimalZero":
        return f"{count:02}"
    if form.endswith("Letter") and form.startswith(("lower", "upper")) and count > 0:
        rounds, letter = divmod(count - 1, 26)
        spelt = chr(ord("A") + letter) * (rounds + 1)
    elif form.endswith("Roman"):
        spelt = ""
        for letters, worth in _ROMAN.items():
            times, count = divmod(count, worth)
            spelt += letters * times
    else:
        return str(count)
    return spelt.lower() if form.startswith("lower") else spelt
