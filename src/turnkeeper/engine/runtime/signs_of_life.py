"""Notes in the rows that slow work is still going on, so that after a crash it is known when the gateway went down."""

import asyncio
import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

SHORTEST_PAUSE_S = 1.0
LONGEST_PAUSE_S = 60.0
PAUSE_PER_S = 0.05  # of the work's age, so that a command which runs for days costs few writes
MOST_AT_ONCE = 200  # so that thousands of turns in flight cost no more writes than these


@dataclass(eq=False)
class _Work:
    conversation_id: int
    began: float
    noted: float


class SignsOfLife:
    """Knows the steps and commands that this node is running. An idle gateway has none, and writes nothing."""

    def __init__(self) -> None:
        self._running: set[_Work] = set()

    @contextmanager
    def during_work(self, conversation_id: int) -> Iterator[None]:
        now = asyncio.get_running_loop().time()
        work = _Work(conversation_id, now, now)
        self._running.add(work)
        try:
            yield
        finally:
            self._running.remove(work)

    def take_due(self) -> list[int]:
        """Returns the conversations for which a sign is most overdue, and counts it as given."""
        now = asyncio.get_running_loop().time()
        due = [work for work in self._running if now - work.noted >= _pause(now - work.began)]
        due = heapq.nsmallest(MOST_AT_ONCE, due, key=lambda work: (work.noted, work.conversation_id))
        for work in due:
            work.noted = now
        return sorted(work.conversation_id for work in due)


def _pause(age: float) -> float:
    return min(max(age * PAUSE_PER_S, SHORTEST_PAUSE_S), LONGEST_PAUSE_S)
