"""The context shrinks on a budget and on an overflow. The record never does."""

import asyncio
import itertools
import re

import pytest

from tests.support.model import Reply, error, overflow
from turnkeeper.core import limits

FILLER = "{} " + "filler " * 300


async def grow(world, exchanges=12):
    for _ in range(exchanges):
        await world.exchange(FILLER)


def history(ask):
    return len(ask.text("user", "assistant", "tool"))


@pytest.mark.slow
async def test_each_request_begins_with_the_one_before(world):
    await world.start()
    await world.exchange()
    await asyncio.sleep(3600)
    await world.exchange()
    first, second = (ask.body for ask in world.model.asks)
    assert (second["messages"][:2], second["tools"]) == (first["messages"], first["tools"])
    stamps = re.findall(
        r"^\[(\w+ 2027-01-1\d \d\d:\d\d) \S+, admin, User1001\]$", world.model.asks[1].text("user"), re.M
    )
    assert len(set(stamps)) == 2
    assert world.model.asks[0].size < 7000


async def test_an_overflow_is_compacted_and_answered(world, model):
    await world.start(model=model)
    await grow(world)
    world.model.window = world.model.asks[-1].size * 2 // 3
    world.ask()
    await world.answered_once_in_order()
    refused, retried = world.model.asks[-2:]
    assert history(retried) <= history(refused) / 2
    assert "A1 " in retried.text(), "the oldest answer is in the summary"
    assert all("Q13" not in ask.text() for ask in world.model.summaries), "an unanswered message was summarised"
    assert world.rows("SELECT count(*) FROM entries") == [(26,)]
    assert not world.notices()


async def test_a_request_above_a_per_minute_cap_is_compacted(world):
    await world.start()
    await grow(world, 4)
    world.model.play(error(429, "Request too large on tokens per min: Limit 2000, Requested 2500."))
    world.ask()
    await world.answered_once_in_order()
    assert len(world.model.summaries) == 1


async def test_a_summary_is_made_in_pieces_that_fit(world):
    await world.start()
    await grow(world, 20)
    world.model.window = 7000
    world.ask()
    await world.answered_once_in_order()
    assert sum(ask.completed for ask in world.model.summaries) > 4
    assert {f"A{n}" for n in range(1, 21)} <= set(re.findall(r"A\d+", world.model.asks[-1].text()))


async def test_a_lasting_overflow_halves_three_times_then_truncates_then_parks(world):
    await world.start()
    await grow(world, 30)
    world.model.summarise = lambda _: Reply("wordy " * 5000)
    world.model.script, world.model.asks = lambda _: overflow(), []
    await world.exchange()
    sizes = [history(ask) for ask in world.model.asks]
    assert len(sizes) == 1 + limits.COMPACTIONS + 1
    assert all(later <= earlier / 2 + 100 for earlier, later in itertools.pairwise(sizes))
    assert [ask.body.get("max_tokens") for ask in world.model.asks] == [None] * 4 + [1024]
    assert world.fates()[-1] == "parked"
    assert "too long" in world.notices()[0]


@pytest.mark.slow
@pytest.mark.parametrize("summaries_overflow", [False, True])
async def test_fifteen_messages_into_a_lasting_overflow(world, mode, summaries_overflow):
    await world.start(busy_mode=mode)
    await grow(world)
    world.model.script, world.model.asks = lambda _: overflow(), []
    if summaries_overflow:
        world.model.summarise = world.model.script
    for _ in range(15):
        world.ask()
        await asyncio.sleep(2)
    await world.settle()
    assert len(world.model.asks) <= 5 + 14 * 2
    assert len(world.model.summaries) <= 6
    assert len(world.notices()) <= 4
    assert world.fates()[12:] == ["parked"] * 15
    world.model.play()
    world.say("/retry")
    await world.answered_once_in_order()


async def test_when_no_summary_can_be_made_the_history_is_truncated_and_the_person_told(world):
    await world.start()
    await grow(world)
    world.model.window, world.model.summarise = 8000, lambda _: Reply("")
    await world.exchange()
    assert world.answers()[-1] == ["A13"]
    assert ["could not be summarised" in text for text in world.notices()] == [True, False]
    assert "no longer sees" in world.notices()[1]


async def test_a_rate_limit_on_the_summary_is_waited_out(world):
    await world.start()
    await grow(world)
    world.model.window, summarise = 20_000, world.model.summarise
    world.model.summarise = lambda ask: error(429) if len(world.model.summaries) < 6 else summarise(ask)
    world.ask()
    await world.answered_once_in_order()
    assert "Answered so far: A1" in world.model.asks[-1].text()


async def test_a_message_too_big_by_itself_goes_to_a_file(world):
    await world.start()
    await grow(world, 1)
    world.model.window = 10_000
    for _ in range(5):
        world.say("lorem " * 680)
    world.ask()
    await world.answered_once_in_order()
    path = re.search(r"received/\S+\.txt", world.model.asks[-1].text())[0]
    assert (world.workspace / path).read_text().count("lorem") == 5 * 680
    assert not world.model.summaries, "the history was not to blame"
    assert "saved as a file" in world.notices()[0]


