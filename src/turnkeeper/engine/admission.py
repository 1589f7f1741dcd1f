"""Stored first, stored once: how a message enters the inbox."""

import asyncio
import json
import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from turnkeeper.core import commands, limits
from turnkeeper.core.channel import Address, Channel, Content, Incoming, Role, Shared
from turnkeeper.core.commands import Command
from turnkeeper.core.compose import attachments
from turnkeeper.core.context import View
from turnkeeper.core.errors import SetupError
from turnkeeper.core.record import Response, Said
from turnkeeper.core.rows import Message, MessageKind
from turnkeeper.core.states import Mode, State
from turnkeeper.engine import access
from turnkeeper.engine.chat import Chat
from turnkeeper.engine.node import Fenced, Node
from turnkeeper.store import accounts, ledger, notes
from turnkeeper.store.transaction import Transaction

log = logging.getLogger(__name__)

HISTORY = 1000  # entries that a channel can ask for
PARTS_APART_S = 3  # by the platform's clock, which may count whole seconds


class Admission:
    """The `Inbox` that one channel is handed."""

    def __init__(self, node: Node, channel: Channel, epoch: int) -> None:
        self._node, self._account, self._epoch = node, (channel.name, channel.account), epoch
        self._sole = not isinstance(channel, Shared)

    async def admit(self, messages: Sequence[Incoming]) -> None:
        # Submitted together, so that no driver sees half of a batch.
        commits = [self._node.commit(partial(self._admit, incoming)) for incoming in messages]
        for incoming, result in zip(messages, await asyncio.gather(*commits, return_exceptions=True), strict=True):
            if isinstance(result, Fenced | SetupError):
                raise result
            if isinstance(result, BaseException):
                await self.set_aside(json.dumps(incoming, default=vars).encode(), repr(result))

    async def set_aside(self, update: bytes, cause: str) -> None:
        cause, now = self._node.options.mask(cause), self._node.now()
        await self._node.store.submit(lambda tx: accounts.set_aside(tx, *self._account, update, cause, now))
        log.error("An update from %s could not be processed and was set aside: %s", self._account[0], cause)

    async def quiet(self, address: Address) -> None:
        await self._node.store.submit(lambda _: None)  # after any admission that is on its way
        while busy := [
            task
            for (job, _), (lease, task) in self._node.workers.items()
            if lease.address == address and job != "summarise"
        ]:
            await asyncio.wait(busy)

    async def history(self, address: Address) -> list[tuple[bool, str]]:
        def read(tx: Transaction) -> list[tuple[bool, str]]:
            chat = self._node.chat(tx, ledger.conversation_at(tx, address))
            bodies = (entry.body for entry in chat.record(View(through=chat.session.last_entry - HISTORY)))
            talk = [(isinstance(b, Said), b.text) for b in bodies if isinstance(b, Said | Response) and b.text]
            return [(from_person, self._node.options.mask.content(text)) for from_person, text in talk]

        return await self._node.store.submit(read)

    def _admit(self, incoming: Incoming, tx: Transaction) -> tuple[Chat | None, None]:
        if self._sole and accounts.poller_epoch(tx, *self._account) != self._epoch:
            raise Fenced
        return admit(self._node, tx, incoming), None


def admit(node: Node, tx: Transaction, incoming: Incoming, files: Sequence[bytes] = ()) -> Chat | None:
    """None if nothing was stored. `files` are the attachments, where they came with the message."""
    if ledger.is_stored(tx, _key(incoming)):
        return None
    sender = access.identify(tx, node.options, incoming)
    claims = (sender is None or sender.role is Role.GUEST) and access.claims_admin(tx, incoming)
    if not (sender or claims or access.may_request_pairing(tx, incoming, node.now())):
        return None
    chat = node.chat(tx, ledger.conversation_at(tx, incoming.address))
    belongs(chat, incoming, sender)
    if sender and not claims:
        message = _accept(chat, incoming, sender)
        for (path, _), data in zip(attachments(message), files, strict=False):
            chat.attach(message.id, path, data)
        return chat
    # Only its key is kept, so that it is known if it comes again.
    message = _store(chat, replace(incoming, content=Content()), None, MessageKind.COMMAND)
    if claims:
        chat.move(message, State.APPLIED)
        chat.say("You are now the admin. Send a message to begin, or /help for the commands.")
    else:
        chat.move(message, State.REFUSED, "its sender had not been let in")
        chat.receipts.clear()
        access.request_pairing(chat, incoming, node.random)
    return chat


