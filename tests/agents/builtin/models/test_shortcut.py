"""A history that is kept from the SDK's conversion reaches the server just as a converted one does."""

import pytest

from tests.agents.builtin.models.test_rules import DEEPSEEK, RESPONSES, thinks
from turnkeeper.agents.builtin.models.direct import shortcut


@pytest.mark.parametrize(("model", "field"), [(DEEPSEEK, "messages"), (RESPONSES, "input")])
async def test_the_request_is_the_same_either_way(hosted, monkeypatch, model, field):
    await hosted.start(model=model)
    thinks(hosted)
    await hosted.exchange()
    await hosted.exchange()
    unconverted = hosted.model.asks[-1]
    monkeypatch.setattr(shortcut, "_is_json", lambda _: False)
    await hosted.exchange()
    sent = unconverted.body[field]
    assert len(unconverted.results) == 2
    assert hosted.model.asks[-1].body[field][: len(sent)] == sent


async def test_only_plain_json_is_passed_unconverted():
    class Resource:
        async def create(self, **arguments):
            return arguments

    resource, plain, other = Resource(), [{"content": [{"text": "Q1"}]}], [{"content": [{"text": object()}]}]
    shortcut.pass_unconverted(resource, "messages")
    passed = await resource.create(messages=plain, extra_body={"top_k": 1})
    assert passed == {"messages": [], "extra_body": {"messages": plain, "top_k": 1}}
    assert await resource.create(messages=other) == {"messages": other}
