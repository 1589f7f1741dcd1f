"""Asks for a code before a message may grant any power, on a channel where its sender could be forged.

The code is only ever sent to the sender's real address, so whoever returns it can read what arrives there.
"""

import re
from dataclasses import replace
from hashlib import sha256
from hmac import compare_digest

from turnkeeper.core import limits
from turnkeeper.core.channel import Content
from turnkeeper.core.channel_abilities import ConfirmsByCode
from turnkeeper.core.commands import reply_topic
from turnkeeper.core.rows import Message
from turnkeeper.core.states import State
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import people

_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"  # none that look alike
_CODE_CHARS = 12
_CONFIRMATION = re.compile(r"/confirm(?:\s+(\S+))?", re.IGNORECASE)


def are_needed(chat: ConversationTx) -> bool:
    return isinstance(chat.channel, ConfirmsByCode)


def new(chat: ConversationTx) -> str:
    return "".join(chat.host.random.choices(_LETTERS, k=_CODE_CHARS))


def are_same(typed: str, expected: str) -> bool:
    return compare_digest(_digest(typed), _digest(expected))


def is_confirmation(chat: ConversationTx, content: Content) -> bool:
    return are_needed(chat) and not content.forwarded_from and bool(_CONFIRMATION.fullmatch(content.text.strip()))


def ask_to_confirm(chat: ConversationTx, message: Message, as_typed: str) -> None:
    """Refuses the command for now, and sends its sender the code that has it carried out."""
    code = new(chat)
    waiting = f"{_digest(code)} {chat.now + limits.CONFIRMATION_S} {chat.id} {message.number}"
    people.set_token(chat.tx, f"confirm-{message.sender_id}", waiting)
    message.content = replace(message.content, text=as_typed)
    chat.move(message, State.REFUSED, "it has to be confirmed with a code")
    files = "Its files will be left out, so send them in another message.\n\n" if message.content.attachments else ""
    chat.say(
        f"This was sent in your name, and has not been carried out:\n\n{as_typed}\n\n{files}"
        f"If you sent it, reply within the hour with this as your first line:\n\n/confirm {code}",
        reply_topic(message.sender_id),
    )


def confirmed(chat: ConversationTx, confirmation: Content, person_id: int) -> str | None:
    """Returns the command that waited for this confirmation, and uses its code up. None says that none did."""
    typed = confirmation.text.split()[-1]
    waiting = people.token(chat.tx, f"confirm-{person_id}")
    if waiting is None:
        return None
    digest, until, conversation_id, number = waiting.split()
    if not compare_digest(digest, _digest(typed)) or float(until) < chat.now or int(conversation_id) != chat.id:
        return None
    people.set_token(chat.tx, f"confirm-{person_id}", None)
    command = chat.rows.past.message_numbered(int(number))
    return command.content.text if command and command.sender_id == person_id else None


def turn_down(chat: ConversationTx, confirmation: Message) -> None:
    chat.move(confirmation, State.REFUSED, "its code was wrong, used or too old")
    notice = "That code is wrong, used, too old or from another thread. Send the command again for a new one."
    chat.say_sparingly("wrong code", notice)


def _digest(code: str) -> str:
    return sha256(ascii(code.upper()).encode()).hexdigest()
