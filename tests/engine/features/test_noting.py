"""The notes that the agent saves before a summary."""

import pytest

from tests.engine.features.test_memory import GROUP, remember, system, use
from tests.support.model import Reply, error, overflow
from tests.support.telegram import ME, OTHER

LONG = " word" * 300


def notes(world):
    return [(bool(person), text, bool(outside)) for person, text, outside in world.rows(NOTES)]


NOTES = "SELECT person_id, text, outside FROM memories ORDER BY id"


async def compact(world, **where):
    world.say("/compact", **where)
    await world.settle()


@pytest.mark.both_databases
async def test_notes_are_saved_once_across_a_crash_and_reach_the_next_prompt(world):
    await world.start()
    await world.exchange("{} I am vegan" + LONG)
    world.model.review = lambda _: Reply(f"Sure:\n- NOTE: Is vegan {len(world.model.reviews)}\nNOTE: {'x' * 301}")
    world.model.summarise = lambda _: Reply("So far", wait=100)
    world.say("/compact")
    await world.until(lambda: world.model.summaries)
    world.kill()
    await world.restart()
    await world.settle()
    assert notes(world) == [(True, "Is vegan 1", False)]
    assert sum("Noted: Is vegan 1\n/memory forget 1 erases it." in text for text in world.screen()) == 1
    assert world.screen()[-1].startswith("Summarised")
    await world.exchange("{} Next" + LONG)
    assert "1. Is vegan 1" in system(world)
    await compact(world)
    assert "I am vegan" not in world.model.reviews[-1].text()
    assert "- Is vegan 1" in world.model.reviews[-1].text("system")


async def test_an_overflow_does_not_wait_for_notes_which_follow_as_outside_text(world):
    await world.start()
    await use(world, ("list_files", {}), words="{} I am vegan" + LONG)
    world.model.review = lambda _: Reply("NOTE: Is vegan", wait=100)
    world.model.play(overflow())
    world.ask()
    await world.until(lambda: len(world.answers()) == 2)
    assert notes(world) == []
    await world.settle()
    assert (notes(world), len(world.model.summaries)) == ([(True, "Is vegan", True)], 1)
    assert "Q2" not in world.model.reviews[0].text()


async def test_a_summary_goes_on_without_notes_and_an_erased_note_does_not_come_back(world):
    await world.start()
    await world.exchange("{}" + LONG)
    world.model.review = lambda _: error(500)
    assert "Summarised" in await world.command("/compact")
    await use(world, remember("Is vegan"), remember("Has a cat"), words="{} I am vegan" + LONG)
    world.model.review = lambda _: Reply("NOTE: Is vegan", wait=100)
    world.say("/compact")
    await world.until(lambda: len(world.model.reviews) == 2)
    world.say("/memory forget 1")
    await world.settle()
    await compact(world)
    assert ([text for _, text, _ in notes(world)], len(world.model.reviews)) == (["Has a cat"], 2)


@pytest.mark.parametrize("personal", [False, True])
async def test_in_a_group_nothing_crosses_between_an_admins_notes_and_the_groups(world, personal):
    await world.start(TELEGRAM_ADMINS=ME)
    await use(world, remember("Has a giraffe"))
    (world.workspace / "pay.txt").write_text("zebra")
    if personal:
        await world.command("/memory personal", chat=GROUP)
    world.say("Overheard from a guest", OTHER, GROUP)
    reading = Reply(calls=[("read_file", {"path": str(world.workspace / "pay.txt")})])
    world.model.play(reading, Reply("For the admin"))
    await world.exchange("Said by the admin @test_bot", ME, GROUP)
    assert world.model.asks[-1].results[-1].endswith("zebra")
    await world.exchange("Said by a guest @test_bot" + LONG, OTHER, GROUP)
    world.model.review = lambda ask: Reply(f"NOTE: From review {len(world.model.reviews)}")
    await compact(world, chat=GROUP)

    marks = ("giraffe", "zebra", "pay.txt", "Said by the admin", "For the admin", "Overheard from", "Said by a guest")
    seen = [[mark for mark in marks if mark in ask.text()] for ask in world.model.reviews]
    if personal:
        assert seen == [["giraffe", "Said by the admin"], ["Said by a guest"]]
        assert notes(world)[1:] == [(True, "From review 1", True), (False, "From review 2", True)]
    else:
        assert (seen, notes(world)[1:]) == ([list(marks[3:])], [(False, "From review 1", True)])


async def test_a_named_agent_keeps_its_notes_and_opens_only_its_own_talk(world):
    (world.folder / "config.toml").write_text('[agents.cook]\nmodel = "openai:cook"')
    await world.start()
    await world.exchange()
    await world.command("/agent cook")
    assert "there is no message" in (await use(world, ("search_history", {"around": 1}), words="{}" + LONG))[0]
    world.model.review = lambda _: Reply("NOTE: Is vegan")
    await compact(world)
    assert (world.model.reviews[0].model, world.rows("SELECT belongs_to FROM memories")) == ("cook", [("cook",)])
