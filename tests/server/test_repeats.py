"""The same request again, with no idempotency key."""

import asyncio

import openai
import pytest

from tests.engine.features.test_memory import search
from tests.server.test_completions import lines
from tests.support.model import Reply, error
from turnkeeper.engine.inbound.histories import KEPT_FOR_REPEAT_S


def use_one_tool(world, wait=5):
    world.model.script = lambda ask: Reply(ask.answer, wait=wait) if ask.results else Reply(calls=[search("it")])


def tool_runs(world):
    return sum('"result"' in str(body) for (body,) in world.rows("SELECT body FROM entries"))


async def crash_after_the_tool(world, *requests):
    asked = len(world.model.asks)
    cut = [asyncio.create_task(request) for request in requests]
    await world.asks(asked + 2 * len(cut))
    await world.restart(http=True)
    assert all(isinstance(end, Exception) for end in await asyncio.gather(*cut, return_exceptions=True))


@pytest.fixture(autouse=True)
def without_the_clients_own_retries(monkeypatch):
    monkeypatch.setattr("openai._base_client.FinalRequestOptions.get_max_retries", lambda *_: 0)


@pytest.mark.both_databases
@pytest.mark.parametrize("later_s", [0, 30], ids=["joins the turn", "gets its result"])
async def test_after_a_crash_the_tool_runs_once(world, complete, later_s):
    await world.start(http=True)
    use_one_tool(world)
    await crash_after_the_tool(world, complete(lines("Q1")))
    await asyncio.sleep(later_s)
    assert await complete(lines("Q1")) == "A1"
    assert (world.fates(), tool_runs(world)) == (["answered"], 1)
    assert await complete(lines("Q1", "A1", "Q2")) == "A2"
    assert world.rows("SELECT count(*) FROM conversations") == [(1,)]


@pytest.mark.slow
async def test_a_crash_at_any_commit_of_the_turn_runs_the_tool_once(world):
    await world.start(http=True)
    await world.settle()
    use_one_tool(world, wait=0)
    create = world.http.openai.chat.completions.create
    for number in range(1, 100):
        last, messages = world.commits + number, lines(f"Q{number}")
        world.after_commit = lambda last=last: world.commits == last and world.kill()
        first = asyncio.create_task(create(model="any", messages=messages))
        await asyncio.wait([world.running])
        if not world.rows("SELECT * FROM open_requests"):
            break  # that commit was the one with which the response is written
        world.after_commit = lambda: None
        await world.restart(http=True)
        with pytest.raises(openai.APIConnectionError):
            await first
        assert (await create(model="any", messages=messages)).choices[0].message.content == f"A{number}"
        assert (world.fates(), tool_runs(world)) == (["answered"] * number, number)
    first.cancel()
    assert (number > 5, world.fates()[-1]) == (True, "answered")


async def test_after_a_shutdown_the_tool_runs_once(world, complete):
    await world.start(http=True)
    use_one_tool(world)
    cut = asyncio.create_task(complete(lines("Q1")))
    await world.asks(2)
    await world.terminate()
    with pytest.raises(openai.InternalServerError, match="Send the same request again"):
        await cut
    await world.restart(http=True)
    assert await complete(lines("Q1")) == "A1"
    assert (world.fates(), tool_runs(world)) == (["answered"], 1)


async def test_a_repeat_after_a_delivered_answer_is_a_new_turn(world, complete):
    await world.start(http=True)
    use_one_tool(world)
    await crash_after_the_tool(world, complete(lines("Q1")))
    assert [await complete(lines("Q1")) for _ in range(2)] == ["A1", "A1"]
    assert tool_runs(world) == 2
    await world.restart(http=True)
    assert await complete(lines("Q1")) == "A1"
    assert tool_runs(world) == 3


async def test_the_same_request_from_two_clients_at_once_is_two_turns_also_after_a_crash(world, complete):
    await world.start(http=True)
    use_one_tool(world)
    await crash_after_the_tool(world, complete(lines("Q1")), complete(lines("Q1")))
    assert await asyncio.gather(complete(lines("Q1")), complete(lines("Q1"))) == ["A1", "A1"]
    await world.settle()
    assert (world.fates(), world.rows("SELECT * FROM open_requests")) == (["answered"] * 2, [])


async def test_an_answer_that_nobody_came_back_for_is_not_given_out_much_later(world, complete):
    await world.start(http=True)
    use_one_tool(world)
    await crash_after_the_tool(world, complete(lines("Q1")))
    await world.settle()
    await world.end()
    await asyncio.sleep(KEPT_FOR_REPEAT_S)
    await world.start(http=True)
    assert await complete(lines("Q1")) == "A1"
    assert tool_runs(world) == 2


async def test_a_parked_request_is_taken_up_although_the_same_words_were_sent_before(world, complete):
    await world.start(http=True)
    world.model.play(Reply("A1"), Reply(calls=[search("it")]), error(402))
    await complete(lines("Q1"))
    with pytest.raises(openai.InternalServerError, match="parked"):
        await complete(lines("Q1"))
    assert await complete(lines("Q1"), "a new key") == "A1"
    assert (world.fates(), len(world.model.asks[-1].results)) == (["answered"] * 2, 1)