def belongs(chat: Chat, incoming: Incoming, sender: access.Sender | None) -> None:
    """A private chat is its sender's. A group's new topic is as personal as the rest of it."""
    conversation = chat.conversation
    conversation.private |= incoming.private
    if incoming.private and sender:
        conversation.person_id = conversation.person_id or sender.person.id
    elif not conversation.private and not conversation.last_message:
        conversation.person_id = notes.topics(chat.tx, conversation)[0].person_id


def _key(incoming: Incoming) -> str:
    address, kind = incoming.address, "edit" if incoming.revision else "message"
    return json.dumps([address.channel, address.account, address.chat, kind, incoming.platform_id, incoming.revision])


def _accept(chat: Chat, incoming: Incoming, sender: access.Sender) -> Message:
    content, mode, command = _read(chat, incoming.content, sender)
    kind = MessageKind.EDIT if incoming.revision else MessageKind.COMMAND if command else MessageKind.TEXT
    ahead = [m for m in chat.inbox if m.kind is not MessageKind.EDIT and m.state not in (State.TAKEN, State.JOINED)]
    message = _store(chat, replace(incoming, content=content), sender, kind)
    message.mode = mode
    waits = kind is MessageKind.TEXT or (kind is MessageKind.COMMAND and command and command.changes_session)
    if waits and len(ahead) >= limits.INBOX:
        chat.move(message, State.REFUSED, f"{limits.INBOX} messages were already waiting")
        notice = f"{limits.INBOX} messages are waiting already, so I cannot take more. Send it again later, or /stop."
        chat.say_sparingly("full", notice, times=1)
    elif kind is MessageKind.TEXT and content.unreadable and not content.text:
        chat.move(message, State.REFUSED, f"I cannot read {content.unreadable}")
        works = "An admin can set TURNKEEPER_TRANSCRIBER." if content.is_speech else "Text, photos and files work."
        chat.say_sparingly(content.unreadable, f"I cannot read {content.unreadable}. {works}")
    else:
        if kind is MessageKind.TEXT and ahead and _continues(ahead[-1], message):
            message.bundle = ahead[-1].bundle
        chat.wakes.append("drive")
    return message


def _read(chat: Chat, content: Content, sender: access.Sender) -> tuple[Content, Mode | None, Command | None]:
    """As a command, or else as a message, which may name its mode or a skill."""
    content = replace(content, zone=sender.person.zone or chat.options.zone)
    if content.is_speech:
        content = replace(content, unreadable="") if chat.options.hears else content
    command = None if content.forwarded_from or content.attachments else commands.parse(content.text)
    if command and command.name in (Mode.STEER, Mode.QUEUE) and command.argument:
        return replace(content, text=command.argument), Mode(command.name), None
    if (own := _agents_command(chat, content, sender)) is not None:
        return replace(content, text=own), Mode.QUEUE, None
    word = None if content.forwarded_from else re.match(r"/([\w-]{1,64})(?!\S)", content.text)
    if word and word[1].lower() not in commands.MENU and (skill := chat.options.skill(word[1])):
        return replace(content, skill=skill), None, None
    return content, None, command


def _agents_command(chat: Chat, content: Content, sender: access.Sender) -> str | None:
    """A hosted agent's own command is a message with a turn to itself. Two slashes reach one that we have too."""
    found = re.match(r"/(/?)([\w:-]+)(?!\S)", content.text)
    if not found or content.forwarded_from or content.attachments or not chat.hosted_for(sender.role):
        return None
    known = chat.link.commands
    theirs = found[2] in known or not known
    if found[1] or (theirs and (found[2].lower() not in commands.MENU or found[2] == "compact")):
        return content.text[len(found[1]) :]
    return None


def _continues(previous: Message, message: Message) -> bool:
    """A forward's comment may come before it, and holds nothing; the last part of a paste is short."""
    return (
        previous.kind is MessageKind.TEXT
        and message.mode is None
        and previous.state in (State.STORED, State.WAITING)
        and previous.sender_id == message.sender_id
        and abs(message.sent_at - previous.sent_at) <= PARTS_APART_S
        and bool(previous.held_until or message.content.forwarded_from)
    )


def _store(chat: Chat, incoming: Incoming, sender: access.Sender | None, kind: MessageKind) -> Message:
    message = Message(
        key=_key(incoming),
        kind=kind,
        platform_id=incoming.platform_id,
        reply_to=incoming.reply_to,
        sender_id=sender.person.id if sender else None,
        sender_name=incoming.sender_name,
        role=sender.role if sender else None,
        content=incoming.content,
        sent_at=incoming.sent_at,
        held_until=chat.now + limits.HOLD_S if incoming.part and kind is MessageKind.TEXT else 0,
    )
    return chat.store(message)
