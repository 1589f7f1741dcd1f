"""Counts the calls to one of WhatsApp's methods, each of which has a limit of its own."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from turnkeeper.core.channel import Rate, TryLater

TWELVE_A_MINUTE = Rate(12, 60)
SPARE_S = 0.1  # a timer may fire a moment early, and WhatsApp's clock may run slower than ours


class Allowance:
    """A call counts from its leaving until a minute after its end, since it may arrive at any time in between."""

    def __init__(self, rate: Rate = TWELVE_A_MINUTE) -> None:
        self._rate = rate
        self._on_their_way = 0
        self._free_at: deque[float] = deque()  # for each call that has ended, and still counts

    @contextmanager
    def spending(self) -> Iterator[None]:
        """Wraps a call, or raises `TryLater` if WhatsApp might refuse it."""
        now = asyncio.get_running_loop().time
        while self._free_at and self._free_at[0] <= now():
            self._free_at.popleft()
        if self._on_their_way + len(self._free_at) >= self._rate.count:
            wait = self._free_at[0] - now() if self._free_at else self._rate.seconds
            raise TryLater("WhatsApp's rate limit", wait + SPARE_S)
        self._on_their_way += 1
        try:
            yield
        finally:
            self._on_their_way -= 1
            self._free_at.append(now() + self._rate.seconds + SPARE_S)
