"""The warm agents: one for a conversation at most, bounded in number and in idle time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from turnkeeper.agents.acp.session import Session

LOOK_EVERY_S = 0.25  # for room
UNPROMPTED_S = 30  # an agent that has just started is about to be used


@dataclass
class Seat:
    session: Session | None = None
    in_use: bool = False
    expiry: asyncio.TimerHandle | None = None


class Pool:
    def __init__(self, size: int) -> None:
        self.size = size
        self.seats: dict[int, Seat] = {}
        self._closing: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def seat(self, conversation: int, when_full: Callable[[], Awaitable[None]]) -> AsyncIterator[Seat]:
        told = False
        while conversation not in self.seats and not self._make_room():
            if not told:
                await when_full()
                told = True
            await asyncio.sleep(LOOK_EVERY_S)
        seat = self.seats.setdefault(conversation, Seat())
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

    def vacate(self, seat: Seat) -> None:
        if seat.session:
            seat.session.process.end()
            self._closing.add(closing := asyncio.create_task(seat.session.close()))
            closing.add_done_callback(self._closing.discard)
        seat.session = None

    async def close(self) -> None:
        for conversation in list(self.seats):
            self._remove(conversation)
        if self._closing:
            await asyncio.wait(self._closing, timeout=2)

    def _make_room(self) -> bool:
        if len(self.seats) >= self.size:
            spare = [(s.session.heard_at, key) for key, s in self.seats.items() if s.session and self._is_spare(s)]
            if spare:
                self._remove(min(spare)[1])
        return len(self.seats) < self.size

    def _is_spare(self, seat: Seat) -> bool:
        session = seat.session
        if seat.in_use or session is None:
            return False
        fresh = not session.prompted and asyncio.get_running_loop().time() < session.heard_at + UNPROMPTED_S
        return session.process.ended or session.overdue or not (fresh or session.working)

    def _expire(self, conversation: int) -> None:
        loop, seat = asyncio.get_running_loop(), self.seats.get(conversation)
        if seat is None:
            return
        if seat.session is None or (seat.session.idle_at <= loop.time() and self._may_expire(seat)):
            self._remove(conversation)
        else:  # its work may end, which brings the time forward
            at = min(max(seat.session.idle_at, loop.time() + 0.05), loop.time() + min(seat.session.timing.idle_s, 60))
            seat.expiry = loop.call_at(at, self._expire, conversation)

    def _may_expire(self, seat: Seat) -> bool:
        return self._is_spare(seat) or bool(seat.session and seat.session.prompted)

    def _remove(self, conversation: int) -> None:
        seat = self.seats.pop(conversation)
        if seat.expiry:
            seat.expiry.cancel()
        self.vacate(seat)
