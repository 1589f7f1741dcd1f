"""Shares the process's threads, child processes and memory for files between people."""

import asyncio
import threading
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")

THREADS = 16
FILE_MEMORY_BYTES = 64 * 2**20  # three files of the largest size, and room for small ones beside them

# The person whose turn the current task works on. None is the gateway's own work.
WORKING_FOR: ContextVar[int | None] = ContextVar("working_for", default=None)


@dataclass(eq=False)
class Claim:
    owner: Hashable
    amount: int
    start: Callable[[], None] | None  # is called once, when the claim is granted
    granted: bool = False


class Pool:
    """Lends out something scarce, so that nobody waits behind another person's backlog.

    Someone who holds nothing may take whatever is free. Someone who holds a part gets more only while half of the
    pool stays free. Of those who wait, the one who would then hold least goes first, and equals take turns.
    A small part of the pool is kept for small claims, so that a photo does not wait for large files.
    """

    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._small = size // 16
        self._held: Counter[Hashable] = Counter()
        self._waiting: dict[Hashable, deque[Claim]] = {}  # in the order of their turns
        self._lock = threading.RLock()

    @asynccontextmanager
    async def hold(self, amount: int = 1, owner: Hashable = None) -> AsyncIterator[None]:
        """Waits for that much of the pool. The owner is the person in `WORKING_FOR`, unless one is given."""
        granted: Future[None] = Future()
        claim = self.claim(partial(_set_unless_cancelled, granted), amount, owner)
        try:
            if not granted.done():
                await asyncio.wrap_future(granted)
            yield
        finally:
            self.release(claim)

    def claim(self, start: Callable[[], None], amount: int = 1, owner: Hashable = None) -> Claim:
        """Joins the queue. The claim must be released, whether it was granted or not."""
        claim = Claim(WORKING_FOR.get() if owner is None else owner, min(amount, self._size - self._small), start)
        with self._lock:
            self._waiting.setdefault(claim.owner, deque()).append(claim)
        self._grant()
        return claim

    def release(self, claim: Claim) -> None:
        with self._lock:
            if claim.granted:
                self._free += claim.amount
                self._held -= {claim.owner: claim.amount}
                if claim.owner in self._waiting:  # they have had their turn
                    self._waiting[claim.owner] = self._waiting.pop(claim.owner)
            else:
                self._leave_queue(claim)
                claim.start = None
        self._grant()

    def _grant(self) -> None:
        while claim := self._take_next():
            start = claim.start
            claim.start = None  # it may refer to a large file, which the claim must not keep
            if start:
                start()

    def _take_next(self) -> Claim | None:
        with self._lock:
            fitting = (queue[0] for queue in self._waiting.values() if self._fits(queue[0]))
            claim = min(fitting, key=lambda claim: self._held[claim.owner] + claim.amount, default=None)
            if claim:
                self._leave_queue(claim)
                self._free -= claim.amount
                self._held[claim.owner] += claim.amount
                claim.granted = True
            return claim

    def _fits(self, claim: Claim) -> bool:
        left = self._free - claim.amount
        if self._held[claim.owner]:
            return left >= self._size / 2
        return left >= (self._small if claim.amount > self._small else 0)

    def _leave_queue(self, claim: Claim) -> None:
        self._waiting[claim.owner].remove(claim)
        if not self._waiting[claim.owner]:
            del self._waiting[claim.owner]


def _set_unless_cancelled(granted: Future[None]) -> None:
    if granted.set_running_or_notify_cancel():
        granted.set_result(None)


class FairThreads(ThreadPoolExecutor):
    """An executor whose threads are a `Pool`. As a loop's default executor, it covers every `asyncio.to_thread`."""

    def __init__(self, size: int = THREADS) -> None:
        super().__init__(size, "work")
        self._pool = Pool(size)

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        outcome: Future[T] = Future()

        def start() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    ThreadPoolExecutor.submit(self, fn, *args, **kwargs).add_done_callback(partial(_pass_on, outcome))
                except RuntimeError as error:  # the executor was shut down, or no thread could be started
                    outcome.set_exception(error)

        claim = self._pool.claim(start)
        outcome.add_done_callback(lambda _: self._pool.release(claim))
        return outcome


def _pass_on(outcome: Future[T], job: Future[T]) -> None:
    if error := job.exception():
        outcome.set_exception(error)
    else:
        outcome.set_result(job.result())


# Whoever has a whole file in memory holds its size of this pool meanwhile.
FILE_MEMORY = Pool(FILE_MEMORY_BYTES)
