"""Puts a message into its conversation's inbox. It is stored before anything else happens, and only once."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from turnkeeper.core import limits, sign_in, speakers
from turnkeeper.core.channel import Content, Incoming, Role
from turnkeeper.core.channel_abilities import IgnoresStrangers
from turnkeeper.core.compose import attachments
from turnkeeper.core.duties import Duty
from turnkeeper.core.rows import Message, MessageKind, Person
from turnkeeper.core.states import Mode, State
from turnkeeper.engine.commands import registry
from turnkeeper.engine.commands.declaration import Invocation, Ordering
from turnkeeper.engine.conversation import access, acp_sessions, alerts, codes, moved_chats, pairing
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import sign_ins
from turnkeeper.engine.inbound import groups, loops, quotes
from turnkeeper.engine.runtime.node import Node
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, notes, overheard, stored_files

log = logging.getLogger(__name__)

ANONYMOUS_NOTICE_S = 3600.0


def admit(node: Node, tx: Transaction, incoming: Incoming, files: Sequence[bytes] = ()) -> ConversationTx | None:
    """Stores the message if it is new and for us, and returns the conversation that was changed, if any was.

    `files` are the attachments' bytes, where they came with the message.
    """
    if conversations.is_stored(tx, incoming.key):
        return None
    pasted = sign_in.returned_address(incoming.content.text)
    incoming = sign_ins.without_addresses(incoming)
    if incoming.revision:
        return _admit_change(node, tx, incoming)
    if overheard.find(tx, incoming.key):  # what was passed over once stays so, if the platform gives it again
        return None
    sender, said_at = access.identify(tx, node.options, incoming), incoming.address
    claims = (sender is None or sender.role is Role.GUEST) and access.claims_admin(tx, incoming)
    if not incoming.private and not claims:
        if (address := groups.address_for(node, tx, incoming, sender)) is None:
            groups.overhear(tx, incoming)
            return _turn_away_anonymous(node, tx, incoming) if sender is None else None
        incoming = replace(incoming, address=address)
    if not (sender or claims or _may_request_pairing(node, tx, incoming)):
        groups.overhear(tx, incoming)
        return None
    chat = node.open(tx, conversations.find_or_add(tx, incoming.address))
    belongs(chat, incoming, sender)
    if sender and not claims:
        incoming = quotes.without_copy(chat, incoming)
        message = _accept(chat, sign_ins.as_command(incoming) if pasted else incoming, sender)
        if pasted:
            sign_ins.keep_pasted(chat, message, pasted)
        if message.kind is MessageKind.TEXT:
            quotes.add_quote(chat, message)
            groups.add_context(chat, message, incoming, said_at)
        for (path, _), data in zip(attachments(message), files, strict=False):
            stored_files.put(chat.tx, message.id, path, data)
        return chat
    # Only its key is kept, so that it is known if it comes again.
    message = _store(chat, replace(incoming, content=Content()), None, MessageKind.COMMAND)
    if claims:
        chat.move(message, State.APPLIED)
        chat.say("You are now the admin. Send a message to begin, or /help for the commands.")
    else:
        chat.move(message, State.REFUSED, "its sender had not been let in")
        chat.effects.receipts.clear()
        asks = access.request_pairing(chat, incoming, node.random)
        alerts.tell(node, tx, chat, "pairing", pairing.notice(asks), times=3, buttons=pairing.buttons(asks))
    return chat


def _may_request_pairing(node: Node, tx: Transaction, incoming: Incoming) -> bool:
    channel = node.channels.get((incoming.address.channel, incoming.address.account))
    if isinstance(channel, IgnoresStrangers):
        log.warning(
            "%s:%s is not let in, so their message gets no reply.", incoming.address.channel, incoming.sender_id
        )
        return False
    return access.may_request_pairing(tx, incoming, node.now())


def _turn_away_anonymous(node: Node, tx: Transaction, incoming: Incoming) -> ConversationTx | None:
    """Tells an anonymous sender why they get no answer.

    A stranger in a group gets no reply, but this may well be someone who is let in.
    """
    if not (incoming.anonymous and incoming.addressed):
        return None
    chat = node.open(tx, conversations.find_or_add(tx, incoming.address))
    notice = (
        "I cannot tell who posts anonymously or as a channel, so I answer that only in a group that is open to all. "
        "Please send it under your own name."
    )
    chat.say_sparingly("anonymous", notice, times=3, seconds=ANONYMOUS_NOTICE_S)
    return chat


def _admit_change(node: Node, tx: Transaction, change: Incoming) -> ConversationTx | None:
    """Stores an edit or a deletion where its message went, in the name of that message's sender."""
    original = conversations.message_keyed(tx, replace(change, revision="").key)
    if original is None:
        groups.amend(tx, change)
    if not (original and original.sender_id and original.role):
        return None
    person = tx.get(Person, original.sender_id)
    place = moved_chats.settings_of(tx, node.options.chats, change.address)
    if not (change.content.deleted or access.role_now(tx, node.options, person, place)):
        return None
    chat = node.open(tx, conversations.lock(tx, original.conversation_id))
    _accept(chat, replace(change, sender_name=original.sender_name), access.Sender(person, original.role))
    return chat


