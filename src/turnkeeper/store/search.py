"""The full-text index of what people and agents have said, in SQLite's FTS5."""

import re
from collections.abc import Collection

from sqlalchemy import Integer, Text, column, literal_column, select, table

from turnkeeper.core.record import Body, Response, Said
from turnkeeper.core.rows import Conversation
from turnkeeper.core.text import well_formed
from turnkeeper.store.tables import entries
from turnkeeper.store.transaction import Transaction

INDEXED_CHARS = 20_000  # of one entry

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul. Each letter is indexed as a word, and a word is found as a phrase.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0003ffff]"
)
_TALK = table("talk", column("rowid", Integer), column("place", Text), column("words", Text))
_INDEX = _TALK.insert().prefix_with("OR REPLACE")


def words(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", well_formed(text[:INDEXED_CHARS]).replace("\0", " "))


def place(conversation: Conversation) -> str:
    """Indexed with the words, so that a search never reads through other people's."""
    return f"p{conversation.person_id}" if conversation.private else f"c{conversation.id}"


def index(tx: Transaction, conversation: Conversation, entry_id: int, body: Body) -> None:
    if isinstance(body, Said | Response) and body.text:
        tx.execute(_INDEX, {"rowid": entry_id, "place": place(conversation), "words": words(body.text)})


def find(
    tx: Transaction, places: Collection[str], query: str, limit: int, except_turn: int | None
) -> list[tuple[float, Body]]:
    """The newest entries that have all those words."""
    typed = (word.replace('"', " ") for word in query.split() if re.search(r"[^\W_]", word))
    if not (phrases := [f'"{words(word)}"' for word in typed]):
        return []
    match = f"place:({' OR '.join(places)}) AND words:({' AND '.join(phrases)})"
    found = (
        select(entries.c.at, entries.c.body)
        .join_from(_TALK, entries, entries.c.id == _TALK.c.rowid)
        .where(literal_column("talk").op("MATCH")(match), entries.c.turn_id.is_distinct_from(except_turn or 0))
    )
    return [(at, body) for at, body in tx.execute(found.order_by(_TALK.c.rowid.desc()).limit(limit))]
