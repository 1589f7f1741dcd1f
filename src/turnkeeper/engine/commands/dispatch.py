"""Checks a command's right, carries it out, and replies."""

from collections.abc import Sequence

from turnkeeper.core import limits
from turnkeeper.core.channel import Button, Role
from turnkeeper.core.commands import Right, reply_topic
from turnkeeper.core.rows import Message
from turnkeeper.core.states import State
from turnkeeper.engine.commands.declaration import Handler, Invocation
from turnkeeper.engine.conversation.transaction import ConversationTx


def turn_down(chat: ConversationTx, message: Message, invocation: Invocation) -> bool:
    """Refuses the command if its sender lacks the right, or has flooded the outbox. Returns whether it did."""
    command = invocation.command
    if not command.urgent and _floods(chat, message):
        chat.move(message, State.REFUSED, "too many replies were waiting to be sent")
        notice = "Too many replies are waiting to be sent, so I am skipping commands until they have gone."
        chat.say_once("flood", notice)
        return True
    if chat.settings.grants(message.role, invocation.right):
        return False
    chat.move(message, State.APPLIED, "its sender lacks the right, so it changed nothing")
    what = "use" if invocation.right is command.right else "change anything with"
    where = " in a group" if invocation.right is Right.WHOLE_CHAT else ""
    reply_to(chat, message, f"Only an admin can {what} /{command.name}{where}.")
    return True


def apply(chat: ConversationTx, message: Message, handler: Handler, argument: str) -> None:
    """Carries out a command that `turn_down` has let through."""
    chat.move(message, State.APPLIED)
    if reply := handler(chat, message, argument):
        reply_to(chat, message, reply)


def reply_to(chat: ConversationTx, message: Message, text: str, buttons: Sequence[Button] = ()) -> None:
    """Answers a command, unless its sender has flooded the outbox."""
    if not _floods(chat, message):
        chat.say(text, reply_topic(message.sender_id), buttons)


def _floods(chat: ConversationTx, message: Message) -> bool:
    if not chat.has_room_for(message.role):
        return True
    if message.role is Role.ADMIN:
        return False
    theirs = [delivery for delivery in chat.rows.outbox.all() if delivery.topic == reply_topic(message.sender_id)]
    return len(theirs) >= limits.GUEST_REPLIES
