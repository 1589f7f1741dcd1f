"""Keeps track of which web chats hold something that nobody has seen. A chat app does that for its own chats.

A chat is unread while its `last_news` is past its `last_read`. Both are numbers of its events, and both are stored, so
that every device agrees.
"""

from turnkeeper.core.channel import WEB
from turnkeeper.core.rows import Conversation, Delivery, DeliveryKind
from turnkeeper.store.queries.conversations import ConversationRows

_NEWS = (DeliveryKind.ANSWER, DeliveryKind.NOTICE, DeliveryKind.FILE)  # a request for approval is a notice


def note_sent(rows: ConversationRows, delivery: Delivery) -> None:
    """Marks the chat as unread, if the delivery whose event has just been logged is worth a look."""
    conversation = rows.conversation
    if conversation.channel == WEB and delivery.kind in _NEWS and not conversation.deletion:
        conversation.last_news = conversation.last_event
        conversation.active_at = rows.now  # a job's request comes with no message, and must move its chat up too


def mark_read(conversation: Conversation, through: int) -> None:
    """Notes that the events up to that one have been seen. The mark never moves back, nor past what has happened."""
    conversation.last_read = max(conversation.last_read, min(through, conversation.last_event))
