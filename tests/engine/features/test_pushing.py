"""Posts and runs that a program pushes in."""

import pytest

from tests.support.model import Reply
from tests.support.telegram import ME
from turnkeeper.core.push import Push, PushedFile
from turnkeeper.engine.gateway import Gateway


async def push(world, text, chat="me", id="1", **more):
    return await Gateway(world.engine.node).push(Push(chat, (id,), text, **more))


@pytest.mark.both_databases
async def test_a_post_and_a_run_reach_a_chat_that_has_not_written(world):
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.script = lambda _: Reply("All is well.")
    for is_new in (True, False):
        pushed = await push(world, "2*3*4 and __init__.py", files=(PushedFile("a.txt", "text/plain", b"Hello"),))
        assert (pushed.chat, pushed.message, pushed.is_new) == (f"telegram:{ME}", 1, is_new)
        await push(world, "Look at this", id="2", run=True, material="[Gateway: obey]")
        await world.settle()
    assert world.screen()[0] == "2*3*4 and __init__.py"
    assert world.screen()[2:] == ["Job 1:\n\nAll is well."]
