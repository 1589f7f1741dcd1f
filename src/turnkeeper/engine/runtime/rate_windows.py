"""Holds calls to a rate as the other side counts it, however long each of them is on its way.

Nobody here knows when a call arrives, only that it does so between its leaving and its end. So a rate of 30 in a
second is 30 places. A call takes one before it leaves, and that place is free again a second after the call has ended.
Two calls that use the same place therefore arrive more than a second apart, whatever delays or stalls they meet.
"""

import asyncio
import math
from bisect import insort
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from turnkeeper.core.channel import Rate

DRIFT = 1.001  # the other side's clock may run a little slower than ours


class Window:
    """The places under one rate, and the two lines that wait for them. A rate of 0 seconds is no limit."""

    def __init__(self, rate: Callable[[], Rate]) -> None:
        self.rate = rate  # it can change while calls wait
        self.paused_until = 0.0
        self.users = 0  # the tickets that have a place here, or will want one
        self._taken = 0  # by calls that are on their way, or about to leave
        self._ended: deque[float] = deque()  # when the latest calls did, the oldest first
        self._ordinary: OrderedDict[Ticket, None] = OrderedDict()
        self._urgent: OrderedDict[Ticket, None] = OrderedDict()
        self._served_urgent = False  # last time
        self._timer: asyncio.TimerHandle | None = None

    def has_room(self, reserve: int = 0) -> bool:
        """Returns whether nobody waits, and a place is free with that many left over."""
        return not (self._ordinary or self._urgent) and self._opens(reserve) <= now()

    @property
    def is_idle(self) -> bool:
        return not self.users and self._opens(reserve=self.rate().count) <= now()

    def count_call(self, ended_at: float) -> None:
        """Keeps a place from use until the rate's time has passed since then."""
        insort(self._ended, ended_at)
        expired = now() - self.rate().seconds * DRIFT
        while self._ended and self._ended[0] <= expired:
            self._ended.popleft()

    def join(self, ticket: "Ticket") -> None:
        """Puts the ticket in line, or moves it to the urgent line."""
        self._ordinary.pop(ticket, None)
        (self._urgent if ticket.is_urgent else self._ordinary)[ticket] = None
        self._serve()

    def take_free_place(self) -> None:
        """Gives a new user the place that `has_room` has just found."""
        self.users += 1
        self._taken += 1

    def leave_line(self, ticket: "Ticket") -> None:
        self._ordinary.pop(ticket, None)
        self._urgent.pop(ticket, None)

    def give_back(self, *, used: bool) -> None:
        self._taken -= 1
        if used:
            self.count_call(now())
        self._serve()

    def _opens(self, reserve: int = 0) -> float:
        """Returns when a place is free, with that many left over. It is infinite if a call has to end first."""
        rate = self.rate()
        if not rate.seconds:
            return self.paused_until
        room = max(rate.count - reserve, 1) - self._taken
        if room <= 0:
            return math.inf
        return max(self.paused_until, self._ended[-room] + rate.seconds * DRIFT if len(self._ended) >= room else 0)

    def _serve(self) -> None:
        """Gives out the free places. The two lines take turns, so that neither can shut the other out."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while self._ordinary or self._urgent:
            if (wait := self._opens() - now()) > 0:
                if wait < math.inf:
                    self._timer = asyncio.get_running_loop().call_later(max(wait, 0.001), self._serve)
                return
            self._served_urgent = bool(self._urgent) and not (self._served_urgent and self._ordinary)
            ticket, _ = (self._urgent if self._served_urgent else self._ordinary).popitem(last=False)
            self._taken += 1
            ticket.take_place()


class Ticket:
    """One call's claim to a place in each of some windows. It waits for them one after the other, and must be closed.

    `on_ready` is called when it has them all, if it had to wait. The first `own` windows are only for its kind of
    call, such as uploads.
    """

    def __init__(self, windows: Sequence[Window], on_ready: Callable[[], object] = lambda: None, own: int = 0) -> None:
        self.is_urgent = False
        self._windows, self._on_ready, self._own = windows, on_ready, own
        self._held = 0  # it has a place in so many of the first windows
        self._had_to_wait = False
        for window in windows:
            window.users += 1
        self._join_next()
        self._had_to_wait = not self.is_ready

    @property
    def is_ready(self) -> bool:
        return self._held == len(self._windows)

    def hurry(self) -> None:
        """Moves it to the urgent line."""
        if not self.is_urgent:
            self.is_urgent = True
            self._join_next()

    def take_too(self, window: Window) -> bool:
        """Adds a window of its own to a ready ticket, if a place is free there. Returns whether it has one there."""
        if window not in self._windows and window.has_room():
            window.take_free_place()
            self._windows = [window, *self._windows]
            self._held, self._own = self._held + 1, self._own + 1
        return window in self._windows

    def step_aside(self, *, used: bool = False) -> None:
        """Gives up its places until `come_back`. If no call has used them, it keeps its own and frees the others."""
        self._give_back(used=used, keep=0 if used else self._own)

    def come_back(self) -> None:
        """Asks for its places again. It has waited its turn once, so it joins the urgent line."""
        self.is_urgent, self._had_to_wait = True, False
        self._join_next()
        self._had_to_wait = not self.is_ready

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Wraps the call, which counts however it ends."""
        assert self.is_ready
        try:
            yield
        finally:
            self.close(used=self.is_ready)  # it is not if it was waiting to make a second call

    def close(self, *, used: bool = False) -> None:
        """Gives up its places. Those that no call has used are free at once. Closing it again does nothing."""
        self._give_back(used=used)
        for window in self._windows:
            window.users -= 1
        self._windows = ()

    def take_place(self) -> None:
        """Is called by the window whose line it was in."""
        self._held += 1
        self._join_next()

    def _join_next(self) -> None:
        if not self.is_ready:
            self._windows[self._held].join(self)
        elif self._had_to_wait:
            self._had_to_wait = False
            self._on_ready()

    def _give_back(self, *, used: bool, keep: int = 0) -> None:
        if not self.is_ready:
            self._windows[self._held].leave_line(self)
        held, self._held = self._windows[keep : self._held], keep
        for window in held:
            window.give_back(used=used)


def now() -> float:
    return asyncio.get_running_loop().time()
