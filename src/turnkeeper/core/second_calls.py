"""Lets a channel make a second call within one send, such as a plain text after its formatting was refused.

A send has one place under the rate limits, and the platform may count a call that it refuses. So each further call
needs a place of its own.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_TAKE_PLACE: ContextVar[Callable[[], Awaitable[None]] | None] = ContextVar("take_place", default=None)


async def room_for_another_call() -> None:
    """Returns when the rate limits allow another call. Nothing may be posted yet, since it can raise `TryLater`."""
    if take_place := _TAKE_PLACE.get():
        await take_place()


@contextmanager
def paced_by(take_place: Callable[[], Awaitable[None]]) -> Iterator[None]:
    """Wraps the engine's call to a channel, and says how that gets each further place."""
    token = _TAKE_PLACE.set(take_place)
    try:
        yield
    finally:
        _TAKE_PLACE.reset(token)
