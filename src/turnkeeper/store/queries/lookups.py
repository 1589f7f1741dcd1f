"""Finds what a conversation's people wrote and allowed, and what its turns did. It changes nothing."""

from collections.abc import Collection

from sqlalchemy import Text, cast, select

from turnkeeper.core.record import Body
from turnkeeper.core.rows import AllowRule, Message, MessageKind, Turn
from turnkeeper.core.states import State
from turnkeeper.store.db.tables import entries, messages, permits, turns
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries.past import FROM_A_PERSON


def messages_mentioning(tx: Transaction, conversation_id: int, word: str, limit: int) -> list[Message]:
    """Returns the latest messages that people sent with that word anywhere in them, in any case."""
    query = select(messages).where(
        messages.c.conversation_id == conversation_id,
        FROM_A_PERSON,
        messages.c.role.is_not(None),
        cast(messages.c.content, Text).icontains(word, autoescape=True),
    )
    return tx.all(Message, query.order_by(messages.c.number.desc()).limit(limit))


def last_text_of(tx: Transaction, conversation_id: int, person_id: int | None) -> Message | None:
    """Returns that person's latest message for the agent."""
    query = select(messages).where(
        messages.c.conversation_id == conversation_id,
        messages.c.sender_id == person_id,
        messages.c.kind == MessageKind.TEXT,
        messages.c.state != State.APPLIED,
    )
    return tx.first(Message, query.order_by(messages.c.number.desc()).limit(1))


def first_speaker(tx: Transaction, session_id: int) -> int | None:
    """Returns who began the turn that made the session's first entry, if a turn made it."""
    query = select(turns.c.initiator_id).join(entries, entries.c.turn_id == turns.c.id)
    return tx.execute(query.where(entries.c.session_id == session_id, entries.c.number == 1)).scalar()


def entries_of(tx: Transaction, turn: Turn) -> list[Body]:
    """Returns all that a turn has added to the record, even where a summary now stands for it."""
    query = select(entries.c.body).where(entries.c.session_id == turn.session_id, entries.c.turn_id == turn.id)
    return list(tx.execute(query.order_by(entries.c.number)).scalars())


def allow_rules_for_session(tx: Transaction, session_id: int) -> list[AllowRule]:
    """Returns the allow rules that hold only in that session."""
    return tx.all(AllowRule, select(permits).where(permits.c.session_id == session_id))


def taken_from(tx: Transaction, session_id: int, people: Collection[int], first: int, last: int) -> list[Message]:
    """Returns those people's messages that are among the session's entries from `first` through `last`."""
    its_turns = select(turns.c.id).where(turns.c.session_id == session_id)
    theirs = messages.c.sender_id.in_(people), messages.c.kind == MessageKind.TEXT
    query = select(messages).where(messages.c.turn_id.in_(its_turns), messages.c.entry.between(first, last), *theirs)
    return tx.all(Message, query.order_by(messages.c.id))
