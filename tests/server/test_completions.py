"""The official client against /v1."""

import asyncio
import json

import openai
import pytest

from tests.support.model import Reply, error, write
from turnkeeper.server.reply import STARTING_OVER


def lines(*texts):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


def record(world):
    return [json.loads(body)["text"] for (body,) in world.rows("SELECT body FROM entries ORDER BY id")]


async def test_a_request_is_a_real_turn(world, complete):
    await world.start(http=True)
    assert [model.id async for model in world.http.openai.models.list()] == ["turnkeeper"]
    long, pieces = " ".join(["word"] * 200), []
    world.model.play(error(429), Reply("Noting.", [write("a")]), Reply(long, seconds=5))
    assert (
        await complete([{"role": "system", "content": "Be a pirate."}, *lines("Q1")], pieces=pieces)
        == f"Noting.\n\n{long}"
    )
    assert (world.workspace / "a").read_text() == "noted"
    assert world.model.asks[-1].text("system").endswith("Be a pirate.")
    assert len(pieces) > 10 or not complete.streamed


async def test_usage_is_the_whole_turns(world):
    await world.start(http=True)
    world.model.script = lambda ask: Reply("A", [] if ask.results else [write("a")], prompt_tokens=100)
    create = world.http.openai.chat.completions.create
    assert (await create(model="any", messages=lines("Q1"))).usage.total_tokens == 202
    stream = await create(model="any", messages=lines("Q2"), stream=True, stream_options={"include_usage": True})
    assert [chunk async for chunk in stream][-1].usage.total_tokens == 202


@pytest.mark.both_databases
async def test_a_clients_history_is_never_stored_twice(world, complete):
    await world.start(http=True)
    assert await complete(lines("Q1", "A1", "Q2")) == "A2"  # begun elsewhere
    await world.restart(http=True)
    assert (
        await complete([{"role": "system", "content": "It is later."}, *lines("Q1", "A1", "Q2", "A2\n", "Q3")]) == "A3"
    )
    assert world.rows("SELECT count(*) FROM conversations") == [(1,)]
    assert await complete(lines("Q1", "A1", "Q2", "A2", "Q4")) == "A4"  # Q3 was edited
    assert await complete(lines("Q1", "A1", "Q2", "A2", "Q4", "A4 by hand", "Q5")) == "A5"
    assert world.model.asks[-1].text("assistant") == "A1\nA2\nA4 by hand"
    assert await complete(lines("Q1", "A1", "Q2", "A2", "Q3", "A3", "Q6")) == "A6"  # back on the first branch
    assert world.model.asks[-1].questions == ["Q1", "Q2", "Q3", "Q6"]
    assert record(world) == ["Q1", "A1", "Q2", "A2", "Q3", "A3", "Q4", "A4", "A4 by hand", "Q5", "A5", "Q6", "A6"]


async def test_chats_that_begin_alike_stay_apart(world, complete):
    await world.start(http=True)
    assert [await complete(lines("Q1")) for _ in range(2)] == ["A1", "A1"]
    both = await asyncio.gather(complete(lines("Q1", "A1", "Q2")), complete(lines("Q1", "A1", "Q3")))
    assert both == ["A2", "A3"]
    assert sorted(ask.questions for ask in world.model.asks[-2:]) == [["Q1", "Q2"], ["Q1", "Q3"]]


async def test_a_branch_keeps_a_summary_only_if_it_lies_before(world, complete):
    await world.start(http=True)
    talk, world.model.summarise = [], lambda ask: Reply("A1 A2", wait=5)
    for text in ("Q1", "Q2 " + "pad " * 200, "/compact", "Q3"):
        talk += [text, await complete(lines(*talk, text))]
        await world.settle()
    assert await complete(lines(*talk[:6], "Q4")) == "A4"
    assert "Summary" in world.model.asks[-1].text("user")
    assert await complete(lines(*talk[:2], "Q5")) == "A5"
    assert world.model.asks[-1].questions == ["Q1", "Q5"]


