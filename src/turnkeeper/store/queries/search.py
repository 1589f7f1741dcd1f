"""The full-text index of what people and agents have said, in the database's own: FTS5, or a tsvector."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache, reduce
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Row,
    Text,
    bindparam,
    column,
    func,
    literal_column,
    select,
    table,
)

from turnkeeper.core.record import Body, Response, UserEntry
from turnkeeper.core.rows import Conversation
from turnkeeper.core.text import well_formed
from turnkeeper.store.db.columns import Id
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import conversations, entries, sessions
from turnkeeper.store.db.transaction import Transaction

INDEXED_CHARS = 20_000  # of one entry
BATCH = 1000

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul. Each letter is indexed as a word, and a word is found as a phrase.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0003ffff]"
)
_PUNCTUATION = re.compile(r"[\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3004\u3008-\u3020]")
TABLE = {
    "sqlite": ["CREATE VIRTUAL TABLE talk USING fts5(place, words, tokenize = 'porter unicode61 remove_diacritics 2')"],
    "postgresql": [
        "CREATE TABLE talk (rowid bigint PRIMARY KEY, place text NOT NULL, words tsvector NOT NULL)",
        "CREATE INDEX talk_by_words ON talk USING gin (words)",
        "CREATE INDEX talk_by_place ON talk (place, rowid)",
    ],
}
_TALK = table("talk", column("rowid", Id), column("place", Text), column("words", Text))


@cache
def _insertion(dialect: str) -> Prepared:
    """It is built at its first use, since PostgreSQL's functions exist only once its dialect has been imported."""
    text = bindparam("text", type_=Text)
    indexed = text if dialect == "sqlite" else func.to_tsvector(literal_column("'english'"), text)
    return Prepared(_TALK.insert().values(words=indexed))


def words(said: str) -> str:
    """Folded here, since what PostgreSQL folds depends on its locale. It would also keep a path or an address whole."""
    said = well_formed(said[:INDEXED_CHARS]).casefold()
    if not said.isascii():
        said = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", said)))
    return _UNSPACED.sub(r" \g<0> ", _PUNCTUATION.sub(" ", said))


def place(conversation: Conversation | Row[*tuple[Any, ...]]) -> str:
    """Indexed with the words, so that a search never reads through other people's."""
    return f"p{conversation.person_id}" if conversation.private else f"c{conversation.id}"


def index(tx: Transaction, conversation: Conversation | Row[*tuple[Any, ...]], entry_id: int, body: Body) -> None:
    if body.text and (isinstance(body, UserEntry) or (isinstance(body, Response) and not body.unshown)):
        tx.run(_insertion(tx.dialect), rowid=entry_id, place=place(conversation), text=words(body.text))


def find(
    tx: Transaction, places: Collection[str], query: str, limit: int, except_turn: int | None
) -> list[tuple[float, Body]]:
    """The newest entries that have all those words."""
    if not (phrases := [phrase for phrase in map(words, query.split()) if re.search(r"\w", phrase)]):
        return []
    found = (
        select(entries.c.at, entries.c.body)
        .join_from(_TALK, entries, entries.c.id == _TALK.c.rowid)
        .where(_matches(tx, places, phrases), entries.c.turn_id.is_distinct_from(except_turn or 0))
    )
    return [(at, body) for at, body in tx.execute(found.order_by(_TALK.c.rowid.desc()).limit(limit))]


def _matches(tx: Transaction, places: Collection[str], phrases: list[str]) -> ColumnElement[bool]:
    if tx.dialect == "sqlite":
        quoted = " AND ".join(f'"{phrase}"' for phrase in phrases)
        return literal_column("talk").bool_op("MATCH")(f"place:({' OR '.join(places)}) AND words:({quoted})")
    queries = (func.phraseto_tsquery(literal_column("'english'"), phrase) for phrase in phrases)
    return _TALK.c.place.in_(places) & _TALK.c.words.bool_op("@@")(reduce(func.tsquery_and, queries))


def drop(tx: Transaction, entry_ids: Collection[int]) -> None:
    tx.execute(_TALK.delete().where(_TALK.c.rowid.in_(entry_ids)))


def rebuild(tx: Transaction) -> None:
    tx.execute(_TALK.delete())
    whose = conversations.c.id, conversations.c.private, conversations.c.person_id
    record = (
        select(entries.c.id.label("entry"), entries.c.body, *whose).join_from(entries, sessions).join(conversations)
    )
    record, after = record.where(sessions.c.number > 0).order_by(entries.c.id).limit(BATCH), 0
    while page := tx.execute(record.where(entries.c.id > after)).all():
        for row in page:
            index(tx, row, row.entry, row.body)
        after = page[-1].entry
