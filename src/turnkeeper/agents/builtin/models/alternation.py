"""Keeps a request's messages alternating between the person and the assistant, as some chat templates insist."""

from collections.abc import Sequence

from turnkeeper.agents.builtin.models.provider import Exchange, Shown
from turnkeeper.core.record import Response


def append(messages: list[str | Shown | Exchange], message: str | Shown) -> None:
    """Adds a message on the person's side. If the last one is on that side too, the two are joined."""
    if not messages or isinstance(last := messages[-1], Exchange):
        messages.append(message)
        return
    first, second = _as_shown(last), _as_shown(message)
    text = f"{first.text}\n\n{second.text}"
    pictures = first.pictures + second.pictures
    messages[-1] = Shown(text, pictures) if pictures else text


def _as_shown(message: str | Shown) -> Shown:
    return message if isinstance(message, Shown) else Shown(message, ())


def bridged(messages: Sequence[str | Shown | Exchange]) -> list[str | Shown | Exchange]:
    """Returns the messages with a word from the assistant wherever the person speaks right after a tool's result."""
    out: list[str | Shown | Exchange] = []
    for message in messages:
        if out and isinstance(out[-1], Exchange) and out[-1].results and not isinstance(message, Exchange):
            out.append(Exchange(Response("I have the tool results."), ()))
        out.append(message)
    return out