async def test_big_messages_that_go_to_files_do_not_pass_a_short_one_between_them(world):
    await world.start()
    world.model.play(overflow())
    for text in ("FIRST " * 500, "SECOND", "THIRD " * 500):
        world.say(text)
    world.ask()
    await world.answered_once_in_order()
    text = world.model.asks[-1].text()
    assert text.rindex("FIRST") < text.index("SECOND") < text.index("THIRD")
    assert len(list(world.workspace.glob("received/*"))) == 2


async def test_a_second_overflow_does_not_write_over_the_first_ones_file(world):
    await world.start()
    world.model.play(overflow(), overflow())
    for text in ["lorem " * 580] * 6 + ["ipsum " * 300] * 2:
        world.say(text)
    world.ask()
    await world.answered_once_in_order()
    assert sum(file.read_text().count("lorem") for file in world.workspace.glob("received/*")) == 6 * 580


async def test_tool_results_that_overflow_their_own_turn_are_summarised_round_the_question(world, model):
    await world.start(model=model)
    (world.workspace / "a").write_text("lorem " * 1000)
    world.model.window = 20_000
    world.model.play(*[Reply(calls=[("read_file", {"path": "a"})])] * 8)
    world.ask()
    await world.answered_once_in_order()
    assert world.model.summaries
    assert all(ask.questions == ["Q1"] for ask in world.model.asks)


async def test_the_budget_keeps_the_context_small(world):
    await world.start(context_tokens=3000)
    await grow(world, 30)
    await world.answered_once_in_order()
    assert max(ask.size for ask in world.model.asks) < 4 * 3000 + 3000
    assert 3 <= len(world.model.summaries) <= 10
    assert all("tools" not in ask.body for ask in world.model.summaries)


async def test_a_stalled_summary_does_not_delay_a_follow_up(world):
    await world.start(context_tokens=3000)
    summarise = world.model.summarise
    world.model.summarise = lambda ask: Reply(summarise(ask).text, wait=100)
    while not world.model.summaries:
        world.ask(FILLER)
        await asyncio.sleep(2)
    last = len(world.asked)
    world.ask()
    await asyncio.sleep(0.2)
    assert world.answers()[-1] == [f"A{last + 1}"]
    assert f"A{last}" in world.model.asks[-1].text("assistant")
    assert not world.model.summaries[0].completed

    await world.settle()
    world.ask()
    await world.answered_once_in_order()
    assert f"A{last + 1}" in world.model.asks[-1].text("assistant"), "the summary stands for its prefix only"


@pytest.mark.parametrize("fault", [lambda _: error(500), lambda _: Reply(" ")])
async def test_a_failed_summary_deletes_nothing_and_is_visible(world, fault):
    await world.start(context_tokens=2000)
    world.model.summarise = fault
    await grow(world, 8)
    assert world.model.asks[-1].questions == list(world.asked)
    (notice,) = world.notices()
    assert "could not be summarised" in notice
    assert "could not be summarised" in await world.command("/compact")


async def test_compact_survives_a_restart(world):
    await world.start()
    assert "nothing to summarise" in await world.command("/compact")
    await grow(world, 4)
    summarise, world.model.summarise = world.model.summarise, lambda _: Reply("Late", wait=100)
    world.say("/compact")
    await world.until(lambda: world.model.summaries)
    world.model.summarise = summarise
    await world.restart()
    await world.settle()
    assert world.screen()[-1].startswith("Summarised")
    world.ask()
    await world.answered_once_in_order()
    assert "Q1 " not in world.model.asks[-1].text()


async def test_a_summary_never_lands_in_another_session(world):
    await world.start()
    await grow(world, 2)
    world.model.summarise = lambda _: Reply("Old news", wait=10)
    world.say("/compact")
    await world.until(lambda: world.model.summaries)
    await world.command("/new")
    await world.settle()
    await world.exchange()
    assert "Old news" not in world.model.asks[-1].text()


async def test_silent_truncation_is_named_once_with_its_fix(world):
    await world.start()
    world.model.script = lambda ask: Reply(ask.answer, prompt_tokens=min(ask.size // 4, 2048))
    await grow(world)
    (notice,) = world.notices()
    assert "only 2,048" in notice
    assert "TURNKEEPER_CONTEXT_TOKENS=1536" in notice


async def test_text_that_takes_few_tokens_is_not_taken_for_truncation(world):
    await world.start()
    world.model.script = lambda ask: Reply(ask.answer, prompt_tokens=400)
    await world.exchange("{} " + "-" * 3500)
    assert not world.notices()


async def test_many_messages_that_overflow_together_go_to_a_file(world):
    await world.start()
    world.model.window = 12_000
    for _ in range(8):
        world.say("lorem " * 290)
    world.ask()
    await world.answered_once_in_order()
    (file,) = world.workspace.glob("received/*")
    assert file.read_text().count("lorem") == 8 * 290


@pytest.mark.parametrize(("failures", "compacted"), [(1, False), (100, True)])
async def test_a_small_fallback_shrinks_the_context_for_an_outage_but_not_for_a_blip(world, failures, compacted):
    await world.start(fallback_models="openai:small")
    await grow(world, 6)
    left = itertools.count(failures, -1)

    def script(ask):
        if ask.model == "main":
            return error(500) if next(left) > 0 else Reply(ask.answer)
        return overflow() if ask.size > 8000 else Reply(ask.answer)

    world.model.script = script
    world.ask()
    await world.answered_once_in_order()
    assert bool(world.model.summaries) == compacted
