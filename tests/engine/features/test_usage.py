"""The ledger, /usage and the daily caps."""

import asyncio
import json

import pytest

from tests.support.loop import now
from tests.support.model import Reply, error, overflow
from tests.support.telegram import ME, OTHER
from turnkeeper.app import retention
from turnkeeper.engine.features import usage
from turnkeeper.engine.gateway import Pruning
from turnkeeper.plumbing.prices import PriceList

GROUP = -100


def priced(*models):
    """Returns a setting by which 1,000 tokens read cost a dollar."""
    return json.dumps({model: {"input": 1000, "output": 0} for model in models})


def read_each_time(world, tokens):
    world.model.script = lambda ask: Reply(ask.answer, prompt_tokens=tokens)
    world.model.summarise = lambda _: Reply("So far", prompt_tokens=tokens)


@pytest.mark.both_databases
async def test_cost_is_told_by_model_schedule_and_job_even_after_pruning(world):
    await world.start(prices=priced("openai:main"))
    read_each_time(world, 1000)
    await world.exchange()
    await world.command("/schedules run in 1m | Q7")
    await world.command("/background Q8")
    await asyncio.sleep(70)
    await world.command("/model openai:other")
    await world.exchange()
    assert world.rows("SELECT count(cost) FROM spending") == [(0,)], "nothing is priced until someone asks"
    report = await world.command("/usage")
    assert "You, Fri 2027-01-15: 5,000 read, 0 cached, 5 written; $4.00 plus an unknown cost" in report
    assert "openai:main: 4,000 read, 0 cached, 4 written; $4.00\nopenai:other: 1,000 read" in report
    assert "1 written; cost unknown" in report
    assert "Schedule 1: 1,000 read, 0 cached, 1 written; $1.00" in report
    assert report.endswith("by job:\nJob 1: 1,000 read, 0 cached, 1 written; $1.00")
    assert await world.command("/usage", OTHER) == "No tokens have been used lately."

    await Pruning(world.store).jobs(now() + 1, 0)
    assert len(world.rows("SELECT id FROM jobs")) < 2
    assert await world.command("/usage") == report
    await world.restart(prices=priced("openai"))
    assert "5 written; $5.00\n" in await world.command("/usage"), "a price that is stated later applies"
    await Pruning(world.store).jobs(now() + 366 * retention.DAY_S, 0)
    assert world.rows("SELECT count(*), count(job_id) FROM spending") == [(3, 0)]


async def test_stopping_turns_is_no_way_round_a_cap(world):
    await world.start(daily_tokens=5000)
    world.model.script = lambda _: Reply("word " * 4000, seconds=100)
    for count in (1, 2):
        world.ask()
        await world.asks(count)
        await asyncio.sleep(50)
        await world.command("/stop")
    await world.settle()
    (read, written), _ = world.rows("SELECT read, written FROM spending")
    assert read == pytest.approx(world.model.asks[0].size / 4, rel=0.2)
    assert written == pytest.approx(2500, rel=0.2)
    world.ask()
    await world.settle()
    assert (len(world.model.asks), "the daily cap is 5,000" in world.screen()[-1]) == (2, True)


async def test_a_request_that_broke_off_counts_and_one_that_was_refused_does_not(world):
    await world.start()
    world.model.play(error(503), Reply("word " * 100, end="cut"))
    await world.exchange()
    rows = world.rows("SELECT written, person_id FROM spending ORDER BY id")
    assert [(written > 100, person is None) for written, person in rows] == [(True, True), (False, False)]


async def test_a_request_that_was_stopped_before_the_server_took_it_up_costs_nothing(world):
    await world.start()
    world.model.play(Reply("Late.", wait=30))
    world.ask()
    await world.asks(1)
    await world.command("/stop")
    await world.settle()
    assert world.rows("SELECT 1 FROM spending") == []


async def test_nobody_pays_for_a_request_that_someone_else_stopped(world):
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.play(Reply("word " * 4000, seconds=100))
    world.say("@test_bot hello", OTHER, -100)
    await asyncio.sleep(50)
    world.say("/stop", ME, -100)
    await world.settle()
    assert world.rows("SELECT person_id FROM spending WHERE written > 0") == [(None,)]


