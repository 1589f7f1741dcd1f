"""Defines the table `talk`, a full-text index of the record, and the form in which words are kept in it.

It is the database's own kind of index: FTS5 on SQLite, and a tsvector on PostgreSQL. So it is not among `tables`.
"""

import re
import unicodedata

from sqlalchemy import Text, column, table

from turnkeeper.core.text import well_formed
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.store.db.columns import Id

# A row has the id of its entry. Its place says whose talk it is, so that a search never reads through other people's.
talk = table("talk", column("rowid", Id), column("place", Text), column("words", Text))

CREATE = {
    "sqlite": ["CREATE VIRTUAL TABLE talk USING fts5(place, words, tokenize = 'porter unicode61 remove_diacritics 2')"],
    "postgresql": [
        "CREATE TABLE talk (rowid bigint PRIMARY KEY, place text NOT NULL, words tsvector NOT NULL)",
        "CREATE INDEX talk_by_words ON talk USING gin (words)",
        "CREATE INDEX talk_by_place ON talk (place, rowid)",
    ],
}

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul. Each letter is indexed as a word, and a word is found as a phrase.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0003ffff]"
)
WORD = re.compile(rf"{_UNSPACED.pattern}|(?:(?!{_UNSPACED.pattern})[^\W_])+")  # in a text as it was written
_PUNCTUATION = re.compile(r"[\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3004\u3008-\u3020]")
_ACCENTS = re.compile("[\u0300-\u036f]")


def words(text: str) -> str:
    """Returns the text's words in lower case, without accents or punctuation.

    This is not left to the database. What PostgreSQL folds depends on its locale, and it would keep a path or an
    address whole.
    """
    text = well_formed(text).casefold()
    if not text.isascii():
        without_accents = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", without_accents)
    return _UNSPACED.sub(r" \g<0> ", _PUNCTUATION.sub(" ", text))


def place_of_person(person_id: int | None) -> str:
    """Returns the place that all of that person's private chats share."""
    return f"p{person_id}"


def place_of_group(conversation_id: int) -> str:
    return f"c{conversation_id}"


def for_agent(place: str, belongs_to: str) -> str:
    """Returns the place that one built-in agent has there.

    The name is written as a number, since the index would split it at a dash, fold its case and cut its ending.
    """
    return place if belongs_to == BUILTIN else f"{place}a{int.from_bytes(belongs_to.encode())}"
