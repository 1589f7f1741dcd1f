"""Defines the table `talk`, a full-text index of the record, and the form in which words are kept in it.

It is the database's own kind of index: FTS5 on SQLite, and a tsvector on PostgreSQL. So it is not among `tables`.
"""

import re
import unicodedata
from collections import Counter

from sqlalchemy import Integer, Text, column, table

from turnkeeper.core.text import well_formed
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.store.db.columns import Id

# A row has the id of its entry. Its place says whose talk it is, so that a search never reads through other people's.
# Only PostgreSQL has the column `piece`, since a long entry takes several rows there.
talk = table("talk", column("rowid", Id), column("place", Text), column("words", Text), column("piece", Integer))

# A tsvector takes 1 MB. It knows the positions, which a phrase needs, of 16,383 words, and of each word 255 times.
PIECE_CHARS = 20_000
REPEATS = 255
OVERLAP_CHARS = 600  # so that a phrase of 200 letters, with blanks around each, is whole in some piece

CREATE = {
    "sqlite": ["CREATE VIRTUAL TABLE talk USING fts5(place, words, tokenize = 'porter unicode61 remove_diacritics 2')"],
    "postgresql": [
        "CREATE TABLE talk (rowid bigint, place text NOT NULL, words tsvector NOT NULL, "
        "piece integer NOT NULL DEFAULT 0, PRIMARY KEY (rowid, piece))",
        "CREATE INDEX talk_by_words ON talk USING gin (words)",
        "CREATE INDEX talk_by_place ON talk (place, rowid)",
        "CREATE INDEX talk_in_pieces ON talk (place, rowid) WHERE piece = 1",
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
_WORD_START = re.compile(r"(\S{1,3})\S*")  # which a word's forms share, as they share one stem in the index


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


def pieces(text: str) -> list[str]:
    """Cuts what `words` returned into overlapping pieces, each of which a tsvector holds without loss."""
    found, start = [], 0
    while (end := _end_of_piece(text, start)) < len(text):
        found.append(text[start:end])
        start = _start_of_word(text, end - OVERLAP_CHARS)
    return list(dict.fromkeys([*found, text[start:]]))


def _end_of_piece(text: str, start: int) -> int:
    earliest, latest = start + 2 * OVERLAP_CHARS, start + PIECE_CHARS
    if len(text) <= earliest:
        return len(text)
    seen: Counter[str] = Counter()
    for word in _WORD_START.finditer(text, start, latest):
        seen[word[1]] += 1
        if seen[word[1]] > REPEATS and word.start() >= earliest:
            return word.start()
    return len(text) if len(text) <= latest else _start_of_word(text, latest)


def _start_of_word(text: str, at: int) -> int:
    """Returns where the word at that position begins, or the position itself if the word is very long."""
    return text.rfind(" ", at - OVERLAP_CHARS // 2, at) + 1 or at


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
