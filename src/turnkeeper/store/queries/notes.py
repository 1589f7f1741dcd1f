"""Notes, and whose they are."""

from dataclasses import dataclass

from sqlalchemy import select

from turnkeeper.core.channel import Address
from turnkeeper.core.rows import Conversation, Memory
from turnkeeper.store.db.tables import conversations, memories, sessions
from turnkeeper.store.db.transaction import Transaction


@dataclass(frozen=True)
class Scope:
    """Whose notes and history may be reached: someone's linked accounts, or else the conversations of one group."""

    people: tuple[int, ...] = ()
    topics: tuple[int, ...] = ()


def topics(tx: Transaction, conversation: Conversation | Address) -> list[Conversation]:
    same = (conversations.c[name] == getattr(conversation, name) for name in ("channel", "account", "chat"))
    return tx.all(Conversation, select(conversations).where(*same).order_by(conversations.c.id))


def places(tx: Transaction, scope: Scope) -> list[str]:
    """As the search index names them."""
    personal = select(conversations.c.id).where(conversations.c.person_id.in_(scope.people), ~conversations.c.private)
    groups = tx.execute(personal).scalars() if scope.people else scope.topics
    return [*(f"p{person}" for person in scope.people), *(f"c{group}" for group in groups)]


def of(tx: Transaction, scope: Scope) -> list[Memory]:
    group = memories.c.person_id.is_(None) & memories.c.conversation_id.in_(scope.topics)
    theirs = memories.c.person_id.in_(scope.people) if scope.people else group
    return tx.all(Memory, select(memories).where(theirs).order_by(memories.c.id))


def drop_preambles(tx: Transaction, scope: Scope) -> None:
    """They hold the notes as those were, and are made again at the next turn."""
    theirs = conversations.c.person_id.in_(scope.people) | conversations.c.id.in_(scope.topics)
    ids = select(conversations.c.id).where(theirs)
    tx.execute(sessions.update().where(sessions.c.conversation_id.in_(ids)).values(preamble="", audience=""))
