"""The main job, against stand-ins that refuse what each provider refuses."""

import json
from itertools import pairwise

import pytest

from tests.agents.media.test_attachments import (
    PHOTO,
    start,  # noqa: F401
)
from tests.support.model import Reply, error, write
from tests.support.world import KEY

RESPONSES, CLAUDE = "openai:gpt-6.1-sol", "anthropic:claude-opus-5-5"
GEMINI, DEEPSEEK = "google:gemini-3.1-pro-preview", "deepseek:deepseek-flash"
STRICT = [
    *(RESPONSES, CLAUDE, GEMINI, DEEPSEEK),
    # The library does not know these by their names, or is not used for them.
    *("anthropic:claude-next", "deepseek:deepseek-next", "moonshot:kimi-k2.6"),
    *("lab:deepseek-flash", "lab:kimi-k2.6", "lab:gemini-3-pro"),
]
OTHERS = [
    *("azure:gpt-6.1-sol", "openrouter:anthropic/claude-opus-5.5", "mistral:mistral-large-latest"),
    *("groq:openai/gpt-oss-120b", "xai:grok-4.6", "together:deepseek-ai/DeepSeek-V4-Pro"),
]


def thinks(world):
    """From now on the model reasons before each response, and writes a file before each answer."""

    def script(ask):
        if ask.messages[-1][0] == "tool":
            return Reply(ask.answer, thinking="Done")
        return Reply(calls=[write(f"{len(world.model.asks)}.txt")], thinking="Hm")

    world.model.script = script


async def send_photo(world):
    world.telegram.files["f"] = b"a photo"
    world.say(caption=world.tag(), **PHOTO)
    await world.settle()


def without_markers(value):
    if isinstance(value, dict) and isinstance(value.get("content"), str):  # the same as one block of text
        value = value | {"content": [{"type": "text", "text": value["content"]}]}
    if isinstance(value, dict):
        return {name: without_markers(inner) for name, inner in value.items() if "cache" not in name}
    return [without_markers(inner) for inner in value] if isinstance(value, list) else value


def begins_with(later, earlier):
    """Whether a provider's cache of the earlier request would serve the later one."""
    later, earlier = without_markers(later.body), without_markers(earlier.body)
    history = next(name for name in ("messages", "input", "contents") if name in earlier)
    return later | {history: later[history][: len(earlier[history])]} == earlier


@pytest.mark.parametrize("model", STRICT + OTHERS)
async def test_messages_tool_rounds_and_a_follow_up_each_begin_with_the_request_before(hosted, model):
    await hosted.start(model=model)
    thinks(hosted)
    await hosted.exchange()
    hosted.slow_tools(3)
    hosted.ask()
    await hosted.until(lambda: (hosted.workspace / "3.txt").exists())
    hosted.ask()
    await hosted.answered_once_in_order()
    asks = hosted.model.asks
    assert (len(asks), hosted.model.refused) == (5, [])
    assert all(begins_with(later, earlier) for earlier, later in pairwise(asks))
    assert KEY in asks[0].header("authorization") + asks[0].header("x-goog-api-key")


@pytest.mark.slow
@pytest.mark.parametrize("model", STRICT)
async def test_a_summary_and_an_erased_note_cost_no_answer_and_no_history(hosted, model):
    await hosted.start(model=model)
    hosted.model.play(Reply(calls=[("remember", {"text": "Likes tea."})], thinking="Hm"))
    await hosted.exchange("{}" + " word" * 500)
    thinks(hosted)
    await hosted.exchange()
    assert "Summarised" in await hosted.command("/compact")
    await hosted.exchange()
    assert "Erased 1 note" in await hosted.command("/memory forget all")
    await hosted.exchange()
    refused = len(hosted.model.refused)
    hosted.ask()
    await hosted.answered_once_in_order()
    *_, earlier, later = hosted.model.asks
    assert later.questions == ["Q2", "Q3", "Q4", "Q5"]
    assert len(hosted.model.summaries) == 1
    assert len(hosted.model.refused) == refused <= 2, "each change is refused once at most"
    assert begins_with(later, earlier)


@pytest.mark.slow
@pytest.mark.parametrize("model", STRICT)
async def test_a_fallback_takes_over_in_the_middle_of_a_tool_round(hosted, model):
    first = "anthropic:claude-sonnet-5-5" if model.startswith("lab") else "lab:qwen3"
    await hosted.start(model=first, fallback_models=model)
    hosted.model.play(Reply("Looking.", [write("a"), write("b")]), error(503), Reply(calls=[write("c")], thinking="Hm"))
    hosted.ask()
    await hosted.answered_once_in_order()
    last = hosted.model.asks[-1]
    assert (last.model, len(last.results), hosted.model.summaries) == (model.partition(":")[2], 3, [])
    assert len(hosted.model.refused) <= 1
    hosted.ask()
    await hosted.answered_once_in_order()
    assert hosted.model.asks[-1].model == first.partition(":")[2]


