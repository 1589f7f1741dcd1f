"""Finds the pictures in its folder that an agent's words link to."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from turnkeeper.core.formatting import TooCostly
from turnkeeper.plumbing.parsing import bounded

AT_ONCE = 10

_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")
_INLINE_LINK = re.compile(r"!?\[([^\[\]\n]{0,500})\]\(<?([^()<>\n]{1,1000})>?\)")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Takes `file:` links too. Nothing that this parser reads is rendered."""
        return True


_PARSER = bounded(_Parser())


def may_link(text: str) -> bool:
    return "](" in text or "]:" in text


def linked(texts: Iterable[str], folder: Path) -> list[Path]:
    """Returns the real paths of those pictures, each once. A link in a code block is none. It reads the disk."""
    found = (_picture(target, folder) for text in texts for target in _targets(text))
    return list(dict.fromkeys(filter(None, found)))


def without_links(text: str, folder: Path, sent: Collection[Path]) -> str:
    """Returns the text with only the label of each link to those pictures, since no chat could open such a link."""

    def label(link: re.Match[str]) -> str:
        file = _picture(link[2], folder)
        return link[1] or file.name if file and file in sent else link[0]

    return _INLINE_LINK.sub(label, text)


def real_path(path: str, folder: Path) -> Path:
    return Path(os.path.realpath(folder / os.path.expanduser(path)))  # noqa: PTH111 (Path's raises)


def _targets(text: str) -> Iterator[str]:
    with suppress(TooCostly):
        for block in _PARSER.parse(text):
            for token in block.children or ():
                if target := token.attrs.get("src") or token.attrs.get("href"):
                    yield str(target)


def _picture(target: str, folder: Path) -> Path | None:
    with suppress(ValueError, OSError):
        address = urlsplit(target)
        path = unquote(address.path)
        if address.scheme in ("", "file") and not address.netloc and path.lower().endswith(_ENDINGS):
            file = real_path(path, folder)
            if file.is_relative_to(folder) and file.is_file():
                return file
    return None
