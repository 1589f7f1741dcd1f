"""The bounds of what people share: formatting, threads, child processes, memory for files, and the disk."""

import asyncio
import shutil
import threading
from types import SimpleNamespace

from tests.engine.turn.test_large_files import MB, count_files_in_memory, send
from tests.limits.table import bound
from tests.support.telegram import ME
from turnkeeper.agents.media.child import PARSING
from turnkeeper.channels.slack import render as slack
from turnkeeper.channels.telegram import render as telegram
from turnkeeper.plumbing.pools import WORKING_FOR, FairThreads
from turnkeeper.server.markdown import html


def is_formatted(platform, text):
    return platform.render(text, markdown=True) != platform.render(text, markdown=False)


@bound("Formatting inside formatting")
def test_deep_emphasis(trial):
    text = "*a " * trial.n + "b" + " c*" * trial.n
    assert {is_formatted(telegram, text), is_formatted(slack, text), bool(html(text))} == {not trial.over}


@bound("The work of formatting an answer")
def test_a_table_whose_rows_lack_cells(trial):
    """A row of ten characters may have a few cells filled in, but not ten times as many."""
    columns = 2 * trial.limit * (10 if trial.over else 1)
    text = "**a**\n\n" + "|b" * columns + "|\n" + "|-" * columns + "|\n" + "ccccccccc\n" * 500
    assert {is_formatted(telegram, text), is_formatted(slack, text), bool(html(text))} == {not trial.over}


@bound("Posts of a formatted answer")
def test_formatting_that_needs_many_posts(trial):
    times, spare = trial.figures
    posts = (times + spare) * (10 if trial.over else 1) - 1
    text = "*a* " * telegram.CHUNK_ENTITIES * posts
    found, plain = (telegram.render(text, markdown=markdown) for markdown in (True, False))
    assert found == plain if trial.over else len(found) == posts


@bound("A link's address on Telegram")
def test_a_long_address(trial):
    assert is_formatted(telegram, f"[a]({'https://a.test/'.ljust(trial.n, 'x')})") != trial.over


@bound("Pieces of a link's text on Slack")
def test_a_link_with_many_styles(trial):
    assert is_formatted(slack, f"[{'`a` ' * (trial.n // 2)}](https://a.test/)") != trial.over


@bound("Empty blocks in a row on Telegram")
def test_many_empty_blocks(trial):
    assert is_formatted(telegram, "**a**\n" + "```\n```\n" * trial.n) != trial.over


@bound("Threads at work")
def test_many_peoples_threads(trial):
    go_on, jobs = threading.Event(), []
    with FairThreads() as threads:
        for person in range(trial.n):
            before = WORKING_FOR.set(person)
            jobs.append(threads.submit(go_on.wait))
            WORKING_FOR.reset(before)
        running = sum(job.running() for job in jobs)
        go_on.set()
        assert all(job.result() for job in jobs)
    assert running == trial.kept


@bound("Parsers and searches at once")
async def test_many_peoples_children(trial):
    holders = []

    async def parse(person):
        async with PARSING.pool.hold(owner=person):
            holders.append(person)
            await asyncio.sleep(10)

    everyone = asyncio.gather(*map(parse, range(trial.n)))
    await asyncio.sleep(1)
    assert len(holders) == trial.kept
    await everyone
    assert len(holders) == trial.n


@bound("Files in memory at once", "Recordings in memory at once")
async def test_many_files_at_once(world, trial):
    people = range(2000, 2000 + trial.n // (2 * MB))
    await world.start(TELEGRAM_ALLOWED_USERS=",".join(map(str, [ME, *people])))
    counts, kind = count_files_in_memory(world), "audio/mpeg" if "Recordings" in trial.what else "application/zip"
    for person in people:
        send(world, b"large", person, file_size=2 * MB, mime_type=kind)
    await world.answered_once_in_order()
    assert (len(counts), max(counts)) == (len(people), trial.kept // (2 * MB))


@bound("Disk space that a file must leave free")
async def test_a_file_and_the_last_of_the_disk(world, trial, monkeypatch):
    await world.start()
    free = trial.limit // 10 if trial.over else trial.limit + MB
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    send(world, b"data")
    await world.answered_once_in_order()
    trial.saw(*world.screen())


@bound("A pause in a request's body")
async def test_a_body_that_pauses(world, trial):
    async def pieces():
        yield b'{"text": '
        await asyncio.sleep(trial.n)
        yield b'"Q1"}'

    await world.start(http=True)
    status = 408 if trial.over else 202
    trial.saw(str(await world.http.call("POST", "/v1/conversations/main/messages", status, data=pieces())))
