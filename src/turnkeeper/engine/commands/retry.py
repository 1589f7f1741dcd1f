"""/retry, which tries parked messages again and resends answers that could not be delivered."""

from turnkeeper.core.commands import Right
from turnkeeper.core.duties import Duty
from turnkeeper.core.rows import Message
from turnkeeper.core.states import State
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation import turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import revival
from turnkeeper.store.queries import browse


def _retry(chat: ConversationTx, message: Message, _: str) -> str:
    senders = {one.sender_id for one in chat.rows.inbox if one.state in (State.TAKEN, State.JOINED, State.PARKED)}
    senders = senders or {one.sender_id for one in browse.undeliverable(chat.tx, chat.id)}
    if senders and message.sender_id not in senders and not chat.settings.grants(message.role, Right.WHOLE_CHAT):
        return "Those messages are someone else's. Only their sender, or an admin, can retry them."
    said = revival.revive(chat.rows)
    chat.effects.wake(Duty.SEND)
    if chat.conversation.parked_until:
        turns.take_up(chat, "by /retry")
    return said or ("I am already working on it." if chat.rows.turn else "There is nothing to try again.")


RETRY = ChatCommand("retry", "Try unanswered messages again", _retry)
