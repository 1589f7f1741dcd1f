"""Learns how fast a homeserver lets us post. Its operator chooses that, and it tells only by refusing a post."""

from collections.abc import Iterator
from contextlib import contextmanager

from turnkeeper.channels.matrix.api import TooFast, now
from turnkeeper.core.channel import Rate

FULL_SPEED = Rate(100, 1)
SLOW_FOR_S = 60  # after the last refusal
SLOWEST_S = 5.0  # between two posts, which is Synapse's default


class Pace:
    def __init__(self) -> None:
        self._slow_until: float | None = None
        self._interval_s = 0.0

    @property
    def is_slow(self) -> bool:
        return self._slow_until is not None and now() < self._slow_until

    @property
    def rate(self) -> Rate:
        return Rate(1, self._interval_s) if self.is_slow else FULL_SPEED

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Wraps a post. The longest wait that a refusal names is about the time in which the homeserver allows one."""
        try:
            yield
        except TooFast as error:
            known = self._interval_s if self.is_slow else 0
            self._interval_s = min(max(error.after or 1, known), SLOWEST_S)
            self._slow_until = now() + SLOW_FOR_S
            raise
