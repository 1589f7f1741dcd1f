"""Ends an exchange with a program that answers whatever we send, on a channel where it can pass for a person."""

from turnkeeper.core.channel import LimitsSenders, Rate
from turnkeeper.core.rows import Message
from turnkeeper.core.states import State
from turnkeeper.core.text import duration
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import exchanges

DAY_S = 24 * 3600


def refuse(chat: ConversationTx, message: Message) -> bool:
    """Refuses a message whose sender has written too often. Returns whether it did.

    Only the first of a run of refusals is told of, since a program would answer each notice too.
    """
    if not isinstance(chat.channel, LimitsSenders):
        return False
    reached = next((rate for rate in chat.channel.sender_rates if _is_reached(chat, message, rate)), None)
    if reached is None:
        return False
    where = " in this thread" if reached.each_thread else ""
    span = f"{reached.seconds / DAY_S:.0f} days" if reached.seconds > DAY_S else duration(reached.seconds)
    cause = f"{reached.count} messages{where} within {span}"
    was_told = exchanges.last_is_over_limit(chat.tx, chat.conversation, message, in_thread=reached.each_thread)
    chat.move(message, State.REFUSED, f"{exchanges.OVER_LIMIT} {cause}")
    if not was_told:
        way_on = "Start a new thread to go on." if reached.each_thread else "Write again later."
        chat.say(
            f"I did not read that, since you have sent {cause}, as an automatic responder would. "
            f"I will not answer more for now, nor say this again. {way_on}"
        )
    return True


def _is_reached(chat: ConversationTx, message: Message, rate: Rate) -> bool:
    since = chat.now - rate.seconds
    return exchanges.count_before(chat.tx, chat.conversation, message, since, in_thread=rate.each_thread) >= rate.count
