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
    "repeated push": 0.3,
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
    "moving quota": 0.03,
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
BUGS = {
    "bug in admission": 0.08,
    "bug in a command": 0.2,
    "bug in taking a message": 0.1,
    "bug in a checkpoint": 0.08,
    "bug in rendering": 0.12,
    "bug in a send": 0.08,
    "bug in an edit": 0.2,
}
RATES = NODE | PLATFORM | MODEL | AGENT | BUGS


class Luck(Random):
    def __init__(self, seed, history, always=()):
        super().__init__(seed)
        self.reached, self._history = Counter(), history
        self.always = set(always)
        shares = [(kinds, self.choice((0, 0.2, 0.2, 0.5))) for kinds in (NODE, PLATFORM, MODEL, AGENT, BUGS)]
        chosen = (kind for kinds, share in shares for kind in kinds if self.random() < share or kind in always)
        self.rates = {kind: RATES[kind] * (2.5 if kind in always else self.choice((1, 1, 2.5))) for kind in chosen}
        self.cue = asyncio.Event()  # something is just about to happen, or just has
        self.response_ends = asyncio.Event()

    def has(self, feature, share):
        """Returns whether this seed has a feature that such a share of seeds have."""
        return self.random() < share or feature in self.always

    def rolls(self, kind):
        """Returns whether that fault takes this chance."""
        happens = kind in self.rates and self.random() < self.rates[kind]
        self.reached.update([kind] * happens)
        return happens

    def strikes(self, kind, chat="", text=""):
        """Returns the fault, entered in the history, if it takes this chance."""
        if not self.rolls(kind):
            return None
        self._history.faults.append(fault := Fault(kind, now(), now(), chat, text))
        return fault

    async def pause(self):
        """Between two messages. Half are aimed at a commit or at the end of a response, where the races are."""
        if "follow-ups as a response ends" in self.always:
            self.response_ends.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.response_ends.wait(), 6)
            return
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
