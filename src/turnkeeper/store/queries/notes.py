"""Finds the notes and the history that a person or a group can reach."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, bindparam, func, select

from turnkeeper.core.channel import Address
from turnkeeper.core.rows import Conversation, Memory
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.store.db import search_index
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import IS_A_CHAT, conversations, memories, sessions
from turnkeeper.store.db.transaction import Transaction

_OF_CHAT = Prepared(
    select(conversations)
    .where(
        conversations.c.channel == bindparam("channel"),
        conversations.c.account == bindparam("account"),
        conversations.c.chat == bindparam("chat"),
        IS_A_CHAT,
    )
    .order_by(conversations.c.id)
)
_NOTES = select(memories).where(memories.c.belongs_to == bindparam("belongs_to")).order_by(memories.c.id)
_NOTES_OF_PEOPLE = _NOTES.where(memories.c.person_id.in_(bindparam("ids")))
_NOTES_OF_GROUP = _NOTES.where(memories.c.person_id.is_(None), memories.c.conversation_id.in_(bindparam("ids")))


@dataclass(frozen=True)
class Scope:
    """Says whose notes and history may be reached: one person's, or else one group's."""

    people: tuple[int, ...] = ()  # the ids of someone's linked accounts
    conversations: tuple[int, ...] = ()  # the ids of a group chat's conversations
    belongs_to: str = BUILTIN  # each built-in agent has its own notes and history of them


def conversations_of_chat(tx: Transaction, conversation: Conversation | Address) -> list[Conversation]:
    """Returns all conversations of the same chat, oldest first. It has one for each thread, or for each person."""
    channel, account, chat = conversation.channel, conversation.account, conversation.chat
    return tx.all(Conversation, _OF_CHAT, channel=channel, account=account, chat=chat)


def places(tx: Transaction, scope: Scope) -> list[str]:
    """Returns the places in the search index that the scope reaches. A person's take in their personal groups."""
    return [search_index.for_agent(place, scope.belongs_to) for place in _places(tx, scope)]


def _places(tx: Transaction, scope: Scope) -> list[str]:
    if not scope.people:
        return [search_index.place_of_group(conversation_id) for conversation_id in scope.conversations]
    personal = select(conversations.c.id).where(
        conversations.c.person_id.in_(scope.people), ~conversations.c.private, IS_A_CHAT
    )
    return [
        *map(search_index.place_of_person, scope.people),
        *map(search_index.place_of_group, tx.execute(personal).scalars()),
    ]


def of(tx: Transaction, scope: Scope) -> list[Memory]:
    """Returns the scope's notes, oldest first."""
    if scope.people:
        return tx.all(Memory, _NOTES_OF_PEOPLE, belongs_to=scope.belongs_to, ids=scope.people)
    return tx.all(Memory, _NOTES_OF_GROUP, belongs_to=scope.belongs_to, ids=scope.conversations)


def numbered(tx: Transaction, number: int) -> Memory | None:
    return tx.first(Memory, select(memories).where(memories.c.id == number))


def keepers(tx: Transaction) -> list[str]:
    """Returns the names of the built-in agents that have notes."""
    return list(tx.execute(select(memories.c.belongs_to).distinct().order_by(memories.c.belongs_to)).scalars())


def counts(tx: Transaction, belongs_to: str) -> tuple[dict[int, int], dict[int, int]]:
    """Returns how many notes that agent has by each person's id, and by the id of each conversation of a group."""

    def by(column: ColumnElement[int], is_theirs: ColumnElement[bool]) -> dict[int, int]:
        query = select(column, func.count()).where(memories.c.belongs_to == belongs_to, is_theirs).group_by(column)
        return dict(tx.execute(query).all())

    person = memories.c.person_id
    return by(person, person.is_not(None)), by(memories.c.conversation_id, person.is_(None))


def group_conversations(tx: Transaction) -> list[tuple[int, str, str, str]]:
    """Returns the id, the channel, the account and the chat of each conversation of a group, oldest first."""
    column = conversations.c
    query = select(column.id, column.channel, column.account, column.chat).where(~column.private, IS_A_CHAT)
    return [
        (number, channel, account, chat) for number, channel, account, chat in tx.execute(query.order_by(column.id))
    ]


def drop_system_prompts(tx: Transaction, scope: Scope) -> None:
    """Clears the scope's stored system prompts, which hold its notes as they were. The next turn makes a new one."""
    tx.execute(sessions.update().where(_is_session_of(scope)).values(preamble="", audience=""))


def pass_over(tx: Transaction, scope: Scope) -> None:
    """Marks all that has been said in the scope's sessions as gone through for notes."""
    tx.execute(sessions.update().where(_is_session_of(scope)).values(noted=sessions.c.last_entry))


def _is_session_of(scope: Scope) -> ColumnElement[bool]:
    theirs = conversations.c.person_id.in_(scope.people) | conversations.c.id.in_(scope.conversations)
    return sessions.c.conversation_id.in_(select(conversations.c.id).where(theirs))
