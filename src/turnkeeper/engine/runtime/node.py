"""Runs one process's workers, and gives each a safe way to reach its conversation."""

import asyncio
import json
import logging
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from random import Random
from typing import Any, Concatenate, ParamSpec, TypeVar

from turnkeeper.core.agent import Agents
from turnkeeper.core.channel import Address, Channel
from turnkeeper.core.channel_abilities import ReadsSavedValues, SharedAccount, WatchesRows
from turnkeeper.core.duties import Duty
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import Conversation
from turnkeeper.core.shell import Command
from turnkeeper.engine.conversation import alerts
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.conversation.settings import ConversationSettings
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.clock import Clock
from turnkeeper.engine.runtime.cluster import JOINED, Cluster
from turnkeeper.engine.runtime.indicators import Indicators
from turnkeeper.engine.runtime.rate_limit import RateLimiter
from turnkeeper.engine.runtime.saved_values import StoredValues
from turnkeeper.engine.runtime.signs_of_life import SignsOfLife
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations
from turnkeeper.store.queries.conversations import ConversationRows

log = logging.getLogger(__name__)
T = TypeVar("T")
P = ParamSpec("P")
Worker = Callable[["Lease"], Coroutine[Any, Any, None]]

REST_AFTER_ERROR_S = 30

_DOING = {
    Duty.DRIVE: "handling messages",
    Duty.START_SCHEDULES: "starting a scheduled run",
    Duty.WATCH_COMMAND: "watching a command",
    Duty.SEND: "sending a reply",
    Duty.SUMMARISE: "summarising the session",
    Duty.SPEAK: "speaking an answer",
    Duty.ERASE: "erasing a deleted chat",
    Duty.LIST_ACP_SESSIONS: "listing the agent's sessions",
    Duty.HALT_ACP_AGENT: "stopping the agent",
}

# The conversation and the turn, for the log.
WORKING_ON: ContextVar[tuple[int | None, int | None]] = ContextVar("working_on", default=(None, None))


class Fenced(Exception):
    """Another node owns the conversation or the poller now."""


EXPECTED = (Fenced, SetupError)  # these end the work that meets them, and are no fault in the code


