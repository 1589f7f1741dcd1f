"""After a gap in a platform's events, reads what was missed from its history, ahead of anything live."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

from turnkeeper.core import limits
from turnkeeper.core.channel import Address, Incoming, Recalls, Rejected, SendError
from turnkeeper.core.retry import backoff
from turnkeeper.core.rows import Poller
from turnkeeper.engine.node import Node
from turnkeeper.store import accounts
from turnkeeper.store.transaction import Transaction

log = logging.getLogger(__name__)
T = TypeVar("T")

OVERLAP_S = 360  # Slack retries an event for five minutes, so an older one may come after a newer


class CatchUp:
    """A live message waits only for its own chat or thread, which is then read first."""

    def __init__(
        self,
        node: Node,
        channel: Recalls,
        poller: Callable[[Transaction], Poller],
        commit: Callable[[Sequence[Incoming]], Awaitable[None]],
    ) -> None:
        self._node, self._channel, self._poller, self._commit = node, channel, poller, commit
        self._locks: defaultdict[Address, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._read: set[Address] = set()
        self._busy = 0  # the sweep of all places, and each live message that came during it
        self._task: asyncio.Task[None] | None = None

    def begin(self) -> None:
        self.cancel()
        self._read, self._busy = set(), self._busy + 1
        self._task = asyncio.create_task(self._read_all())
        self._task.add_done_callback(self._ended)

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def admit(self, messages: Sequence[Incoming]) -> None:
        if not self._busy:
            await self._commit(messages)
            return
        self._busy += 1
        try:
            for message in messages:
                async with self._caught_up(message.address):
                    await self._commit([message])
        finally:
            self._leave()

    def note(self, poller: Poller, incoming: Incoming) -> None:
        """A live message shows that nothing before it is missing, once every place has been read."""
        if not self._busy and (at := min(incoming.sent_at, self._node.now())) > poller.heard_at + 60:
            poller.heard_at = at

    async def _read_all(self) -> None:
        node, began = self._node, self._node.now()

        def known(tx: Transaction) -> tuple[float, list[Address]]:
            poller = self._poller(tx)
            return self._since(tx), accounts.latest_places(tx, poller.channel, poller.account, limits.CATCH_UP_PLACES)

        since, places = await node.store.submit(known)
        for address in await _insist(partial(self._channel.places, places, since), "the list of chats"):
            async with self._caught_up(address):
                pass
        await node.store.submit(lambda tx: setattr(self._poller(tx), "heard_at", began))

    @asynccontextmanager
    async def _caught_up(self, address: Address) -> AsyncIterator[None]:
        async with self._locks[address]:
            if address not in (read := self._read):
                if address.thread not in ("", address.chat):  # the mention that began it is in its parent
                    async with self._caught_up(replace(address, thread="")):
                        pass
                since = await self._node.store.submit(self._since)
                missed = await _insist(
                    partial(self._channel.missed, address, since, limits.CATCH_UP_POSTS), address.chat
                )
                if len(missed) >= limits.CATCH_UP_POSTS:
                    log.warning("Only the last %d posts of chat %s were caught up with.", len(missed), address.chat)
                await self._commit(missed)
                read.add(address)
            yield

    def _since(self, tx: Transaction) -> float:
        poller = self._poller(tx)
        return max(poller.first_at, poller.heard_at - OVERLAP_S, self._node.now() - limits.CATCH_UP_S)

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            log.error("Catching up failed.", exc_info=task.exception())
        self._leave()

    def _leave(self) -> None:
        self._busy -= 1
        if not self._busy:
            self._locks.clear()


async def _insist(read: Callable[[], Awaitable[Sequence[T]]], what: str) -> Sequence[T]:
    """Through any outage, since to give up would lose messages."""
    attempts = 0
    while True:
        try:
            return await read()
        except Rejected as error:
            log.warning("Could not catch up with %s: %s", what, error)
            return ()
        except SendError as error:
            log.warning("Cannot catch up with %s yet: %s", what, error)
            await asyncio.sleep(getattr(error, "after", None) or backoff(attempts, 1))
            attempts += 1
        except Exception:
            log.exception("Could not catch up with %s.", what)
            return ()
