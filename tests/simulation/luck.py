"""A seed's faults. Each seed has a few kinds only, so that they meet in more ways than all at once would."""

import asyncio
from collections import Counter
from contextlib import suppress
from random import Random

from tests.simulation.clock import now
from tests.simulation.history import Fault

# How likely each is, at every chance that it has.
NODE = {
    "crash before a commit": 0.012,
    "crash after a commit": 0.012,
    "crash before a send": 0.06,
    "crash after a send": 0.06,
    "crash at any moment": 0.012,
    "SIGTERM": 0.012,
    "failed commit": 0.02,
    "commit run again": 0.03,
    "database lost": 0.008,
    "short stall": 0.012,
    "stall past the timeout": 0.012,
}
PLATFORM = {
    "repeated update": 0.3,
    "reordered updates": 0.7,
    "lost acknowledgement": 0.2,
    "lost response": 0.15,
    "lost send": 0.1,
    "send deferred": 0.2,
    "send rejected": 0.06,
    "failed lookup": 0.3,
}
MODEL = {
    "server error": 0.2,
    "rate limit": 0.2,
    "cut stream": 0.15,
    "outage": 0.08,
    "long outage": 0.03,
    "overflow": 0.15,
    "quota": 0.08,
    "bad key": 0.08,
    "content filter": 0.1,
    "bad request": 0.1,
    "empty answer": 0.2,
}
AGENT = {
    "cold agent": 0.7,
    "agent dies": 0.15,
    "agent forgets": 0.4,
    "agent ignores a cancel": 0.4,
    "agent rate limited": 0.15,
    "steer unanswered": 0.25,
    "steer opens a turn": 0.9,
}
RATES = NODE | PLATFORM | MODEL | AGENT


class Luck(Random):
    def __init__(self, seed, history, always=()):
        super().__init__(seed)
        self.reached, self._history = Counter(), history
        shares = [(kinds, self.choice((0, 0.2, 0.2, 0.5))) for kinds in (NODE, PLATFORM, MODEL, AGENT)]
        chosen = (kind for kinds, share in shares for kind in kinds if self.random() < share or kind in always)
        self.rates = {kind: RATES[kind] * self.choice((1, 1, 2.5)) for kind in chosen}
        self.cue = asyncio.Event()  # something is just about to happen, or just has

    def strikes(self, kind, chat="", text=""):
        if kind not in self.rates or self.random() >= self.rates[kind]:
            return None
        self.reached[kind] += 1
        self._history.faults.append(fault := Fault(kind, now(), now(), chat, text))
        return fault

    async def pause(self):
        """Between two messages. Half are aimed at a commit or at the end of a response, where the races are."""
        if self.random() < 0.5:
            await asyncio.sleep(self.choice((0, 0.05, 0.3, 0.5, 0.7, 1, 1.5, 3, 6, 15)))
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(6):
                for _ in range(self.randint(1, 8)):
                    self.cue.clear()
                    await self.cue.wait()

    def calm(self):
        self.rates = {}
