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
from turnkeeper.core.channel import Address, Incoming, Missed, Rejected, SendError, Untranslated
from turnkeeper.core.channel_abilities import HasHistory
from turnkeeper.core.retry import backoff
from turnkeeper.core.rows import Poller
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.inbound import owed
from turnkeeper.engine.runtime.node import Node
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import accounts, notes

log = logging.getLogger(__name__)
T = TypeVar("T")

OVERLAP_S = 360  # Slack retries an event for five minutes, so an older one may come after a newer
LOOK_EVERY_S = 2.0  # between the places past the limit, which leaves the platform's reads to live work
SKEW_S = 60  # between the platform's clock and ours

_DOING = "catching up with missed posts"


class CatchUp:
    """Reads what one account missed. A live message waits only for its own chat or thread, which is then read first."""

    def __init__(
        self,
        node: Node,
        channel: HasHistory,
        poller: Callable[[Transaction], Poller],
        commit: Callable[[Sequence[Incoming]], Awaitable[None]],
        set_aside: Callable[[bytes, str, Incoming | None], Awaitable[None]],
    ) -> None:
        self._set_aside = set_aside
        self._node, self._channel, self._poller, self._commit = node, channel, poller, commit
        self._locks: defaultdict[Address, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._read: set[Address] = set()
        self._busy = 0  # the sweep of all places, and each live message that came during it
        self._task: asyncio.Task[None] | None = None
        self._looking: asyncio.Task[None] | None = None  # into the places past the limit

    def begin(self) -> None:
        self.cancel()
        self._read, self._busy = set(), self._busy + 1
        self._task = self._node.spawn(self._read_all(), _DOING)
        self._task.add_done_callback(lambda _: self._leave())

    def cancel(self) -> None:
        for task in filter(None, (self._task, self._looking)):
            task.cancel()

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
        """Records how far we have listened.

        Once every place has been read, nothing before a live message is missing.
        """
        read_all = not self._busy and (self._looking is None or self._looking.done())
        if read_all and (at := min(incoming.sent_at, self._node.now())) > poller.heard_at + 60:
            poller.heard_at = at

    async def _read_all(self) -> None:
        node, began = self._node, self._node.now()

        def known(tx: Transaction) -> tuple[float, list[Address]]:
            poller = self._poller(tx)
            return self._since(tx), accounts.latest_places(tx, poller.channel, poller.account)

        since, places = await node.store.submit(known)
        latest, older = places[: limits.CATCH_UP_PLACES], places[limits.CATCH_UP_PLACES :]
        none: tuple[Sequence[Address], Sequence[Address]] = (), ()
        soon, later = await self._insist(partial(self._channel.places, latest, older, since), "the list of chats", none)
        for address in soon:
            async with self._caught_up(address):
                pass
        later = [address for address in later if address not in self._read]
        self._looking = node.spawn(self._look_into(later, since, began), _DOING)

    async def _look_into(self, places: Sequence[Address], since: float, until: float) -> None:
        """Tells the places past the limit what they missed. Live messages have overtaken it, so it is not answered."""
        for address in places:
            await asyncio.sleep(LOOK_EVERY_S)
            missed = await self._missed(address, since)
            await self._tell(address, [post for post in _outlines(missed.posts) if post.sent_at < until], missed)
        heard_at = min(until, self._node.now())  # the clock may have been set back
        await self._node.store.submit(lambda tx: setattr(self._poller(tx), "heard_at", heard_at))

    @asynccontextmanager
    async def _caught_up(self, address: Address) -> AsyncIterator[None]:
        """Reads what that place missed, unless that is done, and keeps other readers out of it during the block."""
        async with self._locks[address]:
            if address not in (read := self._read):
                if address.thread not in ("", address.chat):  # the mention that began it is in its parent
                    async with self._caught_up(replace(address, thread="")):
                        pass
                await self._take(address, await self._missed(address, await self._node.store.submit(self._since)))
                read.add(address)
            yield

    async def _take(self, address: Address, missed: Missed) -> None:
        """Admits the posts that are within the limits, after a notice of those that are not."""
        oldest = self._node.now() - limits.CATCH_UP_S
        posts = [post for post in missed.posts if isinstance(post, Incoming)]
        taken = [post for post in posts if post.sent_at >= oldest][-limits.CATCH_UP_POSTS :]
        await self._tell(address, posts[: len(posts) - len(taken)], missed)
        for failed in missed.posts:
            if isinstance(failed, Untranslated):
                await self._set_aside(failed.update, failed.cause, failed.outline)
        await self._commit(taken)

    async def _tell(self, address: Address, passed_over: Sequence[Incoming], missed: Missed) -> None:
        unread_beside = None if missed.whole else next(reversed(_outlines(missed.posts)), None)
        if passed_over or unread_beside:
            with self._node.reporting(_DOING):
                if (await self._node.commit(partial(_notice, self._node, passed_over, unread_beside)))[0]:
                    log.warning("Some of the posts that were missed in chat %s were not caught up with.", address.chat)

    async def _missed(self, address: Address, since: float) -> Missed:
        return await self._insist(partial(self._channel.missed, address, since), address.chat, Missed())

    def _since(self, tx: Transaction) -> float:
        poller = self._poller(tx)
        return max(poller.first_at, poller.heard_at - OVERLAP_S)

    async def _insist(self, read: Callable[[], Awaitable[T]], what: str, nothing: T) -> T:
        """Returns what the read gives. It waits through any outage, since to give up would lose messages."""
        attempts = 0
        while True:
            try:
                return await read()
            except Rejected as error:
                log.warning("Could not catch up with %s: %s", what, error)
                return nothing
            except SendError as error:
                log.warning("Cannot catch up with %s yet: %s", what, error)
                await asyncio.sleep(error.after or backoff(attempts, 1))
                attempts += 1
            except Exception as error:
                self._node.report(_DOING, error)
                return nothing

    def _leave(self) -> None:
        self._busy -= 1
        if not self._busy:
            self._locks.clear()


def _outlines(posts: Sequence[Incoming | Untranslated]) -> list[Incoming]:
    found = (post if isinstance(post, Incoming) else post.outline for post in posts)
    return [post for post in found if post]


def _notice(
    node: Node, passed_over: Sequence[Incoming], unread_beside: Incoming | None, tx: Transaction
) -> tuple[ConversationTx | None, None]:
    """Tells a place that messages to us will get no answer. `unread_beside` is set if it was not read whole."""
    if post := next((post for post in reversed(passed_over) if owed.is_owed(node, tx, post)), None):
        text = "I was away, and cannot catch up with all that was sent to me here."
    elif (post := unread_beside) and _talks_to_us(node, tx, post):
        text = "I was away, and more was posted here than I can read, so I may have missed a message to me."
    else:
        return None, None
    chat = owed.chat_of(node, tx, post)
    # A later catch-up may read the same posts, so any such notice since the last of them will do.
    age = chat.now - post.sent_at + SKEW_S
    chat.say_sparingly("missed", f"{text} If a message of yours gets no answer, please send it again.", 1, age)
    return chat, None


def _talks_to_us(node: Node, tx: Transaction, post: Incoming) -> bool:
    if post.private:
        return owed.is_let_in(node, tx, post)
    here = (one for one in notes.conversations_of_chat(tx, post.address) if post.address.thread in ("", one.thread))
    return any(one.last_message for one in here)
