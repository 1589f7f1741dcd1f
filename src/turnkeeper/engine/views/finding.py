"""Searches the web chats' titles and text for the page, and says where in its chat each hit is shown."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice, pairwise, takewhile

from turnkeeper.core.record import Response, UserEntry
from turnkeeper.core.rows import Conversation
from turnkeeper.core.text import Mask
from turnkeeper.engine.conversation import titles
from turnkeeper.store.db import search_index
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, search, web_chats
from turnkeeper.store.queries.conversations import ConversationRows
from turnkeeper.store.queries.search import Placed

TITLES = 20
HITS = 30
HITS_IN_A_CHAT = 3  # while other chats have hits that would be left out
UNTITLED = 100  # the latest chats without a stored title, whose titles are worked out for a search
EXCERPT_CHARS = 140
LEAD_CHARS = 30  # of an excerpt, before the word that was found
NEARBY_CHARS = 20_000  # on each side of the first word that was found. An excerpt is made from these alone
PARSED_CHARS = 1000  # of an answer, after that word. Parsing the whole of each would slow the search


@dataclass(frozen=True)
class Hit:
    chat: str
    title: str
    at: float
    text: str = ""  # all that was said; empty if it is the title that fits
    message: int | None = None  # the number of the person's message that has the text
    post: str | None = None  # or else the id of the post that has it, unless that has been pruned
    is_markdown: bool = False  # as an answer is, and a person's text is not


@dataclass(frozen=True)
class Found:
    hits: list[Hit]  # those in titles first, and the newest first
    more: bool  # some were left out
    words: list[str]  # that were looked for


@dataclass(frozen=True)
class Result:
    """A hit as the page lists it."""

    chat: str
    title: str
    at: float
    message: int | None
    post: str | None
    excerpt: list[str]  # every second piece is a word that was found


@dataclass(frozen=True)
class Results:
    hits: list[Result]
    more: bool


def find(tx: Transaction, query: str, now: float) -> Found:
    """Returns the titles and the messages that have all of the query's words."""

    def title(chat: Conversation) -> str:
        return titles.of(ConversationRows(tx, chat, now))

    typed = search_index.words(query).split()
    if not typed:
        return Found([], False, [])
    named = web_chats.titled(tx)
    named += [(chat.chat, title(chat), chat.active_at) for chat in web_chats.untitled(tx, UNTITLED)]
    in_titles = [Hit(name, its_title, at) for name, its_title, at in named if _has_all(its_title, typed)]
    in_titles.sort(key=lambda hit: hit.at, reverse=True)

    words = search.telling_words(query)[: search.WORDS]
    matches = search.in_chats(tx, web_chats.places(tx), web_chats.LISTED, words)
    in_text = []
    for said in search.placed(tx, _spread(matches)):
        chat = conversations.read(tx, said.conversation_id)
        is_answer = isinstance(said.body, Response)
        in_text.append(Hit(chat.chat, title(chat), said.at, said.text, *_where_shown(tx, said), is_answer))
    return Found(in_titles[:TITLES] + in_text, len(in_titles) > TITLES or len(matches) > HITS, words)


def _has_all(title: str, typed: list[str]) -> bool:
    """Returns whether each of the typed words begins a word of the title."""
    if title.isascii() and typed[0] not in title.lower():  # a quick way to rule out most titles
        return False
    words = f" {search_index.words(title)}"
    return all(f" {word}" in words for word in typed)


def _spread(matches: list[tuple[int, int]]) -> list[int]:
    """Chooses among the entries, each of which comes with its chat, so that one chat does not crowd out the others."""
    seen: Counter[int] = Counter()
    first: list[int] = []
    further: list[int] = []
    for entry_id, conversation_id in matches:
        seen[conversation_id] += 1
        (first if seen[conversation_id] <= HITS_IN_A_CHAT else further).append(entry_id)
    return (first + further)[:HITS]


def _where_shown(tx: Transaction, said: Placed) -> tuple[int | None, str | None]:
    """Returns the number of the message, or else the id of the post, in which the chat shows the entry."""
    if isinstance(said.body, UserEntry):
        return web_chats.message_behind(tx, said.conversation_id, said.turn_id, said.number, said.body.at), None
    if isinstance(said.body, Response):
        shown = web_chats.shown_in_turn(tx, said.turn_id) if said.turn_id else []
    else:
        shown = web_chats.posts_shown_by(tx, said.conversation_id, said.at)
    # Nothing links an entry to its post but their text, which a masked secret or a heading can make differ.
    start = said.text.strip()[:EXCERPT_CHARS]
    return None, next((post_id for post_id, text in shown if start in text), shown[0][0] if shown else None)


def with_excerpts(found: Found, mask: Mask) -> Results:
    """Cuts each hit's text down to an excerpt. That reads all of it, so it is done outside the transaction."""
    parts = {part for word in found.words for part in word.split()}
    is_found = cache(partial(_is_a_form_of, parts=parts))

    def result(hit: Hit) -> Result:
        text = mask.content(hit.text)
        at = _first_found(text, is_found)
        text = text[max(at - NEARBY_CHARS, 0) : at + NEARBY_CHARS]
        excerpt = _excerpt(_as_shown(text, is_found) if hit.is_markdown else text, is_found) if text else []
        return Result(hit.chat, hit.title, hit.at, hit.message, hit.post, excerpt)

    return Results([result(hit) for hit in found.hits], found.more)


def _first_found(text: str, is_found: Callable[[str], bool]) -> int:
    return next((word.start() for word in search_index.WORD.finditer(text) if is_found(word[0])), 0)


def _as_shown(markdown: str, is_found: Callable[[str], bool]) -> str:
    """Returns an answer without its markup, from the paragraph with the first word that was found."""
    from turnkeeper.plumbing import plain_text

    at = _first_found(markdown, is_found)
    start = max(markdown.rfind("\n\n", 0, at), 0)
    return ("…" if start else "") + plain_text.part(markdown, start, at + PARSED_CHARS)


def _excerpt(text: str, is_found: Callable[[str], bool]) -> list[str]:
    """Returns the part of the text around the first word that was found. Every second piece is such a word."""
    text = " ".join(text.split())
    spans = (word.span() for word in search_index.WORD.finditer(text) if is_found(word[0]))
    first = list(islice(spans, 1))
    start = 0
    if first and (at := first[0][0]) > LEAD_CHARS:
        start = text.find(" ", at - LEAD_CHARS, at) + 1 or at - LEAD_CHARS
    end = start + EXCERPT_CHARS
    marked = takewhile(lambda span: span[1] <= end, chain(first, spans))
    edges = [start, *chain.from_iterable(marked), end]
    pieces = [text[left:right] for left, right in pairwise(edges)]
    pieces[0] = ("…" if start else "") + pieces[0]
    pieces[-1] += "…" if end < len(text) else ""
    return pieces


def _is_a_form_of(word: str, parts: set[str]) -> bool:
    """Guesses whether the index took the word for one of those, as it takes "booking" for "booked"."""
    word = search_index.words(word).strip()
    return any(word == part if len(part) < search.BEGUN_CHARS else word.startswith(_stem(part)) for part in parts)


def _stem(word: str) -> str:
    return word[: max(len(word) - 3, 4)]
