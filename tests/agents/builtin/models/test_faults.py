"""Errors, cut streams and time-outs, on both clients."""

import re

import pytest
from aiohttp import web

from tests.agents.builtin.models.test_rules import CLAUDE, DEEPSEEK, GEMINI, RESPONSES
from tests.support.model import Reply, error, overflow, write
from tests.support.world import MODEL_PORT

EACH_API = ["lab:qwen3", RESPONSES, CLAUDE, GEMINI, DEEPSEEK]
EACH_SDK = [*EACH_API, "mistral:mistral-large-latest", "groq:openai/gpt-oss-120b", "openrouter:openai/gpt-oss-120b"]


def failures(world):
    return [detail for (detail,) in world.rows("SELECT detail FROM events WHERE kind = 'failed' ORDER BY id")]


@pytest.mark.slow
@pytest.mark.parametrize("model", EACH_SDK)
async def test_each_passing_fault_is_one_request_and_one_failure_of_the_right_kind(hosted, model):
    await hosted.start(model=model)
    faults = [
        (error(503), "is not responding (503: Something went wrong)"),
        (error(429, "Rate limit reached", retry_after="40"), "is rate limited (429: Rate limit reached)"),
        (Reply("A1 and then", end="cut"), "the stream ended before the answer did"),
        (Reply("A1 and then", end="reset"), "is not responding"),
        (Reply("A1 and then", end="stall"), "the stream stalled for 120 s"),
        (Reply("A1", wait=1000), "no response within 120 s"),
        (web.Response(text="<title>Sign in to the Wi-Fi</title>", content_type="text/html"), "Sign in to the Wi-Fi"),
    ]
    hosted.model.play(*(reply for reply, _ in faults))
    hosted.ask()
    await hosted.settle()
    assert hosted.fates() == ["answered"]
    for (_, expected), found in zip(faults, failures(hosted), strict=True):
        assert expected in found
    asks = hosted.model.asks
    assert len(asks) == len(faults) + 1, "an SDK retried by itself"
    assert asks[2].at - asks[1].at >= 40


@pytest.mark.slow
@pytest.mark.parametrize("model", EACH_SDK)
async def test_each_lasting_fault_is_told_with_its_fix(hosted, model):
    await hosted.start(model=model)
    for reply, expected in [
        (lambda _: error(401, "Bad key"), "does not accept the key (401: Bad key). Check "),
        (lambda _: error(429, "You exceeded your current quota", "insufficient_quota"), "Add credit"),
        (lambda _: error(404, "No such model"), "Check the model's name, which /model shows and switches, and"),
        (lambda _: overflow(), "finds the request too long"),
        (lambda _: Reply(end="filter"), "refused the content"),
    ]:
        if "mistral" in model and "content" in expected:
            continue  # it has no such reason
        hosted.model.script = reply
        await hosted.exchange()
        assert expected in hosted.screen()[-1]
        await hosted.command("/new")


class HangUp(web.Response):
    async def prepare(self, request):
        request.transport.close()
        raise ConnectionResetError


@pytest.mark.parametrize("model", EACH_API)
async def test_a_kept_connection_that_the_server_has_closed_is_no_failure_but_a_new_one_is(hosted, model):
    """llama.cpp closes one after each stream, and the next request may already be on its way."""
    await hosted.start(model=model)
    hosted.model.play(HangUp(), Reply(calls=[("list_files", {})]), HangUp())
    hosted.ask()
    await hosted.answered_once_in_order()
    assert ["the connection failed" in failure for failure in failures(hosted)] == [True]
    assert len(hosted.model.asks) == 4


@pytest.mark.parametrize("model", EACH_API)
async def test_a_refused_connection_is_waited_out(hosted, model):
    await hosted.start(model=model)
    hosted.unreachable.add(MODEL_PORT)
    hosted.ask()
    await hosted.until(hosted.notices)
    hosted.unreachable.clear()
    await hosted.answered_once_in_order()
    assert "the connection failed: [Errno 111] Connection refused" in hosted.notices()[0]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lab:qwen3", RESPONSES, CLAUDE, "openrouter:anthropic/claude-opus-5.5"])
async def test_a_model_that_shows_that_it_thinks_gets_the_longer_bound(hosted, model):
    await hosted.start(model=model, sweep_s=3600)
    hosted.model.play(Reply("Never", ponders=5000), Reply("A1", ponders=800))
    hosted.ask()
    await hosted.answered_once_in_order()
    assert failures(hosted) == [f"{model} is not responding (it thought for 900 s without writing anything)"]


@pytest.mark.parametrize("model", EACH_API)
async def test_a_cut_answer_is_marked_and_a_cut_call_is_not_run(hosted, model):
    await hosted.start(model=model)
    hosted.model.play(Reply(calls=[write("whole"), write("cut")], end="length"), Reply("A1 and", end="length"))
    await hosted.exchange()
    assert [path.name for path in hosted.workspace.iterdir()] == ["whole"]
    assert "length limit" in hosted.model.asks[-1].results[1]
    assert ["length limit" in notice for notice in hosted.notices()] == [True, True]
    assert hosted.answers() == [["A1"]]


@pytest.mark.parametrize("model", ["lab:qwen3", CLAUDE])
async def test_a_cut_summary_is_asked_for_again_shorter_and_never_replaces_the_history(hosted, model):
    await hosted.start(model=model)
    await hosted.exchange("{} My locker is 4417." + " word" * 500)
    await hosted.exchange()
    hosted.model.summarise = lambda _: Reply("Answered: A1. Their locker is", end="length")
    assert "could not be summarised" in (said := await hosted.command("/compact"))
    assert "length limit" in said
    assert [int(re.search(r"(\d+) words", str(ask.body))[1]) for ask in hosted.model.summaries] == [160, 80, 40]
    await hosted.exchange()
    assert "4417" in hosted.model.asks[-1].text()
