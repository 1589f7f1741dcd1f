"""Half of an emoji cannot be encoded, and fails no request, wherever it comes from."""

import json

import pytest
from pydantic_core import to_json

from tests.engine.turn.test_context import grow
from tests.support.model import Reply
from turnkeeper.agents.builtin.models.compatible.request import body
from turnkeeper.agents.builtin.models.provider import Request
from turnkeeper.core.endpoint import Endpoint

HALF = "\ud83d"


def test_in_what_comes_from_files_and_settings():
    tool = {"name": "look", "description": HALF, "parameters": {}}
    endpoint = Endpoint("openai", "http://model.test", "", "", options={"stop": [HALF]})
    sent = to_json(body(Request(HALF, HALF, ["😀"], [tool]), endpoint)).decode()
    assert (sent.count("\ufffd"), json.loads(sent)["messages"][1]["content"]) == (4, "😀")


async def test_in_the_history(world):
    await world.start()
    world.model.play(Reply(f"Look {HALF}", [("list_files", f'{{"path": "{HALF}"}}')], thinking=HALF))
    await world.exchange(f"{{}} {HALF}")
    await world.exchange()
    assert "Q1 \ufffd" in world.model.asks[-1].text()
    assert "Look \ufffd" in world.model.asks[-1].text()


@pytest.mark.parametrize("model", ["openai:main", "anthropic:claude"])
async def test_in_a_summary_that_its_next_piece_quotes(world, model):
    await world.start(model=model)
    await grow(world, 8)
    world.model.window = 7000
    world.model.summarise = lambda _: Reply(f"So far {HALF}")
    assert (await world.command("/compact")).startswith("Summarised")
    assert "So far \ufffd" in world.model.summaries[-1].text()
