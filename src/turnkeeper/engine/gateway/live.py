"""The gateway of a process in which the engine runs."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

from turnkeeper.core.channel import Address, HistoryLine, Incoming
from turnkeeper.core.channel_abilities import HasWebhook
from turnkeeper.core.chat_settings import SettingsByChat
from turnkeeper.core.commands import Pickable
from turnkeeper.core.duties import Duty
from turnkeeper.core.extensions import Extensions
from turnkeeper.core.push import Hook, Push, Pushed
from turnkeeper.core.states import State
from turnkeeper.engine.commands import picking, registry
from turnkeeper.engine.conversation import access
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import model_list, revival, sign_ins
from turnkeeper.engine.features.pushing import storing
from turnkeeper.engine.features.pushing.chats import Directory, name_of
from turnkeeper.engine.gateway.browsers import Browsers
from turnkeeper.engine.gateway.chat_list import ChatList
from turnkeeper.engine.gateway.conflict import Conflict
from turnkeeper.engine.gateway.costs import Costs
from turnkeeper.engine.gateway.jobs import Jobs
from turnkeeper.engine.gateway.notes import Notes
from turnkeeper.engine.gateway.people import People
from turnkeeper.engine.gateway.pruning import Pruning
from turnkeeper.engine.gateway.schedules import Schedules
from turnkeeper.engine.gateway.transcripts import Transcripts
from turnkeeper.engine.inbound import admission, histories
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import choices, fates, feed, files, lists, lookup, timeline
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, link_codes, people
from turnkeeper.store.queries.conversations import ConversationRows

T = TypeVar("T")

LOOK_EVERY_S = 1  # for what another process has written


class Watchable(Protocol):
    """A channel whose readers follow the rows."""

    def watch(self, address: Address) -> AbstractContextManager[asyncio.Event]:
        """Gives an event that is set whenever that conversation may have changed."""


@dataclass(frozen=True)
class Submitted:
    fate: fates.Fate
    is_new: bool  # false if a message with its id was stored before


@dataclass(frozen=True)
class Exchange:
    """An OpenAI client's request, once its message is stored."""

    conversation_id: int
    address: Address
    at: float
    message: int  # its number
    cursor: int  # the event after which its reply begins
    has_key: bool  # an idempotency key, with which the client can come back for the answer
    ticket: histories.Ticket  # for the gateway alone


