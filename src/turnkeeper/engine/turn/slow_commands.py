"""Carries out the commands that are too slow for a transaction, such as /undo and /usage.

Such a command runs as a task beside the turn loop, and stays in the inbox until it is done. So /stop, and whatever else
acts at once, never waits for it. Whether other messages wait is up to its `Ordering`, as for any command.
"""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from turnkeeper.core.agent import Asker
from turnkeeper.core.channel import Chunk, Role
from turnkeeper.core.commands import reply_topic
from turnkeeper.core.record import SystemNote
from turnkeeper.core.rows import DeliveryKind, Message, MessageKind
from turnkeeper.core.speakers import speaker
from turnkeeper.core.states import State
from turnkeeper.core.turn_agent import TurnAgent
from turnkeeper.engine.commands import dispatch, registry
from turnkeeper.engine.commands.declaration import Errand, Ordering, Reply, SlowHandler
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import sign_ins
from turnkeeper.engine.runtime.node import EXPECTED, Lease
from turnkeeper.engine.turn import faults, questions
from turnkeeper.plumbing.pools import WORKING_FOR
from turnkeeper.store.queries import records

T = TypeVar("T")

INLINE_CHARS = 3000  # a longer reply is sent as a file


@dataclass(frozen=True)
class SlowTask:
    name: str  # of the command
    handler: SlowHandler
    asker: Asker
    agent: TurnAgent
    missing_agent: str
    argument: str
    in_private: bool


@dataclass(frozen=True)
class Due:
    """The slow commands whose time has come."""

    at_once: SlowTask | None  # a turn may be open
    in_order: SlowTask | None  # it is next in the inbox, and no turn is open
    question: questions.Task | None  # about a request for approval; it is no command, but is run in the same way


def due(chat: ConversationTx) -> Due:
    waiting = [parts[0] for parts in chat.rows.bundles(State.STORED, State.WAITING)]
    at_once = next((message for message in waiting if holds_up_nothing(message)), None)
    in_order = None if chat.rows.turn else next((one for one in waiting if not holds_up_nothing(one)), None)
    return Due(_as_task(chat, at_once), _as_task(chat, in_order), questions.due(chat))


def holds_up_nothing(message: Message) -> bool:
    """Returns whether the message is a command that acts at once. Only a slow one stays in the inbox."""
    return message.kind is MessageKind.COMMAND and registry.invoked_by(message).ordering is Ordering.AT_ONCE


def _as_task(chat: ConversationTx, message: Message | None) -> SlowTask | None:
    if message is None or message.kind is not MessageKind.COMMAND or not message.sender_id:
        return None
    invocation = registry.invoked_by(message)
    command = invocation.command
    if not isinstance(command.handler, SlowHandler):
        return None
    asker = Asker(chat.id, message.id, message.sender_id, admin=message.role is Role.ADMIN)
    return SlowTask(
        command.name,
        command.handler,
        asker,
        chat.settings.agent_for(message.role),
        chat.settings.missing_agent,
        invocation.argument,
        sign_ins.is_private(chat),
    )


class Running:
    """A conversation's slow commands that are under way: at most one of each kind that `Due` has."""

    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self.at_once: asyncio.Task[None] | None = None
        self.in_order: asyncio.Task[None] | None = None
        self._question: asyncio.Task[None] | None = None

    @property
    def tasks(self) -> list[asyncio.Task[None]]:
        return [task for task in (self.at_once, self.in_order, self._question) if task]

    def start(self, wanted: Due) -> None:
        self.at_once = self.at_once or self._begin(_carry_out, wanted.at_once)
        self.in_order = self.in_order or self._begin(_carry_out, wanted.in_order)
        self._question = self._question or self._begin(questions.carry_out, wanted.question)

    def drop_finished(self) -> None:
        """Raises what a task raised. Call it before `due` and never after, or a command could be started twice."""
        self.at_once, self.in_order = _unless_finished(self.at_once), _unless_finished(self.in_order)
        self._question = _unless_finished(self._question)

    def _begin(
        self, work: Callable[[Lease, T], Coroutine[Any, Any, None]], wanted: T | None
    ) -> asyncio.Task[None] | None:
        if wanted is None:
            return None
        task = asyncio.create_task(work(self._lease, wanted))
        task.add_done_callback(lambda _: self._lease.bell.set())
        return task


def _unless_finished(task: asyncio.Task[None] | None) -> asyncio.Task[None] | None:
    if task and task.done():
        task.result()  # which raises if the conversation has passed to another node
        return None
    return task


async def _carry_out(lease: Lease, task: SlowTask) -> None:
    WORKING_FOR.set(task.asker.person)
    errand = Errand(lease, task.agent, task.missing_agent, task.asker, task.argument, task.in_private)
    try:
        await lease.transact(_finish, task, await task.handler.run(errand))
    except EXPECTED:
        raise
    except Exception as error:
        await faults.contain(lease, [task.asker.message], error)


def _finish(chat: ConversationTx, task: SlowTask, outcome: str | Reply) -> None:
    message = next((message for message in chat.rows.inbox if message.id == task.asker.message), None)
    if message is None:  # its sender was shut out meanwhile
        return
    chat.move(message, State.APPLIED)
    reply, buttons = (outcome.text, outcome.buttons) if isinstance(outcome, Reply) else (outcome, ())
    if not reply:
        return
    if len(reply) <= INLINE_CHARS or buttons:
        dispatch.reply_to(chat, message, reply, buttons)
    else:
        file = Chunk(chat.options.mask(reply), file=task.handler.file_name)
        chat.queue(DeliveryKind.NOTICE, file, reply_topic(message.sender_id))
    # The model is told, or it would go on from files that are no longer so.
    if task.handler.changes_files and chat.rows.session.last_entry:
        sender = speaker(message.sender_name, message.content.tag)
        note = f"{sender} sent /{task.name}, and was told:\n{reply[:INLINE_CHARS]}"
        records.append(chat.rows, SystemNote(chat.options.mask(note), person_id=message.sender_id))