async def test_each_request_is_priced_by_its_own_size_and_usage_answers_during_a_turn(world, monkeypatch):
    monkeypatch.setattr(PriceList, "server", lambda *_: "https://api.anthropic.com")
    await world.start(model="openai:claude-sonnet-4-5", context_tokens=10**6)
    look = Reply(calls=[("list_files", {})], prompt_tokens=150_000)
    world.model.play(look, look, Reply("A1", wait=100))
    world.ask()
    await world.asks(3)
    assert "300,000 read, 0 cached, 2 written; $0.90\n" in await world.command("/usage")
    assert world.answers() == []
    await world.answered_once_in_order()


async def test_pricing_a_backlog_holds_up_no_later_message(world, monkeypatch):
    may_finish = asyncio.Event()
    monkeypatch.setattr(usage, "fill_in_costs", lambda *_: may_finish.wait())
    await world.start()
    world.model.play(Reply("Never", wait=1000), Reply("Not yet", wait=3))
    world.ask()
    await world.asks(1)
    world.say("/usage"), world.say("/usage")
    assert "Stopped 1 message" in await world.command("/stop")
    world.say("Hello")
    await world.asks(2)
    world.ask()
    await world.until(world.answers)
    assert world.fates() == ["stopped", "answered", "answered"]
    may_finish.set()
    await world.settle()
    assert ["Session 1:" in text for text in world.screen()] == [False, False, True, True]


async def test_the_cap_on_cost_counts_what_came_before_it_and_summaries(world):
    await world.start(prices=priced("openai"))
    read_each_time(world, 1000)
    await world.exchange()
    await world.restart(daily_cost=1.5)
    assert "Summarised" in await world.command("/compact")
    assert "I did not summarise. You have spent $" in await world.command("/compact")
    await world.exchange(), await world.exchange(user=OTHER)
    assert world.fates() == ["answered", "parked", "answered"]
    assert "today, and the daily cap is $1.50" in world.screen()[-1]


async def test_under_a_cap_a_model_without_a_price_is_not_asked(world):
    await world.start(daily_cost=5)
    await world.exchange()
    assert (world.fates(), world.model.asks) == (["parked"], [])
    assert all(words in world.screen()[-1] for words in ("its price is unknown", '[prices."openai:main"]'))
    await world.restart(fallback_models="openai:spare", prices=priced("openai:spare"))
    world.say("/retry")
    await world.answered_once_in_order()
    assert [ask.model for ask in world.model.asks] == ["spare"]
    assert "openai:spare: " in await world.command("/usage")


async def test_an_empty_answer_and_a_forced_summary_are_counted(world):
    await world.start()
    read_each_time(world, 1000)
    await world.exchange("{} " + "word " * 500)
    world.model.play(overflow(), Reply("", prompt_tokens=1000), Reply("A2", prompt_tokens=1000))
    await world.exchange()
    assert world.rows("SELECT sum(read) FROM spending WHERE turn_id = 2") == [(3000,)]


@pytest.mark.both_databases
async def test_senders_share_a_turn_and_one_past_the_cap_does_not_silence_the_group(world):
    await world.start(daily_tokens=1500, TELEGRAM_ADMINS=f"{ME},{OTHER}")
    read_each_time(world, 2000)
    world.model.think = 5
    world.ask("{} @test_bot", ME, GROUP)
    await world.asks(1)
    world.ask("{} @test_bot", OTHER, GROUP)
    await world.settle()
    assert world.rows("SELECT person_id, shared_by FROM spending ORDER BY id") == [(1, 2), (2, 2)]
    assert "You, Fri 2027-01-15: 1,000 read" in await world.command("/usage", OTHER)

    await world.exchange(user=OTHER)
    await world.exchange("{} on zebras @test_bot", OTHER, GROUP)
    assert world.fates()[-1] == "parked"
    await world.exchange("{} @test_bot", ME, GROUP)
    assert world.fates()[-2:] == ["refused", "answered"]
    assert "zebras" not in world.model.asks[-1].text()
    assert "I will not answer what they sent" in world.screen(GROUP)[-2]
