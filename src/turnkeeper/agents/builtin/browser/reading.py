"""Turns what the server says of a page into what the model is told."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus, urljoin

HIDDEN = "[password]"

_SHORT = 4  # a shorter password is masked only as a field's value, or it would be found all over the page
_KEPT = 500  # a page can make up any number
_LINK = re.compile(r"^( *- /url: )(.+)$", re.MULTILINE)
_SECTION = re.compile(r"^### (Error|Result|Page|Open tabs|Modal state|Events)\n", re.MULTILINE)


class Passwords:
    """The values that password fields have had. They stay masked when a page shows one, or puts it in an address."""

    def __init__(self) -> None:
        self._values: dict[str, None] = {}

    def add(self, values: Iterable[str]) -> None:
        for value in filter(str.strip, values):
            self._values.pop(value, None)
            self._values[value] = None
        self._values = dict.fromkeys(list(self._values)[-_KEPT:])

    def mask(self, text: str) -> str:
        for value in sorted(self._values, key=len, reverse=True):
            for form in sorted(_forms(value), key=len, reverse=True):
                if len(value) >= _SHORT:
                    text = text.replace(form, HIDDEN)
                else:
                    text = re.sub(rf'(?m)(?<=: )"?{re.escape(form)}"?$', HIDDEN, text)
        return text


def _forms(value: str) -> set[str]:
    """Returns the ways in which a snapshot, a script's result or an address may spell a value."""
    tidied = " ".join(re.sub("[\u200b\u00ad]", "", value).split()) or value
    quoted = (json.dumps(one, ensure_ascii=False)[1:-1] for one in (value, tidied))
    in_a_form = quote_plus(value, safe="*").replace("~", "%7E")
    return {value, tidied, *quoted, tidied.replace("'", "''"), quote(value, safe="!*'()"), in_a_form}


def section(answer: str, title: str) -> str:
    """Returns one section of the server's answer, or nothing."""
    _, *parts = _SECTION.split(answer)
    return next((text.strip() for name, text in zip(parts[::2], parts[1::2], strict=True) if name == title), "")


def described(view: Mapping[str, Any]) -> str:
    """Returns a page as text. Its links are made whole, so that they count as addresses that the page offered."""

    def whole(link: re.Match[str]) -> str:
        with suppress(ValueError):
            target = json.loads(link[2]) if link[2].startswith('"') else link[2]
            return link[1] + urljoin(view["base"], target)
        return link[0]

    lines = [f"Address: {view['url']}", f"Title: {view['title']}"]
    if len(view["tabs"]) > 1:
        lines += (f"Tab {number}: {url}" for number, url in enumerate(view["tabs"], 1))
    return "\n".join([*lines, "", _LINK.sub(whole, view["snapshot"])]).strip()


def label(page: str, ref: str) -> str:
    """Returns an element's role and name, such as `button "Send"`, from the page as the model was told it."""
    line = next((line for line in page.splitlines() if f"[ref={ref}]" in line), None)
    if line is None:
        raise ValueError(f"the page had no {ref} when it was last read")
    return re.sub(r"( \[[^]]*\])+$", "", line.partition(f" [ref={ref}]")[0].lstrip(" -'"))