class Node:
    """One running gateway process. Several can share a PostgreSQL store."""

    def __init__(
        self,
        store: Store,
        agents: Agents,
        channels: Sequence[Channel],
        options: Options,
        duties: Mapping[Duty, Worker],
        now: Callable[[], float],
        random: Random,
    ) -> None:
        self.store, self.agents, self.options, self.random = store, agents, options, random
        self.clock = Clock(now)
        self.now = self.clock.now
        self.name = f"{random.getrandbits(64):016x}"
        self.channels = {(channel.name, channel.account): channel for channel in channels}
        self.cluster = Cluster(self.name, channels, self.now, shared=store.shared)
        self.rate_limiter = RateLimiter(lambda channel: len(self.cluster.serving(channel.name, channel.account)) or 1)
        self.indicators = Indicators(self.rate_limiter, self.report)
        self.signs_of_life = SignsOfLife()
        self.stopping = asyncio.Event()
        self.sweep_now = asyncio.Event()
        self.fatal: BaseException | None = None
        self.workers: dict[tuple[Duty, int], tuple[Lease, asyncio.Task[None]]] = {}
        self.approvals: dict[int, asyncio.Event] = {}  # that an agent is waiting for
        self.commands: dict[str, Command] = {}  # that are jobs in this process, by the job's key
        self.stopped: set[tuple[str, str]] = set()  # channels that only the operator can mend
        self.leaving: set[tuple[str, str]] = set()  # channels that have been removed, and have work to finish
        self._duties = duties
        self._ever_served = dict(self.channels)  # a transaction that is on its way may still open a removed one's chat
        # Found once, since every commit asks, and `isinstance` is slow for a protocol.
        self._shared_accounts = {key: one for key, one in self.channels.items() if isinstance(one, SharedAccount)}
        self._row_watchers = {key: one for key, one in self.channels.items() if isinstance(one, WatchesRows)}
        self._telling: set[tuple[str, int | None]] = set()  # faults whose notices are being committed
        self._offer_saved_values(channels)

    def set_channels(self, channels: Sequence[Channel]) -> None:
        """Serves these channels from now on. Only a chat platform's may come, change or go."""
        before, now = self.channels, {(channel.name, channel.account): channel for channel in channels}
        # Each is replaced whole, since the store's thread may be walking through it.
        self._ever_served = self._ever_served | now
        self.leaving = (self.leaving | before.keys()) - now.keys()
        self._offer_saved_values([channel for key, channel in now.items() if before.get(key) is not channel])
        self.cluster.add_channels(channels)
        self.channels = now

    def _offer_saved_values(self, channels: Sequence[Channel]) -> None:
        for channel in channels:
            if isinstance(channel, ReadsSavedValues):
                channel.read_from(StoredValues(self.store, channel.name, channel.account))

    def channel_of(self, address: Address) -> Channel:
        return self._ever_served[address.channel, address.account]

    def is_leaving(self, address: Address) -> bool:
        """Returns whether that address's channel takes no new work, and is finishing what it had."""
        return (address.channel, address.account) in self.leaving

    def drives(self, address: Address) -> bool:
        """Returns whether this process serves that address's channel."""
        account = (address.channel, address.account)
        if account in self.stopped or account not in self.channels:
            return False
        return account not in self._shared_accounts or self._shared_accounts[account].drives(address)

    def takes(self, owner: str | None, address: Address) -> bool:
        """Returns whether work that the sweep has found is this node's."""
        return (address.channel, address.account) in self._shared_accounts or self.cluster.takes(owner, address)

    def is_alive(self, tx: Transaction, name: str | None) -> bool:
        return self.cluster.is_alive(tx, name)

    async def make_sure(self) -> None:
        """Checks, just before a send or an edit, that the others still take this node for alive.

        A node that wakes from a freeze learns here that its work has passed on.
        """
        while self.cluster.shared and self.now() - self.cluster.heard_at > self.options.node_timeout_s / 2:
            await self.store.submit(self.cluster.refresh)

    def open(self, tx: Transaction, conversation: Conversation) -> ConversationTx:
        """Opens a locked conversation for changes. One that has no session yet is given one."""
        rows = ConversationRows(tx, conversation, self.now())
        if conversation.session_id is None:
            rows.start_session(ConversationSettings(self.options, conversation, tx=tx).belongs_to)
        return ConversationTx(rows, self._ever_served[conversation.channel, conversation.account], self)

    def commit(
        self, operation: Callable[[Transaction], tuple[ConversationTx | None, T]]
    ) -> asyncio.Future[tuple[ConversationTx | None, T]]:
        """Runs the operation in a transaction, and then acts on the effects of the conversation that it returns.

        That happens even if the caller is cancelled meanwhile.
        """

        def routed(tx: Transaction) -> tuple[ConversationTx | None, T]:
            first, result = operation(tx)
            for chat in first.touched.values() if first else ():
                self.cluster.route(chat)
            return first, result

        committed = self.store.submit(routed)
        committed.add_done_callback(self._after_commit)
        return asyncio.shield(committed)

    def _after_commit(self, committed: asyncio.Future[tuple[ConversationTx | None, T]]) -> None:
        first = None if committed.exception() else committed.result()[0]
        for chat in first.touched.values() if first else ():
            conversation = chat.conversation
            with self.reporting("acting on a commit"):
                self._act_on(
                    conversation.owner, chat.id, conversation.address, chat.effects.wakes, chat.effects.closed_approvals
                )
                self.indicators.receipts(chat.channel, conversation.address, chat.effects.receipts)
                for measure in chat.effects.measures:
                    self.options.observe(measure)

    async def tell_admins(self, topic: str, text: str, times: int = 1) -> None:
        """Tells the admins in their private chats, that many times an hour at most for each topic."""
        await self.commit(lambda tx: (alerts.tell(self, tx, None, topic, text, times), None))

    def report(
        self, doing: str, error: BaseException, conversation_id: int | None = None, *, aloud: bool = False
    ) -> None:
        """Logs an unexpected exception, and tells the admins once an hour. `aloud` tells its conversation too."""
        log.error("Something failed unexpectedly while %s.", doing, exc_info=error)
        if (doing, conversation_id) not in self._telling:  # or a fault that follows every commit would never end
            self._tell_of_fault(doing, type(error).__name__, conversation_id, aloud)

    def _tell_of_fault(self, doing: str, kind: str, conversation_id: int | None, aloud: bool) -> None:
        def tell(tx: Transaction) -> tuple[ConversationTx | None, None]:
            text = f"The gateway met a fault of its own ({kind}) while {doing}"
            chat = self.open(tx, conversations.lock(tx, conversation_id)) if conversation_id and aloud else None
            if chat:
                chat.say_sparingly(f"fault {doing}", f"{text}. Its log has the details.", 1, alerts.EVERY_S)
            text += f" in conversation {conversation_id}" if conversation_id else ""
            return alerts.tell(self, tx, chat, f"fault {doing}", f"{text}. Its log has the details."), None

        def told(commit: asyncio.Future[Any]) -> None:
            self._telling.discard((doing, conversation_id))
            if commit.cancelled() or commit.exception() is None:
                return
            if aloud:  # it may be that conversation's own rows that fail
                self._tell_of_fault(doing, kind, conversation_id, aloud=False)
            else:
                log.error("The admins could not be told of a fault: %r", commit.exception())

        self._telling.add((doing, conversation_id))
        self.commit(tell).add_done_callback(told)

    @contextmanager
    def reporting(self, doing: str, conversation_id: int | None = None) -> Iterator[None]:
        """Reports an unexpected exception in its block, and goes on after the block."""
        try:
            yield
        except EXPECTED:
            raise
        except Exception as error:
            self.report(doing, error, conversation_id)

    def spawn(
        self, work: Coroutine[Any, Any, None], doing: str, conversation_id: int | None = None
    ) -> asyncio.Task[None]:
        """Starts a task that nobody awaits. An unexpected exception in it is reported."""
        task = asyncio.create_task(work)
        task.add_done_callback(partial(self._ended, doing, conversation_id))
        return task

    def _ended(self, doing: str, conversation_id: int | None, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, EXPECTED):
            self.report(doing, error, conversation_id)

    def heard(self, news: str) -> None:
        """Acts on the news of another node's commit."""
        if news == JOINED:  # until its sweep, this node would keep more than its part of the rates
            self.sweep_now.set()
            return
        with self.reporting("acting on another node's commit"):
            sender, owner, conversation_id, address, duties, approvals = json.loads(news)
            if sender != self.name:
                self._act_on(owner, conversation_id, Address(*address), [Duty(duty) for duty in duties], approvals)

    def _act_on(
        self, owner: str | None, conversation_id: int, address: Address, duties: list[Duty], approvals: list[int]
    ) -> None:
        if not (self.drives(address) or self.is_leaving(address)):
            return
        account = (address.channel, address.account)
        if owner == self.name or not self.cluster.shared or account in self._shared_accounts:
            for duty in duties:
                self.wake(duty, conversation_id, address)
        for approval_id in self.approvals.keys() & set(approvals):
            self.approvals[approval_id].set()
        if account in self._row_watchers:
            self._row_watchers[account].changed(address)

    def wake(self, duty: Duty, conversation_id: int, address: Address) -> None:
        """Starts a worker for that duty, or rings the bell of the one that is running.

        An idle conversation has no worker.
        """
        if (duty, conversation_id) in self.workers:
            lease = self.workers[duty, conversation_id][0]
            lease.woken = True
            lease.bell.set()
        elif not self.stopping.is_set():
            lease = Lease(self, conversation_id, address)
            self.workers[duty, conversation_id] = lease, asyncio.create_task(self._work(duty, lease))

    def stop(self, fatal: BaseException | None = None) -> None:
        """Has every worker finish. `fatal` is the error that the engine will then raise."""
        self.fatal = self.fatal or fatal
        self.stopping.set()
        for lease, _ in self.workers.values():
            lease.bell.set()

    async def _work(self, duty: Duty, lease: "Lease") -> None:
        WORKING_ON.set((lease.id, None))
        try:
            while lease.bell.is_set() and not self.stopping.is_set():
                lease.bell.clear()
                await self._duties[duty](lease)
        except Fenced:
            log.debug("It has passed to another node.")
        except SetupError as error:
            self.stop(error)
        except Exception as error:
            self.report(_DOING[duty], error, lease.id, aloud=duty is not Duty.SEND)
            await lease.rest(self.now() + REST_AFTER_ERROR_S)  # then the sweep finds the work again
        finally:
            del self.workers[duty, lease.id]


