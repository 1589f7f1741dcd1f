"""Adds what people and agents have said to the full-text index, and searches it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from math import log
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, Text, any_, bindparam, exists, func, literal_column, select

from turnkeeper.core.record import Body, Response, SystemNote, UserEntry
from turnkeeper.core.rows import Conversation
from turnkeeper.store.db import search_index
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.search_index import talk
from turnkeeper.store.db.tables import IS_A_CHAT, conversations, entries, sessions
from turnkeeper.store.db.transaction import Transaction

BATCH = 1000  # the entries that a rebuild reads at once
WORDS = 12  # of a query
MATCHES = 1000  # the newest that count of each word, so that a common word costs a search little
BEGUN_CHARS = 3  # the shortest start of a word that is looked for as one
_LARGEST_ID = 2**63 - 1
_SAID = select(entries.c.id, entries.c.at, entries.c.body)

# English words that say nothing of a subject. PostgreSQL does not index them, and SQLite does.
_FILLERS = frozenset(
    """
    a about above after again against all am an and any are as at be because been before being below between both but by
    can did do does doing don down during each few for from further had has have having he her here hers herself him
    himself his how i if in into is it its itself just me more most my myself no nor not now of off on once only or
    other our ours ourselves out over own s same she should so some such t than that the their theirs them themselves
    then there these they this those through to too under until up very was we were what when where which while who whom
    why will with you your yours yourself yourselves
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Said:
    """An entry that is in the index."""

    id: int
    at: float
    body: Body

    @property
    def text(self) -> str:
        return _talk_in(self.body)


@dataclass(frozen=True)
class Placed(Said):
    """An entry that is in the index, with where it stands."""

    conversation_id: int
    turn_id: int | None
    number: int


def index(
    tx: Transaction, conversation: Conversation | Row[*tuple[Any, ...]], belongs_to: str, entry_id: int, body: Body
) -> None:
    """Indexes the entry, if it is something that a person said or was shown.

    Of the conversation, only `id`, `private` and `person_id` are read. `belongs_to` is that of the entry's session.
    """
    if not (text := _talk_in(body)):
        return
    if conversation.private:
        place = search_index.place_of_person(conversation.person_id)
    else:
        place = search_index.place_of_group(conversation.id)
    place, words = search_index.for_agent(place, belongs_to), search_index.words(text)
    if tx.dialect == "sqlite":
        tx.run(_insertion(tx.dialect), rowid=entry_id, place=place, text=words)
        return
    for number, piece in enumerate(search_index.pieces(words)):
        tx.run(_insertion(tx.dialect), rowid=entry_id, place=place, text=piece, piece=number)


def _talk_in(body: Body) -> str:
    """Returns the words of the entry that a person said or was shown, if it has any."""
    if isinstance(body, SystemNote):
        return body.text.partition("\n")[2] if body.posted else ""
    return body.text if isinstance(body, UserEntry) or (isinstance(body, Response) and not body.unshown) else ""


@cache
def _insertion(dialect: str) -> Prepared:
    """Builds the statement at its first use, since PostgreSQL's functions exist only once its dialect is imported."""
    text = bindparam("text", type_=Text)
    indexed = text if dialect == "sqlite" else func.to_tsvector(literal_column("'english'"), text)
    return Prepared(talk.insert().values(words=indexed))


def telling_words(query: str) -> list[str]:
    """Returns the query's words as they are indexed, each once. Fillers are left out, unless there is nothing else."""
    split = (search_index.words(word).split() for word in query.split())
    typed = [parts for parts in split if re.search(r"\w", "".join(parts))]
    telling = [parts for parts in map(_without_fillers, typed) if parts]
    return list(dict.fromkeys(" ".join(parts) for parts in telling or typed))


def _without_fillers(parts: list[str]) -> list[str]:
    """Returns a word's parts without the fillers at either end, such as the s of "flat's"."""
    kept = [index for index, part in enumerate(parts) if part not in _FILLERS]
    return parts[kept[0] : kept[-1] + 1] if kept else []


def find(tx: Transaction, places: Collection[str], query: str, limit: int, except_turn: int | None) -> list[Said]:
    """Returns the entries in those places that fit the query best. Of two that fit as well, the newer comes first.

    Each word that an entry has adds to its score, and a rare word adds more, by BM25's inverse document frequency. The
    databases' own rankings differ, would read every match, and on SQLite would weigh a word by other people's talk.
    """
    words = telling_words(query)[:WORDS]
    if not words:
        return []
    sample = _matching(tx, places, []).limit(2 * MATCHES).subquery()
    size = tx.execute(select(func.count()).select_from(sample)).scalar_one()
    having = {word: _newest(tx, places, [word]) for word in words}
    if len(words) > 1 and any(len(ids) == MATCHES for ids in having.values()):
        having_all = _newest(tx, places, words)  # however old they are
    else:
        having_all = set()
    scores: Counter[int] = Counter()
    for ids in having.values():
        weight = log(1 + (size - len(ids) + 0.5) / (len(ids) + 0.5))
        scores.update(dict.fromkeys(ids | having_all, round(1_000_000 * weight)))  # whole numbers, so that ties hold
    ranked = sorted(scores, key=lambda entry_id: (scores[entry_id], entry_id), reverse=True)

    found: list[Said] = []
    for start in range(0, len(ranked), 2 * limit):
        batch = ranked[start : start + 2 * limit]
        query_of_batch = _SAID.where(entries.c.id.in_(batch))
        if except_turn:
            query_of_batch = query_of_batch.where(entries.c.turn_id.is_distinct_from(except_turn))
        found += sorted(_read(tx, query_of_batch), key=lambda said: batch.index(said.id))
        found = _without_copies(found)
        if len(found) >= limit:
            break
    return found[:limit]