def belongs(chat: ConversationTx, incoming: Incoming, sender: access.Sender | None) -> None:
    """Notes whose the conversation is.

    A private chat is its sender's, and a group's new topic is as personal as the rest of the group.
    """
    conversation = chat.conversation
    conversation.private |= incoming.private
    if incoming.private and sender:
        conversation.person_id = conversation.person_id or sender.person.id
    elif not conversation.private and not conversation.last_message:
        conversation.person_id = notes.conversations_of_chat(chat.tx, conversation)[0].person_id


def _accept(chat: ConversationTx, incoming: Incoming, sender: access.Sender) -> Message:
    """Stores the message of someone who is let in, and wakes the turn loop unless it has to be refused."""
    is_confirmation = codes.is_confirmation(chat, incoming.content)
    confirmed = codes.confirmed(chat, incoming.content, sender.person.id) if is_confirmation else None
    content = replace(incoming.content, text=confirmed, attachments=()) if confirmed else incoming.content
    content, mode, invocation = _read(chat, content, sender)
    if not chat.conversation.private:
        content = replace(content, tag=speakers.tag(incoming.sender_id))
    kind = MessageKind.COMMAND if invocation else MessageKind.TEXT
    if incoming.revision:
        kind = MessageKind.EDIT
    previous = _last_outside_turn(chat)
    message = _store(chat, replace(incoming, content=content), sender, kind)
    message.mode = mode
    if loops.refuse(chat, message) or _refuse(chat, message, invocation):
        return message
    if is_confirmation and not confirmed:
        codes.turn_down(chat, message)
        return message
    if codes.are_needed(chat) and not confirmed and _grants_power(chat, message, invocation):
        codes.ask_to_confirm(chat, message, incoming.content.text)
        return message
    if kind is MessageKind.TEXT:
        if content.unreadable and not content.is_speech:  # speech is told of when it is fetched
            chat.say_sparingly(content.unreadable, f"I cannot read {content.unreadable}, so I go by the rest.")
        if previous and _continues(previous, message):
            message.bundle = previous.bundle
    chat.effects.wake(Duty.DRIVE)
    return message


def _grants_power(chat: ConversationTx, message: Message, invocation: Invocation | None) -> bool:
    """Returns whether the message is a command that could do what otherwise takes an approval."""
    if invocation:
        has_right = chat.settings.grants(message.role, invocation.right)
        return has_right and invocation.command.grants_power(invocation.argument)
    # Nobody can tell what an ACP agent's own command does.
    return message.content.text.lstrip().startswith("/") and chat.settings.uses_acp(message.role)