class Lease:
    """A worker's hold on a conversation. Its first transaction claims it, and each later one checks the epoch."""

    def __init__(self, node: Node, conversation_id: int, address: Address) -> None:
        self.node, self.id, self.address = node, conversation_id, address
        self.bell = asyncio.Event()
        self.bell.set()
        self.woken = False  # by a commit, since the worker last looked
        self.epoch: int | None = None

    @property
    def channel(self) -> Channel:
        return self.node.channel_of(self.address)

    async def transact(
        self, change: Callable[Concatenate[ConversationTx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs the change on the conversation in one transaction. Raises `Fenced` if another node owns it."""

        def operation(tx: Transaction) -> tuple[ConversationTx, T]:
            conversation = conversations.lock(tx, self.id)
            if self.epoch not in (None, conversation.epoch):
                raise Fenced
            if conversation.owner != self.node.name:
                if self.node.is_alive(tx, conversation.owner):
                    raise Fenced
                conversation.owner, conversation.epoch = self.node.name, conversation.epoch + 1
            chat = self.node.open(tx, conversation)
            return chat, change(chat, *args, **kwargs)

        chat, result = await self.node.commit(operation)
        assert chat
        self.epoch, self.address = chat.conversation.epoch, chat.conversation.address
        return result

    async def rest(self, until: float | None) -> bool:
        """Waits until that time, or until the rows may have changed. Returns whether they may have."""
        with suppress(TimeoutError):
            async with asyncio.timeout(None if until is None else max(until - self.node.now(), 0.001)):
                await self.bell.wait()
        rung = self.bell.is_set()
        self.bell.clear()
        return rung
