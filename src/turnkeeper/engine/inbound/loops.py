"""Ends an exchange with a program that answers whatever we send, on a channel where it can pass for a person."""

from turnkeeper.core.channel import Rate
from turnkeeper.core.channel_abilities import LimitsSenders
from turnkeeper.core.rows import Message, MessageKind
from turnkeeper.core.states import State
from turnkeeper.core.text import duration
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import exchanges

DAY_S = 24 * 3600


def refuse(chat: ConversationTx, message: Message) -> bool:
    """Refuses a message whose sender has written too often. Returns whether it did.

    Only the first of a run of refusals for one cause is told of, since a program would answer each notice too.
    """
    if not isinstance(chat.channel, LimitsSenders):
        return False
    if reached := next((rate for rate in chat.channel.sender_rates if _is_reached(chat, message, rate)), None):
        in_thread = reached.each_thread
        span = f"{reached.seconds / DAY_S:.0f} days" if reached.seconds > DAY_S else duration(reached.seconds)
        cause = f"{reached.count} messages{' in this thread' if in_thread else ''} within {span}"
        way_on = "Start a new thread to go on." if in_thread else "Write again later."
    elif _never_replies(chat, message, most := chat.channel.most_in_a_row):
        in_thread = False
        cause = f"{most} messages in a row that reply to none of mine"
        way_on = "Send yours again as a reply to this one to go on."
    elif _never_commands(chat, message, most):
        in_thread = True
        cause = f"{most} messages in a row in this thread with no command among them"
        way_on = "To go on here, send /status, and then your message again."
    else:
        return False
    reason = f"{exchanges.OVER_LIMIT} {cause}"
    was_told = exchanges.last_was_refused_for(chat.tx, chat.conversation, message, reason, in_thread=in_thread)
    chat.move(message, State.REFUSED, reason)
    if not was_told:
        chat.say(
            f"I did not read that, since you have sent {cause}, as an automatic responder would. "
            f"I will not answer more for now, nor say this again. {way_on}"
        )
    return True


def _is_reached(chat: ConversationTx, message: Message, rate: Rate) -> bool:
    since = chat.now - rate.seconds
    return exchanges.count_before(chat.tx, chat.conversation, message, since, in_thread=rate.each_thread) >= rate.count


def _never_replies(chat: ConversationTx, message: Message, most: int) -> bool:
    return not message.reply_to and exchanges.count_since_reply(chat.tx, chat.conversation, message) >= most


def _never_commands(chat: ConversationTx, message: Message, most: int) -> bool:
    is_command = message.kind is MessageKind.COMMAND
    return not is_command and exchanges.count_since_command(chat.tx, chat.conversation, message) >= most
