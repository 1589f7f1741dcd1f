"""Keeps the ACP agents that are running: one for a conversation at most, bounded in number and in idle time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from turnkeeper.agents.acp.process import Launch
from turnkeeper.agents.acp.session import Session

LOOK_EVERY_S = 0.25  # while waiting for a free seat
UNPROMPTED_S = 30  # an agent that has just started is about to be used


@dataclass
class Seat:
    """One conversation's place in a pool."""

    pool: "Pool"
    session: Session | None = None
    launch: Launch | None = None  # with which its agent was started
    in_use: bool = False
    expiry: asyncio.TimerHandle | None = None

    def vacate(self) -> None:
        """Ends the seat's agent. The conversation keeps the seat."""
        if self.session:
            self.pool.end(self.session)
        self.session = None


class Pool:
    def __init__(self, size: int) -> None:
        self.size = size
        self.seats: dict[int, Seat] = {}
        self._closing: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def seat(self, conversation: int, when_full: Callable[[], Awaitable[None]]) -> AsyncIterator[Seat]:
        """Yields the conversation's seat for one step. If it must wait for one, `when_full` is called once."""
        told = False
        while conversation not in self.seats and not self._make_room():
            if not told:
                await when_full()
                told = True
            await asyncio.sleep(LOOK_EVERY_S)
        seat = self.seats.setdefault(conversation, Seat(self))
        seat.in_use = True
        if seat.expiry:
            seat.expiry.cancel()
        try:
            yield seat
        finally:
            seat.in_use = False
            if seat.session:
                seat.session.heard_at = asyncio.get_running_loop().time()
            self._expire(conversation)

    def end(self, session: Session) -> None:
        """Ends an agent now, and closes its connection in the background."""
        session.process.end()
        self._closing.add(closing := asyncio.create_task(session.close()))
        closing.add_done_callback(self._closing.discard)

    def release(self, conversation: int) -> None:
        """Ends the conversation's agent, and frees its seat."""
        if conversation in self.seats:
            self._remove(conversation)

    async def close(self) -> None:
        for conversation in list(self.seats):
            self._remove(conversation)
        if self._closing:
            await asyncio.wait(self._closing, timeout=2)

    def _make_room(self) -> bool:
        """Returns whether a seat is free. If none is, it first ends the spare agent that has been silent longest."""
        if len(self.seats) >= self.size:
            spare = [
                (seat.session.heard_at, conversation)
                for conversation, seat in self.seats.items()
                if seat.session and self._is_spare(seat)
            ]
            if spare:
                _, conversation = min(spare)
                self._remove(conversation)
        return len(self.seats) < self.size

    def _is_spare(self, seat: Seat) -> bool:
        session = seat.session
        if seat.in_use or session is None:
            return False
        fresh = not session.prompted and asyncio.get_running_loop().time() < session.heard_at + UNPROMPTED_S
        return session.process.ended or session.overdue or not (fresh or session.working)

    def _expire(self, conversation: int) -> None:
        """Frees the seat if its agent has been idle for too long, and otherwise sets when to look again."""
        seat = self.seats.get(conversation)
        if seat is None:
            return
        loop = asyncio.get_running_loop()
        now = loop.time()
        if seat.session is None or (seat.session.idle_at <= now and self._may_expire(seat)):
            self._remove(conversation)
            return
        latest = now + min(seat.session.timing.idle_s, 60)  # its work may end, which brings `idle_at` forward
        at = min(max(seat.session.idle_at, now + 0.05), latest)
        seat.expiry = loop.call_at(at, self._expire, conversation)

    def _may_expire(self, seat: Seat) -> bool:
        return self._is_spare(seat) or bool(seat.session and seat.session.prompted)

    def _remove(self, conversation: int) -> None:
        seat = self.seats.pop(conversation)
        if seat.expiry:
            seat.expiry.cancel()
        seat.vacate()
