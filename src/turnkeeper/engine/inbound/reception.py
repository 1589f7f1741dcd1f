"""The engine's side of a channel's `Receiver`, through which its messages come in."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from functools import partial

from turnkeeper.core.channel import Address, Channel, Content, HistoryLine, Incoming, Untranslated
from turnkeeper.core.channel_abilities import HasHistory, HasWebhook, SharedAccount, WatchesRows
from turnkeeper.core.context import View
from turnkeeper.core.duties import Duty
from turnkeeper.core.errors import SetupError
from turnkeeper.core.record import Response, UserEntry
from turnkeeper.core.rows import Poller
from turnkeeper.engine.commands import registry
from turnkeeper.engine.conversation import alerts, moved_chats
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.inbound import admission, bounces, owed, set_aside
from turnkeeper.engine.inbound.catch_up import CatchUp
from turnkeeper.engine.runtime.node import Fenced, Node
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import accounts, aside, channel_values, conversations, records
from turnkeeper.store.queries.conversations import ConversationRows

log = logging.getLogger(__name__)

HISTORY = 1000  # entries that a channel can ask for
DEAD_AFTER_S = 300  # of failing; then the admins are told
GATHER_S = 0.25  # for updates that overtook one another


def is_polled(channel: Channel) -> bool:
    """Returns whether we ask the platform for its messages, which only one node may do. Requests can come to any."""
    return not (
        isinstance(channel, SharedAccount | WatchesRows) or (isinstance(channel, HasWebhook) and channel.hook_url)
    )


class Reception:
    """Receives for one channel account. `core.channel.Receiver` says what each of the channel's methods does."""

    commands: Mapping[str, str] = registry.MENU

    def __init__(self, node: Node, channel: Channel, epoch: int) -> None:
        self._channel = channel
        self._node, self._account, self._epoch = node, (channel.name, channel.account), epoch
        self._sole, self._fault = is_polled(channel), ""
        self._gathering: tuple[list[Incoming], asyncio.Task[None]] | None = None
        self._catch_up = (
            CatchUp(node, channel, self._poller, self._commit, self.set_aside)
            if isinstance(channel, HasHistory)
            else None
        )
        self._replaying: asyncio.Task[None] | None = None
        self._failing_since: float | None = None
        self._has_listened = epoch > 1

    async def admit(self, messages: Sequence[Incoming], *, unordered: bool = False) -> None:
        if unordered and messages:
            self._gathering = self._gathering or ([], asyncio.create_task(self._gather()))
            self._gathering[0].extend(messages)
            await asyncio.shield(self._gathering[1])
        elif self._catch_up:
            await self._catch_up.admit(messages)
        else:
            await self._commit(messages)

    async def save(self, changes: Mapping[str, bytes | None]) -> None:
        def write(tx: Transaction) -> None:
            self._poller(tx)  # which raises if another node has taken over
            channel_values.save(tx, *self._account, changes)

        await self._node.store.submit(write)

    async def is_let_in(self, sender_id: str) -> bool:
        private = Incoming(Address(*self._account, chat=""), "", sender_id, "", 0, Content())
        return await self._node.store.submit(lambda tx: owed.is_let_in(self._node, tx, private))

    def connected(self) -> None:
        if self._catch_up and self._has_listened:
            self._catch_up.begin()
        self._has_listened = True

    def close(self) -> None:
        if self._catch_up:
            self._catch_up.cancel()
        if self._replaying:
            self._replaying.cancel()

    def replay(self) -> None:
        """Begins to admit the updates that an admin has marked for a replay."""
        if self._replaying is None or self._replaying.done():
            work = set_aside.replay(self._node, self._channel, self._admit)
            self._replaying = self._node.spawn(work, "replaying what was set aside")

    def report(self, fault: str) -> None:
        options, now = self._node.options, asyncio.get_running_loop().time()
        fault = options.mask(options.reword(self._channel.name, fault))
        since = now if self._failing_since is None or not fault else self._failing_since
        self._failing_since = since if fault else None
        dead = self._account in self._node.stopped or now - since > DEAD_AFTER_S
        if fault != self._fault:
            log.log(logging.WARNING if fault else logging.INFO, "%s: %s", self._account[0], fault or "It works again.")
        if fault != self._fault or dead:
            self._fault = fault
            self._node.commit(partial(self._note, fault, dead)).add_done_callback(asyncio.Future.exception)

    def _note(self, fault: str, dead: bool, tx: Transaction) -> tuple[ConversationTx | None, None]:
        """Stores the account's fault, and tells the admins if it does not seem to pass."""
        self._poller(tx).fault = fault
        if not dead:
            return None, None
        name = self._channel.name
        return alerts.tell(self._node, tx, None, f"channel {name}", f"{name}: {fault}", not_on=name), None

    async def moved(self, chat: str, to: str) -> None:
        await self._node.store.submit(lambda tx: moved_chats.follow(tx, Address(*self._account, chat), to))

    async def bounced(self, post_id: str, cause: str) -> None:
        await self._node.commit(partial(bounces.note, self._node, self._channel, post_id, cause))

    async def set_aside(self, update: bytes, cause: str, outline: Incoming | None = None) -> None:
        await set_aside.keep(self._node, self._channel, Untranslated(update, cause, outline))

    async def quiet(self, address: Address) -> None:
        node = self._node

        def has_turn(tx: Transaction) -> bool:
            conversation = conversations.find(tx, address)
            return conversation is not None and ConversationRows(tx, conversation, node.now()).turn is not None

        while not node.stopping.is_set():
            is_open = await node.store.submit(has_turn)  # which follows any admission that is on its way
            if busy := [
                task
                for (duty, _), (lease, task) in node.workers.items()
                if lease.address == address and duty is not Duty.SUMMARISE
            ]:
                await asyncio.wait(busy)
            elif is_open:  # a turn that waits for a job has no worker
                await asyncio.sleep(node.options.sweep_s)
            else:
                return

    async def history(self, address: Address) -> list[HistoryLine]:
        def read(tx: Transaction) -> list[HistoryLine]:
            chat = self._node.open(tx, conversations.find_or_add(tx, address))
            session, mask = chat.rows.session, self._node.options.mask
            bodies = (entry.body for entry in records.read(tx, session, View(through=session.last_entry - HISTORY)))
            talk = (body for body in bodies if isinstance(body, UserEntry | Response) and body.text)
            return [HistoryLine(isinstance(body, UserEntry), mask.content(body.text)) for body in talk]

        return await self._node.store.submit(read)

    async def _gather(self) -> None:
        """Waits a moment for updates that overtook one another, and admits them in the order of their ids."""
        await asyncio.sleep(GATHER_S)
        assert self._gathering
        (messages, _), self._gathering = self._gathering, None
        await self._commit(sorted(messages, key=lambda one: (len(one.platform_id), one.platform_id, one.revision)))

    async def _commit(self, messages: Sequence[Incoming]) -> None:
        # Submitted together, so that no turn loop sees half of a batch.
        commits = [self._node.commit(partial(self._admit, incoming)) for incoming in messages]
        for incoming, result in zip(messages, await asyncio.gather(*commits, return_exceptions=True), strict=True):
            if isinstance(result, Fenced | SetupError):
                raise result
            if isinstance(result, BaseException):
                await self.set_aside(aside.encode(incoming), repr(result), incoming)

    def _admit(self, incoming: Incoming, tx: Transaction) -> tuple[ConversationTx | None, None]:
        if self._sole:
            poller = self._poller(tx)
            if self._catch_up:
                self._catch_up.note(poller, incoming)
        if incoming.revision:
            set_aside.amend(tx, incoming)
        return admission.admit(self._node, tx, incoming), None

    def _poller(self, tx: Transaction) -> Poller:
        """Returns the account's row. Raises `Fenced` if another node has taken over its polling."""
        poller = accounts.poller(tx, *self._account)
        if poller is None or (self._sole and poller.epoch != self._epoch):
            raise Fenced
        return poller
