"""Turns an answer's Markdown into words that can be read aloud."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from turnkeeper.core.formatting import TooCostly
from turnkeeper.plumbing.mending import with_whole_cells
from turnkeeper.plumbing.parsing import bounded

INPUT_CHARS = 4096  # the most that OpenAI's speech API takes
PARSED_CHARS = 50_000  # of a longer answer, the rest is not looked at
CODE = "The code is in the text."

_PARSER = bounded(MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]))
_ADDRESS = re.compile(
    r"""(?<![a-z])(?:[a-z]{2,10}://(?:[^\s/@]{1,200}@)?(?:www\.)?|www\.)
        (?P<host>[\w-]+(?:\.[\w-]+)*)?
        (?:[!-~]*[a-z0-9/=_#&%-])?    # the rest, without the punctuation that follows it""",
    re.IGNORECASE | re.VERBOSE,
)
_SYMBOLS = re.compile(r"[`*_|\\{}\[\]]+|[-=#~]{2,}")
_SYMBOLS_IN_CODE = re.compile(r"[^\w\s.,-]+|(?<!\w)[.-]+")
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。！？\n]")  # noqa: RUF001


def words(markdown: str) -> tuple[str, bool]:
    """Returns what to say, and whether that is the whole answer. A long one is cut at the end of a sentence."""
    source = markdown[:PARSED_CHARS]
    try:
        lines = list(_lines(_PARSER.parse(with_whole_cells(source))))
    except TooCostly:
        lines = [_SYMBOLS_IN_CODE.sub(" ", _prose(line)) for line in source.splitlines()]
    text = "\n".join(" ".join(line.split()) for line in lines if re.search(r"\w", line))
    if len(text) <= INPUT_CHARS:
        return text, source == markdown
    ends = [found.end() for found in _SENTENCE_END.finditer(text, INPUT_CHARS // 2, INPUT_CHARS)]
    return text[: ends[-1] if ends else INPUT_CHARS].rstrip(), False


def _lines(tokens: Sequence[Token]) -> Iterator[str]:
    """Yields a line for each paragraph, heading, item of a list and row of a table."""
    cells: list[str] | None = None  # of the row that is open
    number = ""  # of the item that has just begun
    for token in tokens:
        match token.type:
            case "fence" | "code_block":
                yield CODE
            case "list_item_open":
                number = f"{token.info}. " if token.info else ""
            case "tr_open":
                cells = []
            case "tr_close":
                yield _with_pause(", ".join(filter(None, cells or ())))
                cells = None
            case "inline" if cells is not None:
                cells.append(_inline(token))
            case "inline":
                yield _with_pause(number + _inline(token))
                number = ""


def _inline(token: Token) -> str:
    """Returns its words. A link is its label, and a picture its description."""
    pieces = []
    for child in token.children or ():
        if child.type == "code_inline":
            pieces.append(_SYMBOLS_IN_CODE.sub(" ", _prose(child.content)).strip())
        elif child.type in ("softbreak", "hardbreak"):
            pieces.append(" ")
        else:
            pieces.append(_prose(child.content))
    return "".join(pieces).strip()


def _prose(text: str) -> str:
    """Returns the text with only the host of each address, and without the symbols that a voice would spell out."""
    return _SYMBOLS.sub(" ", _ADDRESS.sub(lambda found: found["host"] or "", text))


def _with_pause(line: str) -> str:
    """Ends the line with a full stop, or a heading would run into what follows it."""
    return f"{line}." if line[-1:].isalnum() else line
