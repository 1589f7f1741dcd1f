"""Reads a web page: an article as its text, and an index with its links."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

from turnkeeper.agents.media.parsers.sections import Section, pack
from turnkeeper.core.errors import Unreadable

_INDEX_SHARE = 0.1
_INDEX_HEADLINES = 5
_BARE_CHARS = 200  # with less text than this, a page's menus are its content
_ROW_CHARS = 300

_HEADINGS = "(ancestor::* | descendant::*)[self::h1 or self::h2 or self::h3 or self::h4]"
_MENUS = (
    "ancestor::nav | ancestor::aside | ancestor::*[@role='navigation' or @role='banner' or @role='contentinfo']"
    " | ancestor::*[self::header or self::footer][not(ancestor::article | ancestor::main | ancestor::section)]"
)


def read(data: bytes, url: str) -> bytes:
    """Returns the text of a page, which must be in UTF-8."""
    from trafilatura import extract, load_html

    source = data.decode()
    text = extract(source, url=url, output_format="markdown", include_links=True) or ""
    page = load_html(source)
    links = [] if page is None else _missing_links(page, url, text)
    if links:
        text = "\n".join([f"{text}\n\n[Links on this page]".lstrip(), *links])
    if not text:
        raise Unreadable("it has no readable text; it may need JavaScript")
    return pack([Section(text)])


def _missing_links(page: Any, url: str, text: str) -> list[str]:
    """Returns a line for each link of an index. trafilatura takes a list of links for a menu, and leaves it out."""
    missing = [(link, address) for link, address in _links(page, url) if f"]({address})" not in text]
    content = [(link, address) for link, address in missing if not link.xpath(_MENUS)]
    if not content and len(text) < _BARE_CHARS:
        content = missing
    if not _is_index([link for link, _ in content], text):
        return []
    best: dict[str, Any] = {}
    for link, address in content:  # a thumbnail, a headline and "Read more" often lead to one place
        if address not in best or len(_label(link)) > len(_label(best[address])):
            best[address] = link
    return [f"- [{_label(link)}]({address}) {_beside(link)}".rstrip() for address, link in best.items()]


def _is_index(missing: list[Any], text: str) -> bool:
    """Returns whether the links that the text lacks are a large part of the page, or are its headlines."""
    headlines = [link for link in missing if _words(link) in map(_words, link.xpath(_HEADINGS))]
    return len(headlines) >= _INDEX_HEADLINES or sum(len(_label(link)) for link in missing) >= _INDEX_SHARE * len(text)


def _links(page: Any, url: str) -> Iterator[tuple[Any, str]]:
    base = _joined(url, page.xpath("string(//base/@href)")) or url
    for link in page.xpath("//a[@href][not(ancestor::template | ancestor-or-self::*[@hidden])]"):
        address = _joined(base, link.get("href"))
        if address.startswith(("http://", "https://")) and address.partition("#")[0] != url and _label(link):
            yield link, address


def _joined(base: str, reference: str) -> str:
    try:
        return urljoin(base, reference.strip())
    except ValueError:
        return ""


def _label(link: Any) -> str:
    return _words(link) or link.xpath("normalize-space((@aria-label | @title | .//img/@alt)[1])")


def _beside(link: Any) -> str:
    """Returns the rest of a link's item or row, where a date or a price stands."""
    rows = link.xpath("ancestor::*[self::li or self::tr or self::article][1]")
    if rows and len(row := _words(rows[0])) <= _ROW_CHARS:
        return row.replace(_words(link), "", 1).strip()
    return " ".join((link.tail or "").split())[:_ROW_CHARS]


def _words(element: Any) -> str:
    return " ".join(" ".join(element.xpath(".//text()[not(parent::script | parent::style)]")).split())
