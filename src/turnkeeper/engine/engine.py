"""Runs the channels' listeners, and a sweep that finds whatever work the rows hold."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import closing
from functools import partial
from random import Random, SystemRandom
from typing import Any

from turnkeeper.core import limits
from turnkeeper.core.agent import Agents
from turnkeeper.core.channel import Channel
from turnkeeper.core.errors import SetupError, StoreError
from turnkeeper.core.jobs import Job
from turnkeeper.engine.commands import sessions, stop
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.features import summaries
from turnkeeper.engine.features.schedules import runs
from turnkeeper.engine.inbound.reception import Reception, is_polled
from turnkeeper.engine.outbound import sender
from turnkeeper.engine.runtime import clock
from turnkeeper.engine.runtime.node import REST_AFTER_ERROR_S, Fenced, Node, Worker
from turnkeeper.engine.turn import loop
from turnkeeper.store.db.database import Rings
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import accounts, aside, conversations, waits

log = logging.getLogger(__name__)

_JOBS: dict[Job, Worker] = {
    Job.DRIVE: loop.drive,
    Job.SEND: sender.send,
    Job.SUMMARISE: summaries.summarise,
    Job.START_SCHEDULES: runs.fire,
    Job.LIST_ACP_SESSIONS: sessions.list_acp_sessions,
    Job.HALT_ACP_AGENT: stop.halt_acp_agent,
}


class Engine:
    """On SQLite, the caller sees to it that no other live process serves the same channel accounts."""

    def __init__(
        self,
        store: Store,
        agents: Agents,
        channels: Sequence[Channel],
        options: Options,
        now: Callable[[], float] = time.time,
        random: Random | None = None,
    ) -> None:
        self.node = Node(store, agents, channels, options, _JOBS, now, random or SystemRandom())
        self.joined = asyncio.Event()  # no request may be taken before
        self._receptions: dict[tuple[str, str], Reception] = {}  # of the accounts that this node listens to

    def stop(self) -> None:
        self.node.stop()

    async def run(self) -> None:
        """Until `stop`, or until no more messages can come and all have been dealt with."""
        self.node.clock.start(asyncio.get_running_loop().time)
        tasks = [asyncio.create_task(self._guard(self._live))]
        try:
            await self.node.stopping.wait()
            await _cancel(tasks)
            if workers := self._workers:
                await asyncio.wait(workers, timeout=limits.SHUTDOWN_S)
        finally:
            self.node.stopping.set()
            await _cancel([*tasks, *self._workers])
            await _cancel(self.node.indicators.tasks)
        if self.node.fatal:
            raise self.node.fatal

    @property
    def _workers(self) -> list[asyncio.Task[None]]:
        return [task for _, task in self.node.workers.values()]

    async def _guard(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        try:
            await work()
        except* Exception as errors:
            error: BaseException = errors
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            self.node.stop(error)

    async def _live(self) -> None:
        node, hearing = self.node, asyncio.Event()
        async with asyncio.TaskGroup() as tasks:
            if isinstance(database := node.store.database, Rings):
                tasks.create_task(database.listen(node.heard, hearing.set))
                await hearing.wait()
                await node.store.submit(lambda tx: node.cluster.join(tx, node.options.node_timeout_s))
            await self._follow_clock()  # before a new event can hide that the clock was set back while we were down
            self.joined.set()
            tasks.create_task(self._sweep())
            await self._listen()

    async def _listen(self) -> None:
        async with asyncio.TaskGroup() as listeners:
            for channel in self.node.channels.values():
                listeners.create_task(self._listen_to(channel))
        await self._wake_workers()
        while workers := self._workers:
            await asyncio.wait(workers)
        self.stop()

    async def _listen_to(self, channel: Channel) -> None:
        """A channel's failure is its own, unless there is no other."""
        node, account = self.node, (channel.name, channel.account)
        while (epoch := await node.store.submit(partial(self._claim, channel))) is None:
            await asyncio.sleep(node.options.sweep_s)
        with closing(Reception(node, channel, epoch)) as inbox:
            self._receptions[account] = inbox
            while account not in node.stopped:
                try:
                    await channel.listen(inbox)
                    break
                except Exception as error:
                    if isinstance(error, StoreError | Fenced) or len(node.channels) == 1:
                        raise
                    if isinstance(error, SetupError):
                        node.stopped.add(account)
                        inbox.report(f"Stopped until a restart. {error}")
                        await node.store.submit(partial(node.cluster.give_up, *account))
                    else:
                        node.report(f"listening on {channel.name}", error)
                        inbox.report(f"It failed ({type(error).__name__}), and is being started again.")
                        await asyncio.sleep(REST_AFTER_ERROR_S)
        del self._receptions[account]

    async def _sweep(self) -> None:
        """Rows are the truth. This is all the recovery there is, and how other processes' writes are noticed."""
        node, others = self.node, set(self.node.cluster.others)
        while True:
            # The clock of a node that has died may have been ahead of ours.
            if node.clock.was_set_back or others - node.cluster.others.keys():
                await self._follow_clock()
            others = set(node.cluster.others)
            with node.reporting("looking for work"):
                await self._wake_workers()
                node.rate_limiter.forget_idle()
            await asyncio.sleep(node.options.sweep_s)

    async def _follow_clock(self) -> None:
        """Moves the stored waits back by the step that the clock was seen to make, or that their rows show."""
        node = self.node

        def move(tx: Transaction) -> float:
            seen, now, most = node.clock.follow(), node.now(), 0.0
            node.cluster.refresh(tx)
            for one in waits.waiting(tx):
                step = max(seen, one.written_at - now)
                if step > clock.STEP_S and node.drives(one.address) and node.takes(one.owner, one.address):
                    clock.move_waits_back(
                        conversations.ConversationRows(tx, conversations.lock(tx, one.conversation_id), now),
                        step,
                    )
                    most = max(most, step)
            tx.flush()
            waits.pull_back_the_rest(tx, now, clock.STEP_S)
            return most

        with node.reporting("following the clock"):
            step = await node.store.submit(move)
            node.clock.step = 0
            if step:
                log.warning("The clock was set back by %.0f s, and so was every wait that is under way.", step)
                for (job, _), (lease, _) in node.workers.items():
                    if job in (Job.DRIVE, Job.SEND):
                        lease.bell.set()

    def _claim(self, channel: Channel, tx: Transaction) -> int | None:
        """The poller's epoch, unless another node has it."""
        node = self.node
        poller = accounts.locked_poller(tx, channel.name, channel.account, node.now())
        if is_polled(channel) and node.is_alive(tx, poller.owner):
            return None
        poller.owner, poller.epoch, poller.fault = node.name, poller.epoch + 1, ""
        return poller.epoch

    async def _wake_workers(self) -> None:
        node = self.node

        def look(tx: Transaction) -> tuple[list[accounts.Need], set[tuple[str, str]]]:
            node.cluster.refresh(tx)
            return accounts.work(tx, node.now()), aside.accounts_to_replay(tx)

        needs, to_replay = await node.store.submit(look)
        for account, reception in self._receptions.items():
            if account in to_replay and account not in node.stopped:
                reception.replay()
        found = {(need.job, need.conversation_id): need for need in needs}
        for key, need in found.items():
            if key not in node.workers:
                with node.reporting("looking for work", need.conversation_id):
                    if node.drives(need.address) and node.takes(need.owner, need.address):
                        node.wake(*key, need.address)
        for key, (lease, _) in node.workers.items():
            if key[0] is Job.DRIVE and (key not in found or found[key].epoch != lease.epoch):
                lease.bell.set()  # a command in another process has ended its work


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
