"""Shows receipts, typing and interim edits. Any of them may be skipped, and no reply ever waits for one."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from turnkeeper.core import limits
from turnkeeper.core.channel import Address, Channel, Chunk, SendError, TryPlain
from turnkeeper.core.channel_abilities import SupportsEdit, SupportsReceipts, SupportsTyping
from turnkeeper.core.states import State
from turnkeeper.engine.runtime.rate_limit import Extra, RateLimiter
from turnkeeper.engine.runtime.rate_windows import Ticket

log = logging.getLogger(__name__)

TYPING_EVERY_S = 4.5
RECEIPT_EVERY_S = 0.25


class Indicators:
    def __init__(self, rate_limiter: RateLimiter, report: Callable[[str, Exception], None]) -> None:
        self._rate_limiter, self._report = rate_limiter, report
        self._receipts: dict[Address, tuple[dict[str, State | None], asyncio.Task[None]]] = {}
        self._typing: set[asyncio.Task[float]] = set()  # the calls that are on their way
        self.editing: dict[Address, asyncio.Task[None]] = {}

    @property
    def tasks(self) -> list[asyncio.Task[Any]]:
        return [*self.editing.values(), *self._typing, *(task for _, task in self._receipts.values())]

    def receipts(self, channel: Channel, address: Address, changes: Mapping[str, State | None]) -> None:
        """Has those marks shown on people's messages. A later mark replaces one that is still waiting."""
        if not changes or not isinstance(channel, SupportsReceipts):
            return
        if address not in self._receipts:
            self._receipts[address] = {}, asyncio.create_task(self._show_receipts(channel, address))
        pending = self._receipts[address][0]
        pending.update(changes)
        for oldest in list(pending)[: -2 * limits.INBOX]:
            del pending[oldest]

    async def _show_receipts(self, channel: Channel, address: Address) -> None:
        assert isinstance(channel, SupportsReceipts)
        pending = self._receipts[address][0]
        try:
            while pending:
                async with self._rate_limiter.room_for(channel, Extra.RECEIPT):
                    ticket = self._rate_limiter.take_spare(channel, address, Extra.RECEIPT)
                if ticket:
                    platform_id = next(iter(pending))
                    receipt = partial(channel.receipt, address, platform_id, pending.pop(platform_id))
                    await asyncio.sleep(await self._attempt(ticket, receipt, "showing a receipt"))
                await asyncio.sleep(RECEIPT_EVERY_S if pending else 0)
        finally:
            del self._receipts[address]

    async def keep_typing(self, channel: Channel, address: Address, at_work: Callable[[], bool]) -> None:
        await asyncio.sleep(limits.TYPING_AFTER_S)
        while isinstance(channel, SupportsTyping):
            wait = await self._show_typing(channel, address, at_work) if at_work() else 0
            await asyncio.sleep(max(wait, TYPING_EVERY_S))

    async def _show_typing(self, channel: Channel, address: Address, at_work: Callable[[], bool]) -> float:
        """Shows it once there is room, and returns how long the platform wants us to wait."""
        assert isinstance(channel, SupportsTyping)
        async with self._rate_limiter.room_for(channel, Extra.TYPING):
            ticket = self._rate_limiter.take_spare(channel, address, Extra.TYPING) if at_work() else None
        if not ticket:
            return 0
        # The call outlives its step. If it were cancelled it might still arrive, after its place had been counted.
        call = asyncio.create_task(self._attempt(ticket, partial(channel.typing, address), "showing that it is typing"))
        self._typing.add(call)
        call.add_done_callback(self._typing.discard)
        return await asyncio.shield(call)

    def edit(self, channel: Channel, address: Address, platform_id: str, chunk: Chunk) -> bool:
        """Begins an edit if there is room for it, and returns whether it did.

        The edit outlives its step, so that the sender can tell that it may still land.
        """
        if address in self.editing or not (ticket := self._rate_limiter.take_spare(channel, address, Extra.EDIT)):
            return False
        self.editing[address] = asyncio.create_task(self._edit(ticket, channel, address, platform_id, chunk))
        return True

    async def _edit(self, ticket: Ticket, channel: Channel, address: Address, platform_id: str, chunk: Chunk) -> None:
        assert isinstance(channel, SupportsEdit)

        async def edit() -> None:
            try:
                await channel.edit(address, platform_id, chunk)
            except TryPlain:
                ticket.step_aside(used=True)
                ticket.come_back()
                if ticket.is_ready:  # an interim edit is not worth a wait
                    await channel.edit(address, platform_id, replace(chunk, plain=True))

        try:
            if wait := await self._attempt(ticket, edit, "updating a preview"):
                self._rate_limiter.pause(channel, address, wait)  # edits and replies share one flood limit
        finally:
            del self.editing[address]

    async def _attempt(self, ticket: Ticket, call: Callable[[], Awaitable[None]], doing: str) -> float:
        """Makes the call, and returns how long the platform wants us to wait."""
        try:
            with ticket.calling():
                await call()
        except SendError as error:
            log.debug("An indicator was not shown: %s", error)
            return error.after or 0
        except Exception as error:
            self._report(doing, error)
        return 0
