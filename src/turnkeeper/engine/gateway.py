"""The way into the engine for the server, the command line and the demo.

Each method is one thing that a caller may ask for. It opens the transaction itself, and returns plain values from
`views`. So no caller sees a node or a transaction, and none can forget what has to follow a commit.

There are two kinds of process, and the gateway has a form for each:

- `Gateway` is for a process in which the engine runs. Its methods are awaited, and a change wakes the workers at once.
- `OperatorGateway` is for a command that does one thing and exits, with no channels and no engine. Its methods block,
  and only change rows. An engine in another process finds those changes at its next sweep.
"""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol, TypeVar

from turnkeeper.core.channel import Address, Channel, HasWebhook, HistoryLine, Incoming, Role
from turnkeeper.core.chat_settings import SettingsByChat
from turnkeeper.core.duties import Duty
from turnkeeper.core.errors import SetupError
from turnkeeper.core.push import Push, Pushed, PushRefused
from turnkeeper.core.rows import Pairing, Person, Schedule, SetAside
from turnkeeper.core.shell import CommandLine
from turnkeeper.core.tool_effects import CreateSchedule, EditSchedule
from turnkeeper.engine.commands import registry
from turnkeeper.engine.conversation import access, alerts
from turnkeeper.engine.conversation.options import Measure, Options
from turnkeeper.engine.conversation.settings import ConversationSettings
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import revival, sign_ins
from turnkeeper.engine.features.jobs import overseeing
from turnkeeper.engine.features.pushing import storing
from turnkeeper.engine.features.pushing.chats import Directory, name_of
from turnkeeper.engine.features.schedules import due, editing
from turnkeeper.engine.inbound import admission, histories
from turnkeeper.engine.inbound.histories import KeyReused
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import background, fates, feed, files, lists, lookup, people, status, timeline, transcript
from turnkeeper.engine.views.lookup import NotFound
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import accounts, aside, browse, conversations, jobs, link_codes, schedules
from turnkeeper.store.queries.conversations import ConversationRows

__all__ = [
    "Conflict",
    "Exchange",
    "Gateway",
    "KeyReused",
    "Measure",
    "NotFound",
    "OperatorGateway",
    "ScheduleChange",
]

T = TypeVar("T")
ScheduleChange = Literal["pause", "resume", "remove"]

LOOK_EVERY_S = 1  # for what another process has written


class Conflict(Exception):
    """The conversation is not in a state that allows what was asked."""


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
        self._chats = node.options.chats
        self._read = node.store.submit
        self.now = node.now
        self.stopping = node.stopping
        self.agent = node.options.agent
        self.model = node.options.named[self.agent].model if self.agent in node.options.named else node.options.model
        self.is_ready = bool(self.model) or self.agent in node.options.agents
        self.hooks = node.options.hooks
        self.commands = registry.MENU  # the help for each chat command, by its name
        self.webhooks = [one for one in node.channels.values() if isinstance(one, HasWebhook) and one.hook_url]

    # Sending messages.

    async def submit(self, incoming: Incoming, uploads: Sequence[bytes] = ()) -> Submitted:
        """Stores a message, unless it is stored already. `uploads` are the bytes of its attachments."""

        def admit(tx: Transaction) -> tuple[ConversationTx | None, fates.Fate]:
            chat = admission.admit(self._node, tx, incoming, uploads)
            return chat, fates.fate(*lookup.message(tx, incoming.address, incoming.platform_id, self.now()))

        chat, fate = await self._node.commit(admit)
        return Submitted(fate, is_new=chat is not None)

    async def amend(self, change: Incoming) -> None:
        """Edits or deletes a waiting message. Raises `Conflict` if an agent has seen it."""

        def admit(tx: Transaction) -> tuple[ConversationTx | None, None]:
            _, message = lookup.message(tx, change.address, change.platform_id, self.now())
            if not message.is_from_person:
                raise Conflict(f"That is from {message.sender_name}, so it cannot be changed.")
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
        await self._node.commit(lambda tx: (alerts.tell(self._node, tx, None, topic, text), None))

    async def check_new_name(self, address: Address) -> None:
        """Raises `Conflict` if there is no chat at that address, and its name looks like a way to reach another."""
        if re.fullmatch(r"-?[0-9]+", address.chat):
            other = await self._read(partial(lookup.mistaken_for, address=address))
            if other:
                raise Conflict(
                    f"{address.chat} is not a web chat's name, but it is a number of the chat {name_of(other)}. "
                    "POST /v1/send sends to that one. For a new web chat, choose a name that has a letter in it."
                )

    # An OpenAI client names no conversation, and sends its whole history instead. See `inbound.histories`.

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
        ask = histories.Ask(incoming, uploads, lines[:-1], histories.digests(user, lines), instructions, key)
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

    async def account(self, conversation_id: int, number: int) -> fates.Account:
        return await self._read_conversation(
            conversation_id, lambda rows: fates.account(rows, lookup.message_numbered(rows, number))
        )

    async def job(self, number: int) -> background.JobAccount:
        return await self._read(lambda tx: background.account(tx, number, self.now()))

    async def _read_conversation(self, conversation_id: int, read: Callable[[ConversationRows], T]) -> T:
        return await self._read(lambda tx: read(lookup.conversation(tx, conversation_id, self.now())))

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


