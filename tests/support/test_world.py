"""The shared helpers take no other post for the reply to a command."""

import asyncio

import pytest

from tests.support.model import Reply


@pytest.mark.parametrize("earlier", ["/help", "Q1"], ids=["a notice", "a preview"])
async def test_a_post_that_was_on_its_way_is_not_taken_for_the_reply(world, earlier):
    async def slow(call):
        if call.method == "sendMessage":
            await asyncio.sleep(3)

    await world.start()
    world.telegram.fault = slow
    world.model.play(Reply("word " * 200, seconds=60))
    world.say(earlier)
    await world.until(lambda: world.telegram.called("sendMessage"))
    assert await world.command("/approve") == "No request is waiting."
    assert len(world.screen()) == 2
