"""Counts the calls to one of WhatsApp's methods, each of which has a limit of its own."""

import asyncio
from collections import deque

from turnkeeper.core.channel import Rate, TryLater

# The limit is for any 60 s. The rest is for a call that has to connect first, and so arrives later than it left.
TWELVE_A_MINUTE = Rate(12, 61)


class Allowance:
    def __init__(self, rate: Rate = TWELVE_A_MINUTE) -> None:
        self._rate = rate
        self._calls: deque[float] = deque(maxlen=rate.count)

    def spend(self) -> None:
        """Counts a call that is about to be made, or raises `TryLater` if WhatsApp would refuse it."""
        now = asyncio.get_running_loop().time()
        if len(self._calls) == self._rate.count and (wait := self._calls[0] + self._rate.seconds - now) > 0:
            raise TryLater("WhatsApp's rate limit", wait + 0.01)  # a timer may fire a moment early
        self._calls.append(now)
