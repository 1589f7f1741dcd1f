"""Counts the tokens that a person uses in a day, and holds them to the daily cap."""

from datetime import datetime, time, timedelta

from turnkeeper.core.record import Usage
from turnkeeper.core.retry import Park
from turnkeeper.core.text import local
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import people, tokens_used


def over_cap(chat: ConversationTx) -> Park | None:
    """Returns a reason to park if whoever began the turn has reached the daily cap."""
    cap, turn = chat.options.daily_tokens, chat.rows.turn
    if not (cap and turn and turn.initiator_id):
        return None
    used = on_day(chat, turn.initiator_id, 0)
    if used.read + used.written < cap:
        return None
    cause = f"You have used {used.read + used.written:,} tokens today, and the daily cap is {cap:,}."
    return Park(cause, until=midnight(chat, -1).timestamp())


def on_day(chat: ConversationTx, person_id: int, days_ago: int) -> Usage:
    """Returns the tokens that a person's linked accounts used that many days ago."""
    accounts = [person.id for person in people.linked_accounts(chat.tx, person_id)]
    start, end = midnight(chat, days_ago), midnight(chat, days_ago - 1)
    return tokens_used.by(chat.tx, accounts, start.timestamp(), end.timestamp())


def midnight(chat: ConversationTx, days_ago: int) -> datetime:
    """Returns when that day began. Days are the gateway's, or a change of zone would renew the cap."""
    now = local(chat.now, chat.options.zone)
    return datetime.combine(now.date() - timedelta(days_ago), time(), now.tzinfo if chat.options.zone else None)
