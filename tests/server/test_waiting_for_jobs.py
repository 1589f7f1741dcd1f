"""An OpenAI client cannot be told anything later, so its response waits for the turn's jobs."""

import asyncio
import json

import openai
import pytest

from tests.engine.features.test_jobs import delegate, is_sub_agents, last_of_parent, play, states
from tests.server.test_completions import lines
from tests.server.test_repeats import without_the_clients_own_retries  # noqa: F401
from tests.support.model import Reply, error, write

HAND_ON = Reply(calls=[delegate("Look")])
WAIT = Reply(calls=[("job", {"action": "wait", "number": 1, "seconds": 500})])


def chats(world):
    return len(world.rows("SELECT * FROM conversations WHERE job_id IS NULL"))


def ask_first(wait, name="AGENTS.md"):
    return Reply(calls=[write(name)], wait=wait)


@pytest.mark.both_databases
async def test_the_response_has_the_answer_to_the_result_and_the_next_request_goes_on_from_it(world, complete):
    await world.start(http=True)
    world.http.openai.timeout = 15  # of silence
    play(world, [HAND_ON], [Reply("Q9", wait=60)])
    assert await complete(lines("Q1")) == "A1\n\nA9"
    assert await complete(lines("Q1", "A1\n\nA9", "Q2")) == "A2"
    assert (chats(world), "Job 1 has ended" in last_of_parent(world).text()) == (1, True)


async def test_signs_of_life_come_before_the_json(world):
    await world.start(http=True)
    play(world, [HAND_ON], [Reply("Q9", wait=45)])
    async with world.http.request("POST", "/v1/chat/completions", json={"messages": lines("Q1")}) as response:
        text = await response.text()
    assert (response.content_type, text[:3]) == ("application/json", "\n\n\n")
    assert json.loads(text)["choices"][0]["message"]["content"] == "A1\n\nA9"


async def test_usage_counts_the_sub_agent_and_what_follows_an_approval_once(world):
    await world.start(http=True)
    parent = [Reply(calls=[delegate("Look")], prompt_tokens=1), *[Reply("So", prompt_tokens=10)] * 3]
    play(world, parent, [Reply(calls=[write("AGENTS.md")], wait=5, prompt_tokens=100), Reply("It", prompt_tokens=1000)])
    talk, counts = [], []
    for text in ("Q1", "yes", "Q2"):
        answer = await world.http.openai.chat.completions.create(model="any", messages=lines(*talk, text))
        talk += [text, answer.choices[0].message.content]
        counts.append(answer.usage.prompt_tokens)
    assert counts == [0, 1121, 10]


@pytest.mark.parametrize("wait", [3, 30])
async def test_a_client_that_leaves_stops_the_job(world, complete, wait):
    await world.start(http=True)
    play(world, [HAND_ON], [Reply("Never", wait=100)])
    gone = asyncio.create_task(complete(lines("Q1")))
    await asyncio.sleep(wait)
    gone.cancel()
    await world.settle(10)
    assert (world.fates(), states(world), len(world.model.asks)) == (["stopped"] * 2, ["stopped"], 3)


async def test_with_a_key_the_job_goes_on_and_the_answer_can_be_fetched(world, complete):
    await world.start(http=True)
    play(world, [HAND_ON], [Reply("Q9", wait=60)])
    gone = asyncio.create_task(complete(lines("Q1"), "k"))
    await asyncio.sleep(30)
    gone.cancel()
    await world.settle()
    assert await complete(lines("Q1"), "k") == "A1\n\nA9"
    assert await complete(lines("Q1", "A1\n\nA9", "Q2")) == "A2"
    assert (await complete(lines("Q1"), "k"), chats(world)) == ("A1\n\nA9", 1)


@pytest.mark.slow
@pytest.mark.parametrize("later_s", [0, 60], ids=["joins the turn", "gets its result"])
async def test_after_a_crash_the_same_request_starts_no_second_job(world, complete, later_s):
    await world.start(http=True)
    play(world, [HAND_ON], [Reply("Never", wait=100), Reply("Q9", wait=20)])
    cut = asyncio.create_task(complete(lines("Q1")))
    await asyncio.sleep(30)
    await world.restart(http=True)
    assert isinstance((await asyncio.gather(cut, return_exceptions=True))[0], Exception)
    await asyncio.sleep(later_s)
    assert await complete(lines("Q1")) == "A1\n\nA9"
    assert await complete(lines("Q1", "A1\n\nA9", "Q2")) == "A2"
    assert (states(world), chats(world)) == (["done"], 1)


async def test_a_failure_after_a_long_wait_is_an_error_and_the_result_is_kept(world, complete):
    await world.start(http=True)
    play(world, [HAND_ON, Reply("A1"), error(402)], [Reply("Q9", wait=30)])
    with pytest.raises(openai.APIError, match="parked" if complete.streamed else "Connection error"):
        await complete(lines("Q1"))
    assert (await complete(lines("Q1")), states(world)) == ("A9", ["done"])


async def test_a_sub_agent_that_reaches_the_daily_cap_does_not_hold_the_client_until_midnight(world, complete):
    await world.start(http=True, daily_tokens=1000)
    play(world, [HAND_ON], [Reply(calls=[("list_files", {})], prompt_tokens=2000, wait=3)])
    with pytest.raises(openai.APIError, match="daily cap"):
        await asyncio.wait_for(complete(lines("Q1")), 60)
    assert states(world) == ["failed"]


@pytest.mark.slow
@pytest.mark.parametrize("meanwhile", [Reply("A1"), Reply(["A", "1"], seconds=8), Reply("A1", WAIT.calls)])
async def test_a_jobs_request_ends_the_response_and_a_yes_goes_on(world, complete, meanwhile):
    await world.start(http=True)
    play(world, [HAND_ON, meanwhile], [ask_first(5), Reply("Q9", wait=5)])
    asked = await asyncio.wait_for(complete(lines("Q1")), 60)
    assert asked.startswith("A1\n\n    Request 1 from job 1 (Look): ")
    assert await complete(lines("Q1", asked, "yes")) == "A9"
    assert ((world.workspace / "AGENTS.md").exists(), chats(world)) == (True, 1)


async def test_other_words_leave_a_jobs_request_open(world, complete):
    await world.start(http=True)
    play(world, [HAND_ON], [ask_first(5), Reply("Q9")])
    talk = ["Q1", await complete(lines("Q1")), "Q2"]
    talk += [await complete(lines(*talk)), "no"]
    assert talk[3] == "A2\n\nA request is waiting. Reply yes or no."
    assert (await complete(lines(*talk)), (world.workspace / "AGENTS.md").exists()) == ("A9", False)


@pytest.mark.both_databases
async def test_a_yes_answers_only_the_request_that_the_client_was_shown(world, complete):
    await world.start(http=True)

    def script(ask):
        if not is_sub_agents(ask):
            return Reply(ask.answer) if ask.results else Reply(calls=[delegate("Early"), delegate("Late")])
        if ask.results:
            return Reply("Done")
        return ask_first(5) if "Early" in ask.text("user") else ask_first(20, "late/AGENTS.md")

    world.model.script = script
    first = await complete(lines("Q1"))
    await asyncio.sleep(30)
    second = await complete(lines("Q1", first, "yes"))
    assert ("Request 2" in first, "Request 2" in second) == (False, True)
    assert world.rows("SELECT answer FROM approvals ORDER BY id") == [("once",), (None,)]