async def test_a_host_with_a_strict_template_takes_a_follow_up_after_a_tool(hosted):
    await hosted.start(model="together:mistralai/Devstral")
    hosted.model.play(Reply(calls=[write("a")]), error(402))
    await hosted.exchange()
    hosted.ask()
    await hosted.answered_once_in_order()
    assert (len(hosted.model.refused), hosted.model.summaries) == (1, [])


async def test_a_parked_tool_round_goes_on_through_google_and_each_other_model_by_hand(hosted):
    await hosted.start(model="lab:qwen3")
    for model in (RESPONSES, CLAUDE, GEMINI, DEEPSEEK, CLAUDE, RESPONSES):
        hosted.model.play(Reply(calls=[write(model[:6] + str(len(hosted.model.asks)))], thinking="Hm"), error(402))
        hosted.say("/retry" if hosted.asked else hosted.tag())
        await hosted.settle()
        await hosted.command(f"/model {model}")
    hosted.say("/retry")
    await hosted.answered_once_in_order()
    assert (len(hosted.model.asks[-1].results), hosted.model.summaries) == (6, [])


async def test_claude_with_a_thinking_budget_takes_over_a_round_that_began_without_thinking(hosted):
    options = 'options = { max_tokens = 9000, thinking = { type = "enabled", budget_tokens = 2000 } }'
    (hosted.folder / "config.toml").write_text(f"[endpoints.anthropic]\n{options}")
    await hosted.start(model="lab:qwen3", fallback_models="anthropic:claude-haiku-4-5")
    hosted.model.play(Reply(calls=[write("a")]), error(503))
    hosted.ask()
    await hosted.answered_once_in_order()
    assert hosted.model.refused[0].body["thinking"]["budget_tokens"] == 2000


async def test_reasoning_that_another_account_sealed_is_left_out_from_then_on(hosted):
    await hosted.start(model=RESPONSES)
    thinks(hosted)
    await hosted.exchange()
    assert "sealed for" in json.dumps(hosted.model.asks[-1].body)
    await hosted.restart(OPENAI_API_KEY="sk-another-account-9999")
    await hosted.exchange()
    hosted.ask()
    await hosted.answered_once_in_order()
    assert len(hosted.model.refused) == 1
    assert {ask.body["store"] for ask in hosted.model.asks} == {False}


@pytest.mark.slow
@pytest.mark.parametrize("model", [RESPONSES, CLAUDE, GEMINI, DEEPSEEK, "anthropic:claude-next"])
async def test_pictures_are_seen_and_the_eleventh_costs_no_answer(hosted, start, model):  # noqa: F811
    await start(model=model)
    hosted.model.script = lambda ask: Reply(ask.answer, thinking="Hm")
    for _ in range(12):
        await send_photo(hosted)
    await hosted.answered_once_in_order()
    assert [ask.pictures for ask in hosted.model.asks] == [*range(1, 11), 10, 10]
    assert (len(hosted.model.asks[-1].questions), hosted.notices()) == (12, [])


@pytest.mark.parametrize("model", ["deepseek:deepseek-v4-pro", "lab:deepseek-v4-pro"])
async def test_a_model_that_sees_no_pictures_answers_and_the_person_is_told(hosted, start, model):  # noqa: F811
    await start(model=model)
    await send_photo(hosted)
    await hosted.answered_once_in_order()
    assert hosted.notices() == ["The model would not take the pictures, so it has not seen them."]


OLD_REASONING = {
    "anthropic:claude-opus-5-5": {
        "blocks": [{"type": "thinking", "thinking": "Earlier", "signature": "s"}, {"type": "text", "text": "A1"}]
    },
    "deepseek:deepseek-flash": {"message": {"reasoning_content": "Earlier"}, "calls": []},
    "openrouter:anthropic/claude-opus-5.5": {
        "message": {"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Earlier", "signature": "s"}]},
        "calls": [],
    },
}


@pytest.mark.parametrize("model", OLD_REASONING)
async def test_reasoning_in_the_forms_of_format_0006_is_sent_back(hosted, model):
    await hosted.start(model=model)
    await hosted.exchange()
    await hosted.end()
    usage = {"read": 1, "cached": 0, "written": 1}
    stored = {"text": "A1", "calls": [], "model": model, "reasoning": OLD_REASONING[model], "usage": usage}
    hosted.rows(f"UPDATE entries SET body = '{json.dumps(stored | {'kind': 'response'})}' WHERE number = 2")
    await hosted.start()
    hosted.ask()
    await hosted.answered_once_in_order()
    assert "Earlier" in json.dumps(hosted.model.asks[-1].body)
