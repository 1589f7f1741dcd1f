"""Starts and stops everything that runs by itself in a gateway process.

That is a listener for each channel, which stores what arrives, and a sweep, which finds whatever work the rows hold
and starts a worker for it. `_DUTIES` lists the kinds of worker. A commit also wakes its workers directly, so that they
need not wait for the sweep.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from random import Random, SystemRandom

from turnkeeper.core import limits
from turnkeeper.core.agent import Agents
from turnkeeper.core.channel import Channel
from turnkeeper.core.channel_abilities import SendsWhereItListens
from turnkeeper.core.duties import Duty
from turnkeeper.core.errors import SetupError, StoreError
from turnkeeper.engine.commands import sessions, stop
from turnkeeper.engine.conversation import approvals
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.features import deleting, summaries, usage, voice
from turnkeeper.engine.features.jobs import overseeing, watching
from turnkeeper.engine.features.schedules import due
from turnkeeper.engine.inbound.reception import Reception, is_polled
from turnkeeper.engine.outbound import sender
from turnkeeper.engine.runtime import clock
from turnkeeper.engine.runtime.node import REST_AFTER_ERROR_S, Fenced, Lease, Node, Worker
from turnkeeper.engine.turn import loop
from turnkeeper.store.db.database import SupportsListen
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import accounts, aside, conversations, nodes, recent_sends, waits
from turnkeeper.store.queries.conversations import ConversationRows

log = logging.getLogger(__name__)

TELL_OF_JOBS_S = 3.0  # how often a node whose input has ended looks at what it is waiting for
LONGEST_RATE_S = 60  # over which a platform counts sends

_DUTIES: dict[Duty, Worker] = {
    Duty.DRIVE: loop.drive,
    Duty.SEND: sender.send,
    Duty.SUMMARISE: summaries.summarise,
    Duty.SPEAK: voice.speak,
    Duty.START_SCHEDULES: due.start_due,
    Duty.WATCH_COMMAND: watching.watch_command,
    Duty.ERASE: deleting.erase,
    Duty.LIST_ACP_SESSIONS: sessions.list_acp_sessions,
    Duty.HALT_ACP_AGENT: stop.halt_acp_agent,
}


class Engine:
    """Runs one node. On SQLite, the caller sees to it that no other live process serves the same channel accounts."""

    def __init__(
        self,
        store: Store,
        agents: Agents,
        channels: Sequence[Channel],
        options: Options,
        now: Callable[[], float] = time.time,
        random: Random | None = None,
    ) -> None:
        self.node = Node(store, agents, channels, options, _DUTIES, now, random or SystemRandom())
        self.joined = asyncio.Event()  # set once the node is ready; no request may be taken before
        self.tell_operator: Callable[[str], None] = log.warning  # of what keeps the node from ending
        self._receptions: dict[tuple[str, str], Reception] = {}  # of the accounts that this node listens to
        self._listening: asyncio.TaskGroup | None = None
        self._counted_beside: dict[str, tuple[str, ...]] = {}  # the other nodes, when their sends were last counted
        self._listeners: dict[tuple[str, str], asyncio.Task[None]] = {}

    def stop(self) -> None:
        self.node.stop()

    def reconfigure(self, options: Options, channels: Sequence[Channel]) -> None:
        """Goes on with other options and channels, once the node has joined. Each step that runs is left to finish.

        A channel that is the same object as before is not disturbed. See `wind_down` for the ones that have gone.
        """
        node = self.node
        before, stopped = node.channels, node.stopped
        node.options, node.stopped = options, set()  # the change may have mended them
        node.set_channels(channels)
        for account in before.keys() | node.channels.keys():
            channel = node.channels.get(account)
            if channel is not before.get(account) or account in stopped:
                if earlier := self._listeners.get(account):
                    earlier.cancel()
                if channel and self._listening and not node.stopping.is_set():
                    self._listeners[account] = self._listening.create_task(self._listen_after(earlier, channel))
        for lease in self._leases(Duty.DRIVE, Duty.SEND):
            lease.bell.set()

    async def wind_down(self, channel: Channel) -> None:
        """Returns when nothing uses a channel that `reconfigure` has replaced or removed, so that it can be closed."""
        node = self.node
        account = (channel.name, channel.account)

        def at_work() -> dict[asyncio.Task[None], int]:
            ours = (one for one in node.workers.values() if (one[0].address.channel, one[0].address.account) == account)
            return {task: lease.id for lease, task in ours}

        while account in node.leaving:
            busy = at_work()
            if not busy:
                node.leaving = node.leaving - {account}
            await node.store.submit(partial(node.cluster.give_up, *account, busy=list(busy.values())))
            if busy:
                await asyncio.wait(busy, return_when=asyncio.FIRST_COMPLETED)
        for tasks in (at_work, lambda: node.indicators.tasks):  # later ones have its successor
            if found := list(tasks()):
                await asyncio.wait(found)

    async def run(self) -> None:
        """Runs until `stop`, or until no more messages can come and all have been dealt with."""
        self.node.clock.start(asyncio.get_running_loop().time)
        main = asyncio.create_task(self._stop_if_it_fails())
        try:
            await self.node.stopping.wait()
            await _cancel([main])
            if workers := self._workers:
                await asyncio.wait(workers, timeout=limits.SHUTDOWN_S)
        finally:
            self.node.stopping.set()
            await _cancel([main, *self._workers])
            await _cancel(self.node.indicators.tasks)
            await asyncio.gather(*(command.end() for command in self.node.commands.values()))  # that had no worker yet
        if self.node.fatal:
            raise self.node.fatal

    @property
    def _workers(self) -> list[asyncio.Task[None]]:
        return [task for _, task in self.node.workers.values()]

    async def _stop_if_it_fails(self) -> None:
        """Does the engine's work. An error in it stops the node, and `run` then raises that error."""
        try:
            await self._join_and_work()
        except* Exception as errors:
            error: BaseException = errors
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            self.node.stop(error)

    async def _join_and_work(self) -> None:
        node = self.node
        async with asyncio.TaskGroup() as tasks:
            if isinstance(database := node.store.database, SupportsListen):  # other nodes may share it
                hearing = asyncio.Event()
                tasks.create_task(database.listen(node.heard, hearing.set))
                await hearing.wait()
                await node.store.submit(lambda tx: node.cluster.join(tx, node.options.node_timeout_s))
            await self._follow_clock()  # before a new event can hide that the clock was set back while we were down
            await self._count_others_sends()
            self.joined.set()
            tasks.create_task(self._sweep())
            tasks.create_task(usage.may_ask(node, node.options.model))  # under a cap, the first turn needs the prices
            await self._listen()

    async def _listen(self) -> None:
        """Listens on every channel. Once all have ended, it lets the workers finish, and stops the node."""
        async with asyncio.TaskGroup() as self._listening:
            for account, channel in self.node.channels.items():
                self._listeners[account] = self._listening.create_task(self._listen_to(channel))
        self._listening = None
        await self._wake_workers()
        await self._finish_work()
        self.stop()

    async def _finish_work(self) -> None:
        """Waits for the workers, and denies the requests that nobody is left to answer.

        It names each job that it waits for, since a command such as a server never ends.
        """
        node = self.node
        told: set[str] = set()
        while workers := self._workers:
            _, still_working = await asyncio.wait(workers, timeout=TELL_OF_JOBS_S)
            if still_working and not await self._deny_requests():
                ids = sorted({conversation_id for _, conversation_id in node.workers})
                for line in await node.store.submit(
                    partial(overseeing.holding_up, conversation_ids=ids, now=node.now())
                ):
                    if line not in told:
                        told.add(line)
                        self.tell_operator(node.options.mask(f"The input has ended. {line}"))

    async def _deny_requests(self) -> bool:
        """Returns whether there were any."""
        denied = 0
        for lease in self._leases(Duty.DRIVE):
            if self.node.drives(lease.address):  # or else its channel has failed, and will be listened to again
                with suppress(Fenced):
                    denied += await lease.transact(approvals.deny_after_input)
        return denied > 0

    async def _listen_after(self, earlier: asyncio.Task[None] | None, channel: Channel) -> None:
        """Listens on a channel that the settings have added or changed, once its account's last listener has ended."""
        if earlier:
            await asyncio.wait([earlier])
        if not isinstance(channel, SendsWhereItListens):
            await self.node.store.submit(partial(self.node.cluster.take_up, channel.name, channel.account))
        await self._listen_to(channel)

    async def _listen_to(self, channel: Channel) -> None:
        """Listens on a channel, once no other node polls it. Its failure stops the node only if there is no other."""
        node = self.node
        account = (channel.name, channel.account)
        while (epoch := await node.store.submit(partial(self._claim, channel))) is None:
            await asyncio.sleep(node.options.sweep_s)
        if isinstance(channel, SendsWhereItListens):
            await node.store.submit(partial(node.cluster.take_up, *account))
        reception = self._receptions[account] = Reception(node, channel, epoch)
        try:
            while account not in node.stopped and node.channels.get(account) is channel:
                try:
                    await channel.listen(reception)
                    break
                except Exception as error:
                    if isinstance(error, StoreError | Fenced) or len(node.channels) == 1:
                        raise
                    await self._after_failure(channel, reception, error)
        finally:
            reception.close()
            if self._receptions.get(account) is reception:
                del self._receptions[account]

    async def _after_failure(self, channel: Channel, reception: Reception, error: Exception) -> None:
        """Stops a channel that only the operator can mend. Any other rests before it listens again."""
        node = self.node
        if isinstance(error, SetupError):
            node.stopped.add((channel.name, channel.account))
            reception.report(f"Stopped until the settings change, or until a restart. {error}")
            await node.store.submit(partial(node.cluster.give_up, channel.name, channel.account))
        else:
            node.report(f"listening on {channel.name}", error)
            reception.report(f"It failed ({type(error).__name__}), and is being started again.")
            await asyncio.sleep(REST_AFTER_ERROR_S)

    def _claim(self, channel: Channel, tx: Transaction) -> int | None:
        """Makes this node the account's listener. Returns its new epoch, or None if another live node is polling it."""
        node = self.node
        poller = accounts.locked_poller(tx, channel.name, channel.account, node.now())
        if is_polled(channel) and poller.owner != node.name and node.is_alive(tx, poller.owner):
            return None
        poller.owner = node.name
        poller.epoch += 1
        poller.fault = ""
        return poller.epoch

    async def _sweep(self) -> None:
        """Keeps looking for work in the rows. This is all the recovery there is, and finds other processes' writes."""
        node = self.node
        others = set(node.cluster.others)
        while True:
            departed = others - node.cluster.others.keys()  # the clock of such a node may have been ahead of ours
            if node.clock.was_set_back or departed:
                await self._follow_clock()
            others = set(node.cluster.others)
            with node.reporting("looking for work"):
                await self._wake_workers()
                node.rate_limiter.forget_idle()
                if at_work := node.signs_of_life.take_due():
                    await node.store.submit(
                        partial(nodes.note_alive, name=node.name, conversation_ids=at_work, now=node.now())
                    )
            with suppress(TimeoutError):
                async with asyncio.timeout(node.options.sweep_s):
                    await node.sweep_now.wait()
            node.sweep_now.clear()

    async def _wake_workers(self) -> None:
        """Starts a worker for each duty that the rows call for, and that is this node's."""
        node = self.node

        def look(tx: Transaction) -> tuple[list[accounts.Need], set[tuple[str, str]]]:
            node.cluster.refresh(tx)
            now = node.now()
            return accounts.needed_duties(tx, now, now + due.AHEAD_S), aside.accounts_to_replay(tx)

        needs, to_replay = await node.store.submit(look)
        if node.cluster.others != self._counted_beside:
            await self._count_others_sends()
        for account, reception in self._receptions.items():
            if account in to_replay and account not in node.stopped:
                reception.replay()
        for need in needs:
            if need.is_news or (need.duty, need.conversation_id) not in node.workers:
                with node.reporting("looking for work", need.conversation_id):
                    if node.drives(need.address) and node.takes(need.owner, need.address):
                        node.wake(need.duty, need.conversation_id, need.address)
        needed = {(need.duty, need.conversation_id, need.epoch) for need in needs}
        for duty in (Duty.DRIVE, Duty.WATCH_COMMAND):
            for lease in self._leases(duty):
                if (duty, lease.id, lease.epoch) not in needed:  # another process has ended its work
                    lease.bell.set()

    async def _count_others_sends(self) -> None:
        """Has the rate limits count what others sent just before this node started, or another came or went."""
        node = self.node
        now, self._counted_beside = node.now(), node.cluster.others
        with node.reporting("looking for recent sends"):
            find = partial(recent_sends.of_others, node=node.name, since=now - LONGEST_RATE_S, now=now)
            for address, at in await node.store.submit(find):
                if channel := node.channels.get((address.channel, address.account)):
                    node.rate_limiter.count_earlier(channel, address, age_s=node.now() - at)

    async def _follow_clock(self) -> None:
        """Moves the stored waits back by the step that the clock was seen to make, or that their rows show."""
        node = self.node
        with node.reporting("following the clock"):
            step = await node.store.submit(self._move_waits_back)
            node.clock.step = 0
            if step:
                log.warning("The clock was set back by %.0f s, and so was every wait that is under way.", step)
                for lease in self._leases(Duty.DRIVE, Duty.SEND):
                    lease.bell.set()

    def _move_waits_back(self, tx: Transaction) -> float:
        """Returns the largest step by which it moved any conversation's waits, or 0 if it moved none."""
        node = self.node
        seen_step = node.clock.follow()
        now = node.now()
        largest = 0.0
        node.cluster.refresh(tx)
        for waiting in waits.waiting(tx):
            step = max(seen_step, waiting.written_at - now)
            if step > clock.STEP_S and node.drives(waiting.address) and node.takes(waiting.owner, waiting.address):
                clock.move_waits_back(ConversationRows(tx, conversations.lock(tx, waiting.conversation_id), now), step)
                largest = max(largest, step)
        tx.flush()
        waits.correct_future_times(tx, now, clock.STEP_S)
        return largest

    def _leases(self, *duties: Duty) -> list[Lease]:
        """Returns the leases of the workers that are doing those duties."""
        return [lease for (duty, _), (lease, _) in self.node.workers.items() if duty in duties]


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
