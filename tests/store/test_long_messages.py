"""A search of the history covers all of a message, however long it is."""

import sqlite3
from contextlib import closing

import pytest

from tests.engine.features.test_memory import search, use
from tests.store.test_released import dump
from tests.support import postgres
from tests.support.model import Reply
from turnkeeper.config.home import STORE
from turnkeeper.core.record import Response
from turnkeeper.core.text import Mask
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.views import finding
from turnkeeper.store.db import search_index, tables
from turnkeeper.store.queries import conversations
from turnkeeper.store.queries import search as index

FILLERS = {
    "one word": "word " * 6000,
    "more than a tsvector holds": " ".join(f"w{number:x}" for number in range(140_000)),
    "letters of the phrase, too often for their positions": "北风京都" * 600,
    "no blanks": "x" * 50_000,
}


@pytest.mark.both_databases
@pytest.mark.parametrize("filler", FILLERS)
async def test_words_and_phrases_are_found_at_the_end(world, filler):
    await world.start()
    await world.exchange()

    def look(tx):
        entry_id = index.find(tx, ["p1"], "A1", 5, None)[0].id
        index.drop(tx, [entry_id])
        said = Response(f"Zebra {FILLERS[filler]} giraffe zebra 北京 okapi")
        index.index(tx, conversations.read(tx, 1), BUILTIN, entry_id, said)
        queries = "giraffes", "北京", "zebra", "zebra okapi", "zebra gira", "zebra lion", "okapi-zebra"
        every_chat = tables.conversations.c.id > 0
        return [len(index.in_chats(tx, ["p1"], every_chat, index.telling_words(query))) for query in queries]

    assert await world.store.submit(look) == [1, 1, 1, 1, 1, 0, 0]


def test_no_phrase_is_lost_between_two_pieces():
    words = search_index.words("".join(chr(0x4E00 + number) for number in range(14_000)))
    pieces = [" ".join(piece.split()) for piece in search_index.pieces(words)]
    letters = words.split()
    assert len(pieces) > 1
    for at in range(0, len(letters), 7):
        assert any(" ".join(letters[at : at + 200]) in piece for piece in pieces)


@pytest.mark.both_databases
async def test_the_agent_is_shown_the_place_far_in(world):
    await world.start()
    world.model.script = lambda _: Reply("Fine.")
    await world.exchange("word " * 6000 + "a giraffe in 北京")
    await world.command("/new")
    for found in await use(world, search("word giraffe"), search("北京")):
        assert (found.endswith("a giraffe in 北京"), len(found.splitlines())) == (True, 1)


@pytest.mark.parametrize("is_markdown", [False, True])
def test_the_page_is_shown_the_place_far_in(is_markdown):
    hit = finding.Hit("chat", "Title", 0, "word " * 60_000 + "a giraffe", 1, None, is_markdown)
    (result,) = finding.with_excerpts(finding.Found([hit], False, ["giraffe"]), Mask([])).hits
    assert (result.excerpt[0][0], result.excerpt[1]) == ("…", "giraffe")


@pytest.mark.sqlite  # each case chooses its own database
@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
async def test_a_long_message_that_the_release_stored_is_found_by_its_end(world, request, database):
    (world.folder / STORE).unlink()
    longer = f"""UPDATE entries SET body = replace(body, '"text":"Q1', '"text":"{"word " * 6000}okapi Q1')"""
    statements = dump(f"{database}.sql", world)
    if database == "sqlite":
        with closing(sqlite3.connect(world.folder / STORE)) as old:
            old.executescript(f"{statements}\n{longer};")
    else:
        url = request.getfixturevalue("postgres_server").new()
        postgres.rows(url, statements)
        postgres.rows(url, longer)
        world.configure(database_url=url)
    await world.start()
    (found,) = await world.store.submit(lambda tx: index.find(tx, ["p1"], "okapi", 5, None))
    assert "okapi Q1" in found.text
