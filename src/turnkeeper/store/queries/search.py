"""Adds what people and agents have said to the full-text index, and searches it."""

import re
from collections.abc import Collection
from functools import cache, reduce
from typing import Any

from sqlalchemy import ColumnElement, Row, Text, bindparam, func, literal_column, select

from turnkeeper.core.record import Body, Response, UserEntry
from turnkeeper.core.rows import Conversation
from turnkeeper.store.db import search_index
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.search_index import talk
from turnkeeper.store.db.tables import IS_A_CHAT, conversations, entries, sessions
from turnkeeper.store.db.transaction import Transaction

INDEXED_CHARS = 20_000  # of one entry
BATCH = 1000  # the entries that a rebuild reads at once


def index(
    tx: Transaction, conversation: Conversation | Row[*tuple[Any, ...]], belongs_to: str, entry_id: int, body: Body
) -> None:
    """Indexes the entry, if it is something that a person said or was shown.

    Of the conversation, only `id`, `private` and `person_id` are read. `belongs_to` is that of the entry's session.
    """
    is_talk = isinstance(body, UserEntry) or (isinstance(body, Response) and not body.unshown)
    if not (is_talk and body.text):
        return
    if conversation.private:
        place = search_index.place_of_person(conversation.person_id)
    else:
        place = search_index.place_of_group(conversation.id)
    tx.run(
        _insertion(tx.dialect), rowid=entry_id, place=search_index.for_agent(place, belongs_to), text=_words(body.text)
    )


@cache
def _insertion(dialect: str) -> Prepared:
    """Builds the statement at its first use, since PostgreSQL's functions exist only once its dialect is imported."""
    text = bindparam("text", type_=Text)
    indexed = text if dialect == "sqlite" else func.to_tsvector(literal_column("'english'"), text)
    return Prepared(talk.insert().values(words=indexed))


def _words(text: str) -> str:
    return search_index.words(text[:INDEXED_CHARS])


def find(
    tx: Transaction, places: Collection[str], query: str, limit: int, except_turn: int | None
) -> list[tuple[float, Body]]:
    """Returns the time and body of the newest entries in those places that have all of the query's words."""
    phrases = [phrase for phrase in map(_words, query.split()) if re.search(r"\w", phrase)]
    if not phrases:
        return []
    found = (
        select(entries.c.at, entries.c.body)
        .join_from(talk, entries, entries.c.id == talk.c.rowid)
        .where(_matches(tx, places, phrases))
    )
    if except_turn:
        found = found.where(entries.c.turn_id.is_distinct_from(except_turn))
    return [(at, body) for at, body in tx.execute(found.order_by(talk.c.rowid.desc()).limit(limit))]


def _matches(tx: Transaction, places: Collection[str], phrases: list[str]) -> ColumnElement[bool]:
    if tx.dialect == "sqlite":
        quoted = " AND ".join(f'"{phrase}"' for phrase in phrases)
        return literal_column("talk").bool_op("MATCH")(f"place:({' OR '.join(places)}) AND words:({quoted})")
    queries = (func.phraseto_tsquery(literal_column("'english'"), phrase) for phrase in phrases)
    return talk.c.place.in_(places) & talk.c.words.bool_op("@@")(reduce(func.tsquery_and, queries))


def drop(tx: Transaction, entry_ids: Collection[int]) -> None:
    """Takes those entries out of the index."""
    tx.execute(talk.delete().where(talk.c.rowid.in_(entry_ids)))


def rebuild(tx: Transaction) -> None:
    """Empties the index, and fills it again from the record."""
    tx.execute(talk.delete())
    whose = conversations.c.id, conversations.c.private, conversations.c.person_id, sessions.c.belongs_to
    batch = (
        select(entries.c.id.label("entry_id"), entries.c.body, *whose)
        .join_from(entries, sessions)
        .join(conversations)
        .where(IS_A_CHAT)
        .order_by(entries.c.id)
        .limit(BATCH)
    )
    after = 0
    while rows := tx.execute(batch.where(entries.c.id > after)).all():
        for row in rows:
            index(tx, row, row.belongs_to, row.entry_id, row.body)
        after = rows[-1].entry_id
