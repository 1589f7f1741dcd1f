"""The chat commands, from end to end."""

import asyncio
import json
import re

import pytest

from tests.support.model import Reply, error, write
from turnkeeper.engine.commands.registry import MENU

pytestmark = pytest.mark.both_databases


async def test_new_and_resume(world):
    await world.start()
    await world.exchange("About cats {}")
    assert "New session. The text after /new was not read" in await world.command("/new dogs")
    await world.exchange("About dogs {}")
    assert world.model.asks[-1].questions == ["Q2"]
    assert re.match(r"2\. About dogs Q2 .* current\n1\. About cats Q1 ", await world.command("/resume"))
    for wrong in ("7", "cats", "9" * 30, "²"):
        assert "no session" in await world.command(f"/resume {wrong}")
    assert "About cats" in await world.command("/resume 1")
    await world.exchange()
    assert world.model.asks[-1].questions == ["Q1", "Q3"]


async def test_new_keeps_its_place_among_the_messages(world, mode):
    await world.start(busy_mode=mode)
    world.model.think = 5
    world.ask()
    await world.asks(1)
    world.say("/new")
    world.ask()
    await world.answered_once_in_order()
    assert [ask.questions for ask in world.model.asks] == [["Q1"], ["Q2"]]
    assert [text.split()[0] for text in world.screen()] == ["/new", "A1", "New", "A2"]


async def test_stop_lets_a_waiting_new_through(world):
    await world.start()
    world.model.think = 100
    world.ask()
    await world.command("/new")
    world.say("/stop")
    await asyncio.sleep(5)
    assert [text.split()[0] for text in world.screen()[1:]] == ["Stopped", "New"]


async def test_new_says_what_it_leaves_unanswered(world):
    await world.start()
    world.model.play(error(401))
    await world.exchange()
    assert "Stopped 1 message" in await world.command("/new")
    await world.exchange()
    assert (world.answers(), world.fates()) == ([["A2"]], ["stopped", "answered"])


async def test_model_during_a_turn_applies_from_the_next(world):
    await world.start()
    world.model.think = 3
    world.model.play(Reply(calls=[write("a")]))
    world.ask()
    await world.asks(1)
    assert "from the next answer" in await world.command("/model other")
    await world.settle()
    await world.restart()
    await world.exchange()
    await world.command("/model anthropic:any/name:at-all")
    await world.exchange()
    await world.command("/model default")
    world.ask()
    await world.answered_once_in_order()
    assert [ask.model for ask in world.model.asks] == ["main", "main", "other", "any/name:at-all", "main"]


async def test_model_rescues_a_turn_from_an_outage(world):
    await world.start()
    world.model.play(error(429, retry_after="600"))
    world.ask()
    await asyncio.sleep(2)
    world.say("/model other")
    await world.until(world.answers, 5)


async def test_model_refuses_what_cannot_work(world):
    await world.start()
    assert "provider:name" in await world.command("/model nowhere:x")
    assert "OPENROUTER_API_KEY" in await world.command("/model openrouter:x")
    assert "openai:main" in await world.command("/model")


async def test_mode_applies_to_what_follows_it_even_in_one_batch(world):
    world.say("/mode QUEUE")
    world.ask()
    world.ask()
    await world.start()
    await world.settle()
    assert world.answers() == [["A1"], ["A2"]]
    assert (await world.command("/mode nonsense")).startswith("The mode is queue.")


async def test_retry_cuts_a_wait_short(world):
    await world.start()
    assert await world.command("/retry") == "There is nothing to try again."
    world.model.play(error(429, retry_after="600"))
    world.ask()
    await asyncio.sleep(2)
    assert "Next try in 598 s" in await world.command("/status")
    world.say("/retry")
    await world.until(world.answers, 5)


async def test_every_command_replies_and_none_reaches_the_model(world):
    await world.start()
    for name in MENU:
        assert await world.command(f"/{name}")
    assert await world.command("/nonsense") == "There is no /nonsense. See /help."
    assert not world.model.asks
    await world.exchange("/tmp is full {}")
    assert world.answers() == [["A1"]]


async def test_why_tells_a_message_from_its_events(world):
    await world.start()
    world.model.play(*[lambda _: error(502, "Bad gateway")] * 3, Reply(calls=[write("a")]))
    first = world.ask()
    await asyncio.sleep(0.3)
    await world.exchange()
    answer = world.telegram.last()

    def steps(text):
        return re.findall(r"^\d\d:\d\d:\d\d ([^:(\n]*[a-z])", text, re.M)

    latest = await world.command("/why")
    assert latest.startswith('Message 2 ("Q2")')
    assert steps(latest)[:3] == ["Stored", "Waiting", "Joined the answer under way"]
    account = await world.command("/why", reply_to_message=first)
    assert steps(account) == [
        "Stored",
        "Work on the answer began",
        "The request failed",
        "The model was asked",
        "A tool was started",
        "The model was asked",
        "Answered",
        "The answer was delivered",
    ]
    assert "Bad gateway) (3 times" in account
    assert await world.command("/why", reply_to_message=answer) == account
    assert "no record" in await world.command("/why", reply_to_message={**first, "message_id": 999})


@pytest.mark.parametrize("where", ["telegram", "the page"])
async def test_a_stopped_answer_is_stored_as_it_was_shown_and_stays_in_the_context(world, where):
    await world.start(http=True)
    world.model.play(Reply(" ".join(f"word{number}" for number in range(400)), seconds=20))

    async def send(text):
        return world.say(text) if where == "telegram" else await world.http.post(text)

    await send("Go on")
    await asyncio.sleep(10)
    await send("/stop")
    await world.settle()
    ((chunk,),) = world.rows("SELECT chunk FROM deliveries WHERE kind = 'preview'")
    stored = json.loads(chunk)["text"]
    assert 100 < len(stored.split()) < 250
    assert where != "telegram" or world.screen()[0] == f"{stored} …"
    await world.restart(http=True)
    await send("And then?")
    await world.settle()
    assert world.model.asks[-1].text("assistant") == stored