def _refuse(chat: ConversationTx, message: Message, invocation: Invocation | None) -> bool:
    """Refuses a message that there is no room for, or of which nothing can be read. Returns whether it did."""
    content, is_text = message.content, message.kind is MessageKind.TEXT
    keeps_place = message.kind is MessageKind.COMMAND and invocation and invocation.ordering is not Ordering.AT_ONCE
    if (is_text or keeps_place) and _queued(chat, message) >= limits.INBOX:
        chat.move(message, State.REFUSED, f"{limits.INBOX} messages were already waiting")
        notice = f"{limits.INBOX} messages are waiting already, so I cannot take more. Send it again later, or /stop."
        chat.say_sparingly("full", notice, times=1)
    elif is_text and not chat.has_room_for(message.role):
        chat.move(message, State.REFUSED, "too many replies were waiting to be sent")
        chat.say_once("outbox", "Too many replies are waiting to be sent, so I cannot take more. Send it again later.")
    elif is_text and content.unreadable and not content.text:
        chat.move(message, State.REFUSED, f"I cannot read {content.unreadable}")
        works = "An admin can set TURNKEEPER_TRANSCRIBER." if content.is_speech else "Text, photos and files work."
        chat.say_sparingly(content.unreadable, f"I cannot read {content.unreadable}. {content.advice or works}")
    return message.state is State.REFUSED


def _last_outside_turn(chat: ConversationTx) -> Message | None:
    """Returns the inbox's last message or command that the open turn has not taken."""
    for message in reversed(chat.rows.inbox):
        if message.kind is not MessageKind.EDIT and message.state not in (State.TAKEN, State.JOINED):
            return message
    return None


def _queued(chat: ConversationTx, new: Message) -> int:
    """Counts the messages that wait, or have joined the turn. Guests' do not take up an admin's room."""
    need_no_turn = (MessageKind.EDIT, MessageKind.POST)
    others = [message for message in chat.rows.inbox if message is not new and message.kind not in need_no_turn]
    opener = next((message for message in others if message.state is State.TAKEN), None)
    queued = [message for message in others if message is not opener]
    return len([message for message in queued if message.role is Role.ADMIN] if new.role is Role.ADMIN else queued)


class _Reading(NamedTuple):
    content: Content
    mode: Mode | None = None  # if the message names its own
    invocation: Invocation | None = None  # if it is one of our commands


def _read(chat: ConversationTx, content: Content, sender: access.Sender) -> _Reading:
    """Reads the content as a command, or else as a message, which may name its mode or a skill."""
    content = replace(content, zone=sender.person.zone or content.zone or chat.options.zone)
    if content.is_speech and chat.options.hears:
        content = replace(content, unreadable="")
    invocation = None if content.forwarded_from or content.attachments else registry.parse(content.text)
    if invocation and invocation.command.sends_text_as and invocation.argument:
        return _Reading(replace(content, text=invocation.argument), mode=invocation.command.sends_text_as)
    if (own := _agents_command(chat, content, sender)) is not None:
        return _Reading(replace(content, text=own), mode=Mode.QUEUE)
    word = None if content.forwarded_from else re.match(r"/([\w-]{1,64})(?!\S)", content.text)
    if word and word[1].lower() not in registry.COMMANDS and (skill := chat.options.skill(word[1])):
        return _Reading(replace(content, skill=skill, belongs_to=chat.settings.belongs_to))
    return _Reading(content, invocation=invocation)


def _agents_command(chat: ConversationTx, content: Content, sender: access.Sender) -> str | None:
    """Returns the text of an ACP agent's own command, if the message is one.

    Two slashes reach a command whose name we have too.
    """
    found = re.match(r"/(/?)([\w:-]+)(?!\S)", content.text)
    if not found or content.forwarded_from or content.attachments or not chat.settings.uses_acp(sender.role):
        return None
    known = acp_sessions.of_conversation(chat).commands
    theirs, ours = found[2] in known or not known, registry.COMMANDS.get(found[2].lower())
    if found[1] or (theirs and (ours is None or ours.yields_to_acp)):
        return content.text[len(found[1]) :]
    return None


def _continues(previous: Message, message: Message) -> bool:
    """Returns whether the message is a further part of the previous one.

    The last part of a paste is short, and a forward's comment may come before the forward, so only one of the two need
    look like a part.
    """
    return (
        previous.kind is MessageKind.TEXT
        and message.mode is None
        and previous.state in (State.STORED, State.WAITING)
        and previous.sender_id == message.sender_id
        and abs(message.sent_at - previous.sent_at) <= groups.PARTS_APART_S
        and bool(previous.held_until or message.content.forwarded_from)
    )


def _store(chat: ConversationTx, incoming: Incoming, sender: access.Sender | None, kind: MessageKind) -> Message:
    message = Message(
        key=incoming.key,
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
    return chat.rows.store(message)
