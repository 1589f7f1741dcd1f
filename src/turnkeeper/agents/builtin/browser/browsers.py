"""Gives each chat and each job a browser of its own, and closes those that are no longer used."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from turnkeeper.agents.builtin.browser import window
from turnkeeper.agents.builtin.browser.errors import BrowserError
from turnkeeper.agents.builtin.browser.launching import Launch
from turnkeeper.agents.builtin.browser.profiles import Owner
from turnkeeper.agents.builtin.browser.window import Window

AT_ONCE = 4
IDLE_S = 1800
SPARED_S = 120  # one that was used this recently is not closed to make room


@dataclass
class _Place:
    """One of the `AT_ONCE` places. A conversation makes one call at a time, so it needs no lock."""

    stack: AsyncExitStack = field(default_factory=AsyncExitStack)
    window: Window | None = None  # None while it starts
    idle_since: float | None = None  # None during a call
    timer: asyncio.TimerHandle | None = None
    is_outdated: bool = False  # it was started on other settings


class Browsers:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self._places: dict[Owner, _Place] = {}
        self._closing: dict[Owner, asyncio.Task[None]] = {}

    @asynccontextmanager
    async def use(self, owner: Owner, *, start: bool = False) -> AsyncIterator[Window]:
        """Yields the owner's browser. Raises `BrowserError` if there is none, unless it may `start` one."""
        if owner not in self._places:
            if not start:
                raise BrowserError("no page is open, or the browser has been closed since. Open one with browser_open.")
            self._make_room()
            self._places[owner] = _Place()
        place = self._places[owner]
        place.idle_since = None
        if place.timer:
            place.timer.cancel()
        try:
            if place.window is None:
                await self._closed(owner)  # its last browser may still hold the profile
                place.window = await place.stack.enter_async_context(window.opened(self.launch, owner))
            yield place.window
        finally:
            if place.window is None:
                self._places.pop(owner, None)
            elif place.is_outdated:
                self._release(owner)
            else:
                loop = asyncio.get_running_loop()
                place.idle_since = loop.time()
                place.timer = loop.call_later(IDLE_S, self._release, owner)

    def follow(self, launch: Launch) -> None:
        """Starts browsers in that way from now on. One that may reach other addresses is closed after its call."""
        if launch.allow != self.launch.allow:
            for owner, place in list(self._places.items()):
                place.is_outdated = True
                if place.idle_since is not None:
                    self._release(owner)
        self.launch = launch

    async def close_one(self, owner: Owner) -> None:
        self._release(owner)
        await self._closed(owner)

    async def close(self) -> None:
        await asyncio.gather(*map(self.close_one, {*self._places, *self._closing}))

    def _make_room(self) -> None:
        if len(self._places) < AT_ONCE:
            return
        latest = asyncio.get_running_loop().time() - SPARED_S
        idle = {owner: place.idle_since for owner, place in self._places.items() if place.idle_since is not None}
        oldest = min(idle, key=idle.__getitem__, default=None)
        if oldest is None or idle[oldest] > latest:
            raise BrowserError(f"{AT_ONCE} other chats or jobs are using a browser. Try again in a few minutes.")
        self._release(oldest)

    def _release(self, owner: Owner) -> None:
        """Frees the owner's place, and begins to close its browser."""
        if not (place := self._places.pop(owner, None)):
            return
        if place.timer:
            place.timer.cancel()
        self._closing[owner] = task = asyncio.create_task(place.stack.aclose())
        task.add_done_callback(lambda _: self._closing.pop(owner, None))

    async def _closed(self, owner: Owner) -> None:
        if task := self._closing.get(owner):
            await asyncio.wait([task])