async def test_an_idempotency_key_gets_the_first_result_again(world, complete):
    await world.start(http=True)
    world.model.think = 20
    gone = asyncio.create_task(complete(lines("Q1"), "k"))
    await asyncio.sleep(15)
    gone.cancel()
    assert await asyncio.gather(complete(lines("Q1"), "k"), complete(lines("Q1"), "k")) == ["A1", "A1"]
    assert await complete(lines("Q1", "A1", "Q2")) == "A2"
    await world.restart(http=True)
    assert await complete(lines("Q1"), "k") == "A1"
    with pytest.raises(openai.UnprocessableEntityError, match="another request"):
        await complete(lines("Q9"), "k")
    assert len(world.model.asks) == 2


@pytest.mark.parametrize("wait", [2, 15])
async def test_without_a_key_the_turn_ends_with_its_request(world, complete, wait):
    await world.start(http=True)
    world.model.play(Reply("Never", wait=1000))
    gone = asyncio.create_task(complete(lines("Q1")))
    await asyncio.sleep(wait)
    gone.cancel()
    await world.settle(10)
    assert world.fates() == ["stopped"]


async def test_a_parked_turn_is_an_error_and_its_message_is_kept(world, complete):
    await world.start(http=True)
    world.model.play(*(error(401, "Incorrect API key") for _ in range(2)))
    for _ in range(2):
        with pytest.raises(openai.InternalServerError, match="does not accept the key") as raised:
            await complete(lines("Q1"))
        assert (raised.value.status_code, raised.value.code) == (503, "message_parked")
    assert await complete(lines("Q1", "", "Q2")) == "A1 A2"
    assert record(world) == ["Q1", "Q2", "A1 A2"]


async def test_a_stream_says_when_it_starts_over_or_fails(world):
    await world.start(http=True)

    async def stream(text):
        chunks = await world.http.openai.chat.completions.create(model="any", messages=lines(text), stream=True)
        return "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])

    half = Reply(["Half", ""], seconds=4, end="cut")
    world.model.play(half, Reply("Half and whole"), half, Reply("Other"), half, error(402))
    assert await stream("Q1") == "Half and whole"
    assert await stream("Q2") == f"Half{STARTING_OVER}Other"
    with pytest.raises(openai.APIError, match="parked"):
        await stream("Q3")
    world.model.play(half, Reply("Other"))
    whole = await world.http.openai.chat.completions.create(model="any", messages=lines("Q4"))
    assert whole.choices[0].message.content == "Other"


async def test_without_a_key_a_parked_turn_waits_for_its_client(world, complete):
    await world.start(http=True)
    world.model.play(error(429, "Daily usage limit. It resets in 2 hours."))
    with pytest.raises(openai.InternalServerError, match="quota"):
        await complete(lines("Q1"))
    assert world.rows("SELECT parked_until FROM conversations") == [(None,)]
    assert await complete(lines("Q1")) == "A1"
    assert world.fates() == ["answered"]


async def test_system_messages_may_come_last(world, complete):
    await world.start(http=True)
    step_input, go_on = {"role": "system", "content": "Be brief."}, {"role": "developer", "content": "Go on with Q2."}
    assert await complete([*lines("Q1"), step_input]) == "A1"
    assert world.model.asks[-1].text("system").endswith("Be brief.")
    assert await complete([step_input, *lines("Q1", "A1"), go_on]) == "A2"
    assert await complete([go_on]) == "A2"
    with pytest.raises(openai.BadRequestError, match="not empty"):
        await complete([*lines("Q1", "A1", " "), step_input])


async def test_a_diff_is_sent_as_code_and_a_change_can_be_undone(world, complete):
    await world.start(http=True)
    (notes := world.workspace / "notes.md").write_text("- Old\n")
    world.model.play(Reply(calls=[write("notes.md", "New\n")]))
    talk = ["Q1", await complete(lines("Q1")), "/diff"]
    talk.append(await complete(lines(*talk)))
    assert "\n    -- Old\n    +New\n" in talk[-1]
    assert "notes.md" in await complete(lines(*talk, "/undo"))
    assert notes.read_text() == "- Old\n"
