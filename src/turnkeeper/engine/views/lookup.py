"""Finds the conversation or the message that a caller has named, or says which name was wrong."""

from turnkeeper.core.channel import Address
from turnkeeper.core.rows import Message
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse, conversations, pushes
from turnkeeper.store.queries.conversations import ConversationRows


class NotFound(Exception):
    """There is no such conversation, message or file. `key` says which of the caller's values led to nothing."""

    def __init__(self, text: str, key: str) -> None:
        super().__init__(text)
        self.key = key


def conversation(tx: Transaction, conversation_id: int, now: float) -> ConversationRows:
    found = browse.conversation(tx, conversation_id)
    if found is None:
        raise NotFound(f"There is no conversation {conversation_id}.", "id")
    return ConversationRows(tx, found, now)


def chat(tx: Transaction, address: Address, now: float) -> ConversationRows:
    found = conversations.find(tx, address)
    if found is None:
        raise NotFound(f"There is no chat {address.chat}. It may have been deleted.", "name")
    return ConversationRows(tx, found, now)


def mistaken_for(tx: Transaction, address: Address) -> Address | None:
    """Returns the chat whose number or id is the name in that address, unless the address has a conversation."""
    other = None if conversations.find(tx, address) else pushes.with_number_or_id(tx, address.chat)
    return other.address if other else None


def message(tx: Transaction, address: Address, platform_id: str, now: float) -> tuple[ConversationRows, Message]:
    """Returns the conversation at that address, and its message with the id that its sender gave it."""
    if found := conversations.find(tx, address):
        rows = ConversationRows(tx, found, now)
        if named := rows.past.message_with_platform_id(platform_id):
            return rows, named
    raise NotFound(f"The conversation {address.chat} has no message {platform_id}.", "id")


def message_numbered(rows: ConversationRows, number: int) -> Message:
    found = rows.past.message_numbered(number)
    if found is None:
        raise NotFound(f"That conversation has no message {number}.", "number")
    return found
