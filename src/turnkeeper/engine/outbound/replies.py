"""Finds what a post replies to, for a channel on which each post has to name that."""

from turnkeeper.core.channel import RepliedTo
from turnkeeper.core.channel_abilities import NamesWhatItAnswers
from turnkeeper.core.rows import Delivery, DeliveryKind
from turnkeeper.engine.conversation import alerts
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import exchanges


def replied_to(chat: ConversationTx, delivery: Delivery) -> RepliedTo | None:
    if not isinstance(chat.channel, NamesWhatItAnswers):
        return None
    is_unasked = delivery.message or delivery.job_id or (delivery.topic or "").startswith(alerts.TOPIC)
    if is_unasked and not chat.conversation.thread:  # it begins a subject of its own
        return None
    of_its_turn = delivery.turn_id is not None and delivery.kind is not DeliveryKind.NOTICE
    if not (found := exchanges.replied_to(chat.tx, delivery, of_its_turn=of_its_turn)):
        return None
    first, last = found
    return RepliedTo(last.platform_id, first.platform_id, last.content.subject)
