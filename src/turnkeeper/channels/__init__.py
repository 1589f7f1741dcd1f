"""The channels, which implement `core.channel.Channel`. None imports another, so what they share is here."""

from collections.abc import Sequence

from turnkeeper.core.channel import Chunk
from turnkeeper.core.states import State

REPEAT_NOTICE = "(This may be a repeat.)"
REPEAT_LABEL = f"\n\n{REPEAT_NOTICE}"
PREVIEW_LABEL = " …"

MARKDOWN = ({"type": "markdown"},)  # the markup of a chunk whose text is still Markdown
REACTIONS: dict[State | None, str] = {State.WAITING: "👀", State.JOINED: "👍", State.PARKED: "😴", State.REFUSED: "🙈"}


def labelled(text: str, *, partial: bool = False, repeat: bool = False) -> str:
    """Returns the text, with a label if it is a preview and another if it may be a repeat."""
    if partial:
        text += PREVIEW_LABEL
    if repeat:
        text += REPEAT_LABEL
    return text


def as_one_chunk(text: str, *, markdown: bool) -> list[Chunk]:
    """Renders a reply for a channel that takes any length, and formats Markdown itself."""
    if not text.strip():
        return []
    return [Chunk(text, MARKDOWN if markdown else ())]


def count_units(text: str) -> int:
    """Returns the text's length in UTF-16 units."""
    return len(text.encode("utf-16-le")) // 2


def first_units(text: str, units: int) -> str:
    """Returns as much of the text as fits in so many UTF-16 units."""
    return text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore")


def up_to_a_gap(piece: str, gaps: Sequence[str] = ("\n\n", "\n", " ")) -> str:
    """Cuts a piece of a longer text back to its last paragraph, line or word, if that loses less than half of it."""
    for gap in gaps:
        if (at := piece.rfind(gap)) > len(piece) // 2:
            return piece[: at + len(gap)]
    return piece


def backoff_s(failures: int, cap_s: float) -> float:
    """Returns the wait before connecting again: half a second, doubled for each failure so far."""
    return min(2.0 ** min(failures, 10) / 2, cap_s)