class OperatorGateway:
    """The gateway of a command. What cannot be done raises `SetupError`, in words for the operator."""

    def __init__(self, store: Store, now: Callable[[], float] = time.time) -> None:
        self._store = store
        self._run = store.run_now
        self._now = now

    # Conversations.

    def conversations(self, limit: int) -> list[status.Summary]:
        """Lists the conversations with unfinished work, and then the latest of the others."""
        return self._run(lambda tx: lists.unfinished_first(tx, limit, self._now(), SettingsByChat()))

    def account(self, conversation_id: int | None, number: int | None) -> fates.Account:
        """Tells what became of a message. The latest conversation or message stands in for one that is not given."""

        def read(tx: Transaction) -> fates.Account:
            rows = self._rows(tx, conversation_id)
            message = rows.past.last_text() if number is None else rows.past.message_numbered(number)
            if message is None:
                last = rows.conversation.last_message
                raise SetupError(f"There is no such message. Conversation {rows.id} has {last}.")
            return fates.account(rows, message)

        return self._run(read)

    def transcript(self, conversation_id: int, session: int | None) -> transcript.Transcript:
        return self._run(lambda tx: transcript.of(self._store, self._rows(tx, conversation_id), session))

    def _rows(self, tx: Transaction, conversation_id: int | None) -> ConversationRows:
        if conversation_id is None:
            conversation = next(iter(browse.latest(tx, 1)), None)
        else:
            conversation = browse.conversation(tx, conversation_id)
        if conversation is None:
            raise SetupError("There is no such conversation. `turnkeeper sessions` lists them.")
        return ConversationRows(tx, conversation, self._now())

    # Schedules. Each method returns words that describe them.

    def schedules(self) -> list[str]:
        return [
            f"{editing.describe(one)} [conversation {one.conversation_id}]" for one in self._run(schedules.not_ended)
        ]

    def add_schedule(self, conversation_id: int, wanted: CreateSchedule, options: Options, agent: str = "") -> str:
        """Adds a schedule in the name of the admin who last wrote there, for that agent or else the chat's."""
        no_chat = f"There is no chat {conversation_id} where an admin has written. See `turnkeeper sessions`."

        def add(tx: Transaction) -> str:
            conversation = browse.conversation(tx, conversation_id)
            # Nothing can be sent to an OpenAI client later, and a job has nobody in it.
            if conversation is None or conversation.channel == "api" or conversation.job_id:
                raise SetupError(no_chat)
            rows = ConversationRows(tx, conversation, self._now())
            by = rows.past.last_from_admin()
            if by is None or by.sender_id is None:
                raise SetupError(no_chat)
            of_chat = ConversationSettings(options, conversation)
            try:
                settings = of_chat.with_agent(agent) if agent else of_chat
                schedule = editing.add(rows, wanted, by, settings)
            except ValueError as error:
                raise SetupError(f"That cannot be scheduled: {error}") from None
            if conversation.session_id and (settings.agent, settings.belongs_to) == (of_chat.agent, of_chat.belongs_to):
                schedule.link = rows.session.link.afresh()
            return editing.describe(schedule) + editing.note_on_zone(rows, schedule)

        return self._run(add)

    def change_schedule(self, number: int, how: ScheduleChange) -> str:
        return self._on_schedule(
            number, lambda rows, _: editing.change(rows, str(number), how, None), or_removed=how == "resume"
        )

    def edit_schedule(self, wanted: EditSchedule, default_zone: str) -> str:
        return self._on_schedule(wanted.number, lambda rows, one: editing.edit(rows, one, wanted, None, default_zone))

    def run_schedule(self, number: int) -> str:
        return self._on_schedule(number, due.run_now_by_operator)

    def set_check(self, number: int, check: CommandLine, warning_about: Callable[[str, str, str], str]) -> str:
        """Gives a schedule a check. `warning_about` is as in `Options`, but is first given the agent's name."""

        def give(_: ConversationRows, schedule: Schedule) -> str:
            editing.set_check(schedule, check, None)
            return editing.announce_check(
                schedule, warning_about(schedule.belongs_to, check.text, schedule.link.folder)
            )

        return self._on_schedule(number, give)

    def remove_check(self, number: int) -> str:
        return self._on_schedule(number, lambda _, schedule: editing.remove_check(schedule, None))

    def _on_schedule(
        self, number: int, act: Callable[[ConversationRows, Schedule], str], *, or_removed: bool = False
    ) -> str:
        missing = SetupError(f"There is no schedule {number}. See `turnkeeper schedules list`.")

        def change(tx: Transaction) -> str:
            if (conversation_id := schedules.conversation_of(tx, number)) is None:
                raise missing
            rows = ConversationRows(tx, conversations.lock(tx, conversation_id), self._now())
            try:
                schedule = editing.find(rows, str(number), None, or_removed=or_removed)
            except ValueError:
                raise missing from None
            try:
                return act(rows, schedule)
            except ValueError as error:
                raise SetupError(f"That did not work: {error}") from None

        return self._run(change)

    # Pushing in. `channels` are those that the gateway serves when it runs; they are not started here.

    def push(self, push: Push, options: Options, channels: Sequence[Channel]) -> Pushed:
        """Stores a post or a run for any chat, unless its id has come before."""
        _ = push.digest  # before the transaction
        try:
            _, pushed = self._run(lambda tx: storing.store(Directory(tx, options, channels), push, self._now()))
        except PushRefused as refusal:
            raise SetupError(str(refusal)) from None
        return pushed

    def rehearse(self, push: Push, options: Options, channels: Sequence[Channel]) -> tuple[str, Role | None]:
        """Returns the chat that a push would go to, and the rights of its run. Raises `PushRefused`."""
        return self._run(lambda tx: storing.rehearse(Directory(tx, options, channels), push))

    # Jobs.

    def jobs(self, limit: int) -> list[background.JobSummary]:
        """Lists the running jobs, and then the latest of the others."""
        return self._run(lambda tx: background.running_first(tx, limit, self._now()))

    def job(self, number: int) -> background.JobAccount:
        return self._about_job(lambda tx: background.account(tx, number, self._now()))

    def stop_job(self, number: int) -> bool:
        """Has the job stopped by whichever engine runs it, or next does. Returns False if it has ended already."""
        return self._about_job(lambda tx: overseeing.ask_to_stop(tx, background.numbered(tx, number), self._now()))

    def _about_job(self, operation: Callable[[Transaction], T]) -> T:
        try:
            return self._run(operation)
        except NotFound as error:
            raise SetupError(f"{error} `turnkeeper jobs` lists them.") from None

    # The updates that were set aside.

    def all_set_aside(self) -> list[SetAside]:
        updates, _ = self._run(partial(aside.latest, limit=accounts.SET_ASIDE_KEPT))
        return updates

    def set_aside(self, number: int) -> SetAside | None:
        return self._run(partial(aside.numbered, number=number))

    def replay_set_aside(self, number: int | None) -> int:
        """Has the engine try that update again, or all if no number is given. Returns how many there are."""
        return self._run(partial(aside.mark_for_replay, number=number))

    def drop_set_aside(self, number: int | None) -> int:
        """Deletes that update, or all if no number is given. Returns how many there were."""
        return self._run(partial(aside.drop, number=number))

    # People.

    def access(self) -> people.Access:
        return self._run(lambda tx: people.access(tx, self._now()))

    def approve(self, code: str) -> Pairing:
        """Lets in, as a guest, the person who was given that code."""
        return self._run(lambda tx: access.approve(tx, code, self._now()))

    def revoke(self, who: str) -> str:
        """Shuts out the person with that id or pending code, and has their jobs stopped. Returns their name."""

        def revoke(tx: Transaction) -> str:
            revoked = access.revoke(tx, who, self._now())
            for job in jobs.running_for(tx, revoked.id) if isinstance(revoked, Person) else ():
                overseeing.ask_to_stop(tx, job, self._now())
            return revoked.name

        return self._run(revoke)

    def kept_about(self, channel: str, platform_id: str) -> people.Kept:
        return self._run(lambda tx: people.kept(tx, people.subject(tx, channel, platform_id)))

    def forget(
        self, channel: str, platform_id: str, remove_files: Callable[[people.TheirFiles], None]
    ) -> people.Forgotten:
        """Ends a person's work, and erases them. `remove_files` clears the workspace, and is called twice."""
        from turnkeeper.engine.features import forgetting  # no other command should wait for these to load
        from turnkeeper.store.maintenance import erasure

        who = self._run(lambda tx: people.subject(tx, channel, platform_id))
        cuts = forgetting.halt(self._store, who, self._now())
        message_ids, turn_ids = self._run(partial(erasure.rows_in_jobs, who=who))
        theirs = people.TheirFiles(
            person_ids=who.people,
            message_ids=message_ids | {message_id for cut in cuts for message_id in cut.messages},
            turn_ids=turn_ids | {turn_id for cut in cuts for turn_id in cut.turns},
            was_posted_by_them=partial(forgetting.was_posted_by, who),
        )
        remove_files(theirs)  # before the rows, by which they are found
        forgetting.erase(self._store, who, cuts, self._now())
        stayed_silent = self._run(partial(erasure.drop_person, who=who))
        if self._store.shared:
            lingering = people.Lingering.IN_POSTGRESQL
        elif erasure.rewrite_file(self._store.database.connection):
            lingering = people.Lingering.NOWHERE
        else:
            lingering = people.Lingering.IN_SQLITE
        remove_files(theirs)  # what a tool wrote while its turn was being ended
        return people.Forgotten(wrote_meanwhile=not stayed_silent, lingering=lingering)
