"""Acts on a platform's word that a post which it had taken did not arrive."""

import logging

from turnkeeper.core.channel import Channel
from turnkeeper.engine.conversation import alerts
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.outbound import sender
from turnkeeper.engine.runtime.node import Node
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance.traces import ERASED
from turnkeeper.store.queries import conversations, unsent

log = logging.getLogger(__name__)


def note(node: Node, channel: Channel, post_id: str, cause: str, tx: Transaction) -> tuple[ConversationTx | None, None]:
    """Marks the post as undeliverable and tells the admins, if it counts as sent and has not been erased."""
    found = unsent.taken_as_sent(tx, channel.name, channel.account, post_id)
    if found is None:
        return None, None
    chat = node.open(tx, conversations.lock(tx, found.conversation_id))
    # It is read again now that its conversation is locked, since it may have changed meanwhile.
    delivery = unsent.taken_as_sent(tx, channel.name, channel.account, post_id)
    if delivery is None or delivery.chunk.text == ERASED:
        return None, None
    log.warning("A post in conversation %d did not arrive: %s.", chat.id, cause)
    sender.mark_undeliverable(chat, delivery, cause)
    delivery.tried_at = chat.now  # which gives a resend a new id, so that this bounce cannot count against that too
    if not (delivery.topic or "").startswith(alerts.TOPIC):  # or each alert that bounces would bring another
        _tell_admins(chat, cause)
    return chat, None


def _tell_admins(chat: ConversationTx, cause: str) -> None:
    """If the post was for an admin, the alert may bounce too. So it then goes by another channel, if there is one."""
    address, admins = chat.conversation.address, alerts.admins_chats(chat.host, chat.tx)
    was_for_admin = any((one.channel, one.address.chat) == (address.channel, address.chat) for one in admins)
    not_on = address.channel if was_for_admin and any(one.channel != address.channel for one in admins) else ""
    text = f"A reply to {address.chat} on {address.channel} did not arrive ({cause}). See `turnkeeper why {chat.id}`."
    alerts.tell(chat.host, chat.tx, chat, f"bounce {chat.id}", text, not_on=not_on, scene=alerts.Scene.UNTOLD)