def _without_copies(found: list[Said]) -> list[Said]:
    """Keeps the first of the entries that are one and the same, since each branch of a chat has a copy."""
    first: dict[tuple[float, str], Said] = {}
    for said in found:
        first.setdefault((said.at, said.text), said)
    return list(first.values())


def in_chats(
    tx: Transaction, places: Collection[str], chats: ColumnElement[bool], words: Sequence[str]
) -> list[tuple[int, int]]:
    """Returns the newest entries that have all of the words, in the chats that meet that condition.

    Each is its id and its conversation's. If there is none, the last word is taken for one that is still being typed.
    """
    if not (places and words):
        return []
    # As a join, this would let SQLite start from the chats, and ask the index about each of their entries.
    its_chat = select(conversations.c.id).join_from(entries, sessions).join(conversations)
    its_chat_id = its_chat.where(entries.c.id == talk.c.rowid, chats).correlate(talk).scalar_subquery()

    def newest(matching: Select[*tuple[Any, ...]]) -> Sequence[Row[*tuple[Any, ...]]]:
        query = matching.add_columns(its_chat_id).where(its_chat_id.is_not(None))
        return tx.execute(query.order_by(talk.c.rowid.desc()).limit(MATCHES)).all()

    found = newest(_matching(tx, places, words))
    if not found and len(words[-1]) >= BEGUN_CHARS:
        found = newest(_matching(tx, places, words[:-1], begun=words[-1]))
    return [(entry_id, conversation_id) for entry_id, conversation_id in found]


def placed(tx: Transaction, entry_ids: Collection[int]) -> list[Placed]:
    """Returns those entries, the newest first."""
    query = _SAID.add_columns(sessions.c.conversation_id, entries.c.turn_id, entries.c.number).join(sessions)
    return [Placed(*row) for row in tx.execute(query.where(entries.c.id.in_(entry_ids)).order_by(entries.c.id.desc()))]


def around(tx: Transaction, places: Collection[str], entry_id: int, each_side: int) -> list[Said]:
    """Returns the entry with the talk before and after it in its session, or nothing if it is not in those places."""
    is_in_places = exists().where(talk.c.rowid == entries.c.id, talk.c.place.in_(places))
    if not 0 < entry_id <= _LARGEST_ID:
        return []
    where = select(entries.c.session_id, entries.c.number).where(entries.c.id == entry_id, is_in_places)
    if not (hit := tx.execute(where).first()):
        return []
    of_session, number = _SAID.where(entries.c.session_id == hit.session_id, is_in_places), entries.c.number
    before = _read(tx, of_session.where(number < hit.number).order_by(number.desc()).limit(each_side))
    return before[::-1] + _read(tx, of_session.where(number >= hit.number).order_by(number).limit(each_side + 1))


def _read(tx: Transaction, query: Select[*tuple[Any, ...]]) -> list[Said]:
    return [Said(*row) for row in tx.execute(query)]


def _newest(tx: Transaction, places: Collection[str], words: Sequence[str]) -> set[int]:
    """Returns the ids of the newest entries in those places that have all of the words."""
    query = _matching(tx, places, words).order_by(talk.c.rowid.desc()).limit(MATCHES)
    return set(tx.execute(query).scalars().all())


def _matching(
    tx: Transaction, places: Collection[str], phrases: Sequence[str], begun: str = ""
) -> Select[*tuple[Any, ...]]:
    """Selects the ids of the entries in those places that have the phrases. `begun` is the start of one more."""
    ids = select(talk.c.rowid)
    if tx.dialect == "sqlite":
        terms = [f"place:({' OR '.join(places)})", *(f'words:"{phrase}"' for phrase in phrases)]
        terms += [f'words:"{begun}"*'] if begun else []
        return ids.where(literal_column("talk").bool_op("MATCH")(" AND ".join(terms)))
    queries: list[Any] = [func.phraseto_tsquery(literal_column("'english'"), phrase) for phrase in phrases]
    if begun:  # it has no quote and no backslash, since `search_index.words` drops punctuation
        queries.append(func.to_tsquery(literal_column("'english'"), f"'{begun}':*"))
    ids = ids.where(talk.c.place.in_(places)).group_by(talk.c.rowid)
    if not queries:
        return ids
    has_all: ColumnElement[bool] = talk.c.words.bool_op("@@")(reduce(func.tsquery_and, queries))
    if len(queries) > 1:
        has_all |= talk.c.rowid == any_(func.array(_having_across_pieces(places, queries).scalar_subquery()))
    return ids.where(has_all)


def _having_across_pieces(places: Collection[str], queries: Sequence[Any]) -> Select[*tuple[Any, ...]]:
    """Selects the ids of the long entries in which each of the queries matches some piece."""
    second, piece = talk.alias(), talk.alias()
    each = (exists().where(piece.c.rowid == second.c.rowid, piece.c.words.bool_op("@@")(query)) for query in queries)
    is_second = second.c.piece == literal_column("1")  # as a parameter, it would not choose the index `talk_in_pieces`
    return select(second.c.rowid).where(second.c.place.in_(places), is_second, *each)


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
