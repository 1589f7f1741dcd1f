"""Gives as text what a Word file stores in other ways: symbols, the state of a form's fields, and equations."""

from xml.etree.ElementTree import Element

from turnkeeper.agents.media.parsers.package import is_on, value

# These fonts have pictures in the places of letters.
_SYMBOLS = {
    "wingdings": {0x6F: "☐", 0x71: "☐", 0x72: "☐", 0xA8: "☐", 0x78: "☒", 0xFD: "☒", 0xFE: "☑", 0xFB: "✗", 0xFC: "✓"},
    "wingdings 2": {0xA3: "☐", 0x2A: "☐", 0x52: "☑", 0x53: "☒", 0x54: "☒", 0x4F: "✗", 0x50: "✓"},
    "symbol": {
        **dict(zip(b"abcdefghiklmnopqrstuwxyz", "αβχδεφγηικλμνοπθρστυωξψζ", strict=True)),
        **dict(zip(b"DFGLPQSW", "ΔΦΓΛΠΘΣΩ", strict=True)),
        **dict(zip(b"-\xa3\xa5\xae\xb0\xb1\xb3\xb4\xb7\xb8\xb9\xbb", "-≤∞→°±≥×•÷≠≈", strict=True)),  # noqa: RUF001
    },
}
_EQUATION_PARTS = {"num": "({})/", "den": "({})", "sup": "^({})", "sub": "_({})", "rad": "√({})", "deg": "[{}]"}


def box(checked: bool) -> str:
    return "☒" if checked else "☐"


def symbol(element: Element) -> str:
    code = int(element.get("char", "0"), 16)
    if known := _SYMBOLS.get(element.get("font", "").lower(), {}).get(code & 0xFF):
        return known
    return chr(code) if 0xFF < code < 0xD800 else "[symbol]"


def form_field(mark: Element) -> str:
    """Returns the state of an old-style check box or drop-down list, from the mark that begins its field."""
    if (check := mark.find("ffData/checkBox")) is not None:
        return box(is_on(check, "default" if check.find("checked") is None else "checked"))
    entries = [entry.get("val", "") for entry in mark.iterfind("ffData/ddList/listEntry")]
    chosen = int(value(mark, "ffData/ddList/result") or value(mark, "ffData/ddList/default", "0"))
    return entries[chosen] if chosen < len(entries) else ""


def equation(element: Element) -> str:
    """Returns an equation on one line. Without its structure, a half would read as 12."""
    if element.tag == "t":
        return element.text or ""
    if element.tag == "del":
        return ""
    parts = list(filter(None, map(equation, element)))
    if element.tag == "d":
        return value(element, "dPr/begChr", "(") + ", ".join(parts) + value(element, "dPr/endChr", ")")
    if element.tag == "nary":
        return value(element, "naryPr/chr", "∫") + "".join(parts)
    if element.tag in ("m", "mr", "eqArr"):
        return f"[{', '.join(parts)}]"
    return _EQUATION_PARTS.get(element.tag, "{}").format("".join(parts)) if parts else ""
