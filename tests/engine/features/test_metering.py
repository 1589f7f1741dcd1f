"""Requests that are cut off enter the ledger as estimates, whatever they were for and whatever cut them off."""

import asyncio

import pytest

from tests.agents.builtin.models.conftest import hosted  # noqa: F401 (a fixture)
from tests.agents.builtin.models.test_rules import RESPONSES
from tests.agents.builtin.models.test_search import PAGES, search
from tests.engine.turn.test_context import grow
from tests.engine.turn.test_questions import WHAT, waiting
from tests.support.apis.searches import Found
from tests.support.model import Reply, error
from tests.support.telegram import ME
from turnkeeper.engine.turn.step import RunningStep
from turnkeeper.plumbing.prices import PriceList

SLOW = Reply("word " * 400, seconds=100)
BESIDE_TURNS = "SELECT read, written, person_id FROM spending WHERE turn_id IS NULL ORDER BY id"

either_restart = pytest.mark.parametrize("cleanly", [True, False], ids=["shutdown", "crash"])


async def restart(world, cleanly):
    if cleanly:
        await world.terminate()
    await world.restart()


@pytest.mark.both_databases
@either_restart
async def test_a_turns_request_that_a_restart_cuts_off_counts_once(world, cleanly):
    await world.start()
    world.model.play(Reply("word " * 400, end="stall"))
    world.ask("{} " + "long " * 700)
    await world.until(lambda: world.rows("SELECT 1 FROM deliveries WHERE kind = 'preview'"))
    await restart(world, cleanly)
    await world.answered_once_in_order()
    (read, written, payer), (_, _, sender) = world.rows("SELECT read, written, person_id FROM spending ORDER BY id")
    assert 875 <= read < world.model.asks[0].size / 4 * 1.2
    assert (written > 0, payer) == (True, sender)


@either_restart
async def test_restarts_are_no_way_round_a_cap(world, cleanly):
    await world.start(daily_tokens=800)
    world.model.play(SLOW)
    world.ask("{} " + "long " * 700)
    await asyncio.sleep(10)
    await restart(world, cleanly)
    await world.settle()
    assert (len(world.model.asks), "the daily cap is 800" in world.screen()[-1]) == (1, True)


async def test_a_response_that_is_stopped_just_before_its_commit_counts(world, monkeypatch):
    await world.start()
    world.model.play(Reply("Late.", prompt_tokens=777))
    monkeypatch.setattr(RunningStep, "render", lambda *_: asyncio.sleep(100))
    world.ask()
    await asyncio.sleep(10)
    await world.command("/stop")
    await world.settle()
    assert world.rows("SELECT read FROM spending") == [(777,)]


@pytest.mark.both_databases
@either_restart
async def test_a_summary_that_a_restart_cuts_off_counts(world, cleanly):
    await world.start()
    await grow(world, 4)
    world.model.review = lambda _: error(400)  # a refused request leaves no row
    world.model.summarise = lambda _: SLOW
    world.say("/compact")
    await world.until(lambda: world.model.summaries)
    await asyncio.sleep(1)
    world.model.summarise = lambda _: Reply("So far", prompt_tokens=777)
    await restart(world, cleanly)
    await world.settle()
    (read, written, payer), (reported, _, asker) = world.rows(BESIDE_TURNS)
    assert read == pytest.approx(world.model.summaries[0].size / 4, rel=0.2)
    assert (written > 0, payer, reported) == (cleanly, asker, 777)


async def test_a_summary_that_breaks_off_counts_against_nobody(world):
    await world.start()
    await grow(world, 4)
    world.model.review = lambda _: error(400)
    world.model.summarise = lambda _: Reply("word " * 400, end="cut")
    await world.command("/compact")
    await world.settle()
    assert [row[1:] for row in world.rows(BESIDE_TURNS)] == [(500, None)]


async def test_a_summary_for_an_overflow_counts_when_its_turn_is_stopped(world):
    await world.start()
    await grow(world)
    world.model.window = world.model.asks[-1].size * 2 // 3
    world.model.summarise = lambda _: SLOW
    world.ask()
    await asyncio.sleep(20)
    await world.command("/stop")
    await world.settle()
    ((read, written),) = world.rows("SELECT read, written FROM spending WHERE turn_id = 13 AND person_id IS NOT NULL")
    assert (read > 100, written > 50) == (True, True)


@pytest.mark.parametrize("cut_by", ["its time limit", "shutdown", "crash"])
async def test_an_explanation_that_is_cut_off_counts(world, cut_by):
    await waiting(world, Reply("word " * 400, end="stall"))
    world.say(WHAT)
    await world.until(lambda: world.model.summaries)
    if cut_by == "its time limit":
        await world.until(lambda: any("no model answered" in text for text in world.screen()))
    else:
        world.model.summarise = lambda _: error(400)
        await restart(world, cut_by == "shutdown")
        await asyncio.sleep(10)
    ((read, _, payer),) = world.rows(BESIDE_TURNS)
    assert (read > 100, payer is None) == (True, False)


@pytest.mark.parametrize("cut_by", ["/stop", "shutdown", "crash"])
async def test_a_search_that_is_cut_off_counts_with_its_fee(hosted, monkeypatch, cut_by):  # noqa: F811
    monkeypatch.setattr(PriceList, "server", lambda *_: "https://api.openai.com/v1")
    await hosted.start(model=RESPONSES)
    hosted.model.search = lambda _: Reply("word " * 400, seconds=100, found=Found(PAGES))
    hosted.model.play(Reply(calls=[search()]))
    hosted.ask()
    await hosted.until(lambda: hosted.model.searches)
    await asyncio.sleep(5)
    if cut_by == "/stop":
        hosted.say("/stop", ME)
    else:
        await restart(hosted, cut_by == "shutdown")
    await hosted.settle()
    rows = hosted.rows("SELECT read > 0, cost FROM spending WHERE read < 100 AND person_id IS NOT NULL ORDER BY id")
    assert rows == [(True, None), (False, 0.01)]