class Gateway:
    """The gateway of a process in which the engine runs. A method that names what is not there raises `NotFound`."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._read = node.store.submit
        self.browsers = Browsers(node)
        self.chat_list = ChatList(node)
        self.transcripts = Transcripts(node)
        self.schedules = Schedules(node)
        self.jobs = Jobs(node)
        self.notes = Notes(node)
        self.people = People(node)
        self.costs = Costs(node)
        self.pruning = Pruning(node.store)
        self.now = node.now
        self.stopping = node.stopping
        self.commands = registry.MENU  # the help for each chat command, by its name

    # What the settings in force say. These may change at any time, so a caller does not keep them.

    @property
    def agent(self) -> str:
        return self._node.options.agent

    @property
    def model(self) -> str:
        options = self._node.options
        return options.named[options.agent].model if options.agent in options.named else options.model

    @property
    def is_ready(self) -> bool:
        return bool(self.model) or self.agent in self._node.options.agents

    @property
    def hooks(self) -> Sequence[Hook]:
        return self._node.options.hooks

    @property
    def webhooks(self) -> list[HasWebhook]:
        return [
            one for one in self._node.channels.values() if getattr(one, "hook_url", "") and isinstance(one, HasWebhook)
        ]

    @property
    def _chats(self) -> SettingsByChat:
        return self._node.options.chats

    # Sending messages.

    async def submit(self, incoming: Incoming, uploads: Sequence[bytes] = ()) -> Submitted:
        """Stores a message, unless it is stored already. `uploads` are the bytes of its attachments."""

        def admit(tx: Transaction) -> tuple[ConversationTx | None, fates.Fate]:
            chat = admission.admit(self._node, tx, incoming, uploads)
            try:
                return chat, fates.fate(*lookup.message(tx, incoming.address, incoming.platform_id, self.now()))
            except lookup.NotFound:
                raise Conflict(
                    f"A message with the id {incoming.platform_id} came before, and its chat has been deleted since."
                ) from None

        chat, fate = await self._node.commit(admit)
        return Submitted(fate, is_new=chat is not None)

    async def amend(self, change: Incoming) -> None:
        """Edits or deletes a waiting message. Raises `Conflict` if an agent has seen it."""

        def admit(tx: Transaction) -> tuple[ConversationTx | None, None]:
            _, message = lookup.message(tx, change.address, change.platform_id, self.now())
            if not message.is_from_person:
                raise Conflict(f"That is from {message.sender_name}, so it cannot be changed.")
            if change.content.deleted and message.state is State.WITHDRAWN:
                return None, None
            if not message.untaken:
                raise Conflict(f"That message is no longer waiting: it is {message.state}.")
            return admission.admit(self._node, tx, change), None

        await self._node.commit(admit)

    async def retry(self, conversation_id: int) -> str:
        """Does as /retry does, on any channel. Returns what will be done, or raises `Conflict` if nothing can be."""

        def revive(tx: Transaction) -> tuple[ConversationTx | None, str]:
            rows = lookup.conversation(tx, conversation_id, self.now())
            if rows.job:
                raise Conflict(f"That is job {rows.job.id}, which tries again by itself.")
            said = revival.revive(rows)
            if not said:
                raise Conflict("Nothing there is parked, backing off or undeliverable.")
            if not self._node.drives(rows.conversation.address):
                return None, f"{said} That happens once its {rows.conversation.channel} channel is running."
            chat = self._node.open(tx, rows.conversation)
            chat.effects.wake(Duty.DRIVE)
            chat.effects.wake(Duty.SEND)
            return chat, said

        _, said = await self._node.commit(revive)
        return said

    async def choices(self, address: Address) -> choices.Choices:
        """Returns the agent, model and effort of a chat, which need not exist yet, and what else it can have."""
        return await self._read(lambda tx: choices.of(tx, self._node.options, address))

    async def available_models(self, address: Address) -> model_list.Models:
        """Returns the list that /model shows in that chat. It asks the providers."""
        settings = await self._read(lambda tx: choices.settings_at(tx, self._node.options, address))
        return await model_list.available(settings.options, model_list.configured(settings))

    async def choose(self, address: Address, what: Pickable, value: str) -> str:
        """Does as an admin's /agent, /model or /think does in a private chat, but stores no message.

        Returns what the command would reply. Raises `Conflict` if that cannot be chosen, or not now.
        """

        def pick(tx: Transaction) -> tuple[ConversationTx | None, str]:
            chat = self._node.open(tx, conversations.find_or_add(tx, address))
            try:
                return chat, picking.pick(chat, what, value)
            except ValueError as error:
                raise Conflict(str(error)) from None

        _, said = await self._node.commit(pick)
        return said

    async def doubt_about_model(self, address: Address) -> str:
        """Returns a sentence that says so, if the provider does not list the model that was chosen in that chat."""
        settings = await self._read(lambda tx: choices.settings_at(tx, self._node.options, address))
        doubt = await model_list.doubt(settings.options, settings.model)
        return doubt.text if doubt else ""

    async def push(self, push: Push) -> Pushed:
        """Stores a post or a run for any chat, unless its id has come before. Raises `PushRefused`."""
        node = self._node
        if push.files:
            await asyncio.to_thread(lambda: push.digest)

        def store(tx: Transaction) -> tuple[ConversationTx | None, Pushed]:
            busy, pushed = storing.store(Directory(tx, node.options, node.channels.values()), push, self.now())
            if busy is None:
                return None, pushed
            chat = node.open(tx, busy.conversation)
            chat.effects.wake(Duty.DRIVE)
            return chat, pushed

        _, pushed = await node.commit(store)
        return pushed

    async def tell_admins(self, topic: str, text: str) -> None:
        """Tells the admins in their private chats, once an hour at most for each topic."""
        await self._node.tell_admins(topic, text)

    async def check_new_name(self, address: Address) -> None:
        """Raises `Conflict` if there is no chat at that address, and its name looks like a way to reach another."""
        if re.fullmatch(r"-?[0-9]+", address.chat):
            other = await self._read(partial(lookup.mistaken_for, address=address))
            if other:
                raise Conflict(
                    f"{address.chat} is not a web chat's name, but it is a number of the chat {name_of(other)}. "
                    "POST /v1/send sends to that one. For a new web chat, choose a name that has a letter in it."
                )

    # An OpenAI client names no conversation, and sends its history instead. See `inbound.histories`.

    async def open_exchange(
        self,
        incoming: Incoming,
        uploads: Sequence[bytes],
        lines: Sequence[HistoryLine],
        *,
        user: str,
        instructions: str,
        key: str,
    ) -> Exchange:
        """Stores the message in the conversation that its history leads to, or else in a new one at its address.

        The last of `lines` is the message itself. Raises `KeyReused` if `key` was given with another request.
        """
        ask = histories.Ask.of(incoming, uploads, lines, user, instructions, key)
        chat, ticket = await self._node.commit(partial(histories.submit, self._node, ask))
        assert chat
        return Exchange(chat.id, chat.conversation.address, chat.now, ticket.message, ticket.event, bool(key), ticket)

    async def close_exchange(self, exchange: Exchange, reply: str, cursor: int, *, whole: bool) -> fates.Tokens:
        """Records the reply that the client was given, up to that event. Returns the tokens that it took."""

        def conclude(tx: Transaction) -> tuple[None, fates.Tokens]:
            chat = self._node.open(tx, conversations.find_or_add(tx, exchange.address))
            message = histories.conclude(chat, exchange.ticket, reply, cursor, whole=whole)
            if not exchange.has_key:  # nobody could fetch the answer of a later try
                chat.conversation.parked_until = None
            return None, fates.tokens(chat.rows, message, exchange.cursor, cursor)

        _, tokens = await self._node.commit(conclude)
        return tokens

    async def abandon_exchange(self, exchange: Exchange, reply: str, cursor: int, stop: Incoming) -> None:
        """Records the part of the reply that a client had before it left, and submits the /stop for its turn."""

        def conclude(tx: Transaction) -> tuple[ConversationTx | None, None]:
            chat = self._node.open(tx, conversations.find_or_add(tx, exchange.address))
            histories.conclude(chat, exchange.ticket, reply, cursor, whole=False)
            return admission.admit(self._node, tx, stop), None

        await self._node.commit(conclude)

    # Reading a conversation by its address.

    async def events(self, address: Address, after: int) -> feed.Batch:
        return await self._read(lambda tx: feed.batch_after(tx, address, after, self.now(), self._chats))

    async def follow(self, channel: Watchable, address: Address, after: int) -> AsyncGenerator[feed.Batch, None]:
        """Yields every event after that one, once and in order, until the engine stops. A batch may have none."""
        with channel.watch(address) as changed:
            while not self.stopping.is_set():
                changed.clear()
                batch = await self.events(address, after)
                yield batch
                if batch.events:
                    after = batch.events[-1].number
                with suppress(TimeoutError):
                    async with asyncio.timeout(0 if batch.more else LOOK_EVERY_S):
                        await changed.wait()

    async def history(self, address: Address, before: int | None, limit: int) -> feed.History:
        return await self._read(lambda tx: feed.history(tx, address, before, limit, self.now(), self._chats))

    async def fate(self, address: Address, message_id: str) -> fates.Fate:
        return await self._read(lambda tx: fates.fate(*lookup.message(tx, address, message_id, self.now())))

    async def attached_file(self, address: Address, message_id: str, index: int) -> files.StoredFile:
        def read(tx: Transaction) -> files.StoredFile:
            _, message = lookup.message(tx, address, message_id, self.now())
            return files.attached(tx, message, index)

        return await self._read(read)

    async def posted_file(self, post_id: str) -> files.StoredFile:
        return await self._read(lambda tx: files.posted(tx, post_id))

    # Looking at the conversations of every channel.

    async def overview(self, limit: int) -> lists.Overview:
        return await self._read(lambda tx: lists.overview(tx, self._node.channels, limit, self.now(), self._chats))

    async def latest(self, limit: int, channel: str, before: float | None) -> lists.Listing:
        """Lists the conversations that were last active before then. An empty `channel` stands for all."""
        return await self._read(lambda tx: lists.latest(tx, limit, channel, before, self.now(), self._chats))

    async def timeline(self, conversation_id: int, before: int | None) -> timeline.Timeline:
        return await self._read_conversation(conversation_id, lambda rows: timeline.of(rows, before, self._chats))

    async def account(self, conversation_id: int, number: int, zone: str = "") -> fates.Account:
        return await self._read_conversation(
            conversation_id, lambda rows: fates.account(rows, lookup.message_numbered(rows, number), zone)
        )

    async def chosen_zone(self, channel: str, user_id: str) -> str:
        """Returns the time zone that the person has set, or nothing."""
        return await self._read(lambda tx: person.zone if (person := people.find(tx, channel, user_id)) else "")

    async def _read_conversation(self, conversation_id: int, read: Callable[[ConversationRows], T]) -> T:
        return await self._read(lambda tx: read(lookup.conversation(tx, conversation_id, self.now())))

    # Skills and MCP servers, which are in files and not in rows.

    @property
    def builtin_agents(self) -> tuple[str, ...]:
        return self._node.options.builtins

    async def extensions(self) -> Extensions:
        return await self._node.agents.extensions()

    def mask(self, text: str) -> str:
        """Returns the text without the secrets that it may quote."""
        return self._node.options.mask(text)

    # For monitors. These return futures, so that a caller can stop waiting and look at the same one again later.

    def ping(self) -> asyncio.Future[bool]:
        """Asks the store for an empty transaction, which gives True once it has committed."""
        return self._read(lambda _: True)

    def backlog(self) -> asyncio.Future[lists.Backlog]:
        return self._read(lambda tx: lists.backlog(tx, self._node.channels, self.now()))

    # Letting the admin in.

    async def redeem_link(self, code: str) -> bool:
        """Uses up the code of a link that signs in to the page. Returns whether it was still good."""
        return await self._node.store.submit(lambda tx: link_codes.redeem(tx, code, self.now()))

    async def finish_sign_in(self, address: str) -> str:
        """Ends the sign-in to an MCP server that a browser is back from, and returns its name. Raises `SignInError`."""
        return await sign_ins.finish_in_browser(self._node, address)

    async def first_admin_code(self, channels: Iterable[str]) -> str | None:
        """Returns the code that makes its sender an admin, or None if each of those channels has one."""
        node = self._node
        return await node.store.submit(
            lambda tx: access.first_admin_code(tx, node.options.roles, channels, node.random)
        )
