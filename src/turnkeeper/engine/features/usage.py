"""Tokens: `/usage`, and the daily cap."""

from datetime import datetime, time, timedelta

from turnkeeper.core.record import Usage
from turnkeeper.core.retry import Park
from turnkeeper.core.rows import Message
from turnkeeper.core.text import local
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import people, tokens_used

DAYS = 7


def over_cap(chat: ConversationTx) -> Park | None:
    """A turn counts against whoever began it. Days are the gateway's, or a change of zone would renew the cap."""
    cap, turn = chat.options.daily_tokens, chat.turn
    if not (cap and turn and turn.initiator_id):
        return None
    used = _on_day(chat, turn.initiator_id, 0)
    if used.read + used.written < cap:
        return None
    cause = f"You have used {used.read + used.written:,} tokens today, and the daily cap is {cap:,}."
    return Park(cause, until=_midnight(chat, -1).timestamp())


def command(chat: ConversationTx, message: Message, _: str) -> str:
    assert message.sender_id
    sessions = ((session, tokens_used.in_session(chat.tx, session.id)) for session in chat.latest_sessions(3))
    lines = [f"Session {session.number}: {_words(used)}" for session, used in sessions if used != Usage()]
    days = ((ago, _on_day(chat, message.sender_id, ago)) for ago in range(DAYS))
    lines += [f"You, {_midnight(chat, ago):%a %Y-%m-%d}: {_words(used)}" for ago, used in days if used != Usage()]
    cap = [f"The daily cap is {chat.options.daily_tokens:,}."] if chat.options.daily_tokens else []
    return "\n".join([*(lines or ["No tokens have been used lately."]), *cap])


def _words(used: Usage) -> str:
    return f"{used.read - used.cached:,} read, {used.cached:,} cached, {used.written:,} written"


def _on_day(chat: ConversationTx, person_id: int, ago: int) -> Usage:
    circle = [person.id for person in people.linked_accounts(chat.tx, person_id)]
    return tokens_used.by(chat.tx, circle, _midnight(chat, ago).timestamp(), _midnight(chat, ago - 1).timestamp())


def _midnight(chat: ConversationTx, days_ago: int) -> datetime:
    now = local(chat.now, chat.options.zone)
    return datetime.combine(now.date() - timedelta(days_ago), time(), now.tzinfo if chat.options.zone else None)
