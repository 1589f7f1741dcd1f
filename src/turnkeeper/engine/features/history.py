"""Searches past talk for the agent, and opens what surrounds a hit. `memory.scope` says whose talk that is."""

import re
from collections import Counter
from itertools import islice

from turnkeeper.core.record import SystemNote, UserEntry
from turnkeeper.core.speakers import speaker
from turnkeeper.core.text import moment, one_line
from turnkeeper.core.tool_effects import SearchHistory
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import memory
from turnkeeper.store.queries import notes, search
from turnkeeper.store.queries.search import Said

FOUND = 10
EXCERPT_CHARS = 500
PLACES_OF_A_WORD = 20  # the first in a message, among which its excerpt is chosen
NEIGHBOURS = 4  # on each side of a message that is opened
NEIGHBOUR_CHARS = 1000
OPENED_CHARS = 8000


def look_up(chat: ConversationTx, wanted: SearchHistory) -> str:
    """Returns the tool's result, or raises `ValueError`."""
    places = notes.places(chat.tx, memory.scope(chat, chat.rows.unanswered))
    zone = chat.rows.unanswered[0].content.zone
    if wanted.around:
        talk = search.around(chat.tx, places, wanted.around, NEIGHBOURS)
        if not talk:
            raise ValueError(f"there is no message #{wanted.around} here; search first")
        lengths = {wanted.around: OPENED_CHARS}
        return "\n".join(_line(said, one_line(said.text, lengths.get(said.id, NEIGHBOUR_CHARS)), zone) for said in talk)
    words = search.telling_words(wanted.query)
    found = search.find(chat.tx, places, wanted.query, FOUND, chat.rows.turn_id)
    lines = [_line(said, _excerpt(said.text, words), zone) for said in found] or ["Nothing has any of those words."]
    if len(words) > search.WORDS:
        lines.append(f"Only the first {search.WORDS} words were looked for.")
    return "\n".join(lines)


def _excerpt(text: str, words: list[str]) -> str:
    """Returns the part of the text that has the most of the words, and of such parts the one with the rarest."""
    lowered = text.replace("İ", "i").lower()  # the one letter that would become two, and shift what follows
    patterns = {word: r"[\W_]{0,3}".join(map(re.escape, word.split())) for word in words[: search.WORDS]}
    hits = sorted(
        (hit.start(), word)
        for word, pattern in patterns.items()
        for hit in islice(re.finditer(pattern, lowered), PLACES_OF_A_WORD)
    )
    before, times = EXCERPT_CHARS // 3, Counter(word for _, word in hits)

    def words_from(start: int) -> tuple[int, int]:
        shown = {word for at, word in hits if start <= at < start + EXCERPT_CHARS - before}
        return len(shown), -sum(times[word] for word in shown)

    start = max(max((at for at, _ in hits), key=words_from, default=0) - before, 0)
    return ("…" if start else "") + one_line(text[start : start + 2 * EXCERPT_CHARS], EXCERPT_CHARS)


def _line(said: Said, text: str, zone: str) -> str:
    if isinstance(said.body, UserEntry):
        who = speaker(said.body.sender, said.body.tag)
    else:
        who = "posted to the chat" if isinstance(said.body, SystemNote) else "you"
    return f"[#{said.id}, {moment(said.at, zone)}, {who}] {text}"
