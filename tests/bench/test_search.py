"""How long a search of past talk takes. It prints figures, and judges none."""

import statistics
import time
from itertools import accumulate
from random import Random

import pytest

from turnkeeper.app import storage
from turnkeeper.core.channel import Address
from turnkeeper.core.record import UserEntry
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.store.queries import conversations, records, search

pytestmark = pytest.mark.bench

MESSAGES = 100_000
QUERIES = {
    "the commonest word": "w0",
    "three common words": "w0 w1 w2",
    "a rare word and a common one": "w19999 w0",
    "a word that is nowhere": "nowhere",
    "two common Chinese letters": "一丁",
    "four common Chinese letters that never stand together": "一一一一丁丁丁丁",
}


def fill(tx):
    """One person's: 30 words each, by Zipf's law, and every fifth in Chinese letters."""
    random, weights = Random(1), list(accumulate(1 / rank for rank in range(1, 20_001)))
    book = conversations.ConversationRows(
        tx, conversations.find_or_add(tx, Address("web", "local", "long")), time.time()
    )
    book.start_session(BUILTIN)
    book.conversation.private, book.conversation.person_id = True, 1
    for number in range(MESSAGES):
        ranks = random.choices(range(20_000), cum_weights=weights, k=30)
        text = " ".join(f"w{rank}" for rank in ranks) if number % 5 else "".join(chr(0x4E00 + rank) for rank in ranks)
        records.append(book, UserEntry("User", book.now, text))


def test_searching_a_long_history():
    with storage.open_store() as store:
        store.run_now(fill)
        for name, query in QUERIES.items():
            for whose in ("p1", "p2"):
                times = []
                for _ in range(20):
                    began = time.perf_counter()
                    found = store.run_now(lambda tx, q=query, p=whose: search.find(tx, [p], q, 10, None))
                    times.append((time.perf_counter() - began) * 1000)
                median = statistics.median(times)
                print(f"\n{name}, {whose}: {len(found)} found, median {median:.1f} ms, worst {max(times):.1f} ms")
