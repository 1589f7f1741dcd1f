"""What waits for a slow command, and what does not."""

import asyncio

import pytest

from tests.support.model import error


@pytest.fixture
def undoing(world):
    """Has /undo last until `may_end` is set."""

    class Undoing:
        runs, may_end = 0, asyncio.Event()

        async def undo(self, _):
            self.runs += 1
            await self.may_end.wait()
            return "Undone."

        async def begin(self):
            world.agent.undo = self.undo
            world.say("/undo")
            await world.until(lambda: self.runs)

    return Undoing()


async def test_stop_and_usage_do_not_wait_for_undo_but_a_message_does(world, undoing):
    await world.start()
    await undoing.begin()
    assert "A command that you sent is still being carried out" in await world.command("/stop")
    world.say("Never mind")
    assert await world.command("/stop") == "Stopped 1 message."
    world.ask()
    assert await world.command("/usage") == "No tokens have been used lately."
    await asyncio.sleep(10)
    assert not world.model.asks
    undoing.may_end.set()
    await world.settle()
    assert (world.screen()[-2:], undoing.runs) == (["Undone.", "A1"], 1)


async def test_a_turn_that_retry_opens_waits_for_undo(world, undoing):
    await world.start()
    world.model.play(error(401))
    await world.exchange()
    assert world.fates() == ["parked"]
    await undoing.begin()
    await world.command("/retry")
    await asyncio.sleep(10)
    assert len(world.model.asks) == 1
    undoing.may_end.set()
    await world.settle()
    assert world.screen()[-2:] == ["Undone.", "A1"]


async def test_a_shutdown_gives_it_a_moment_to_end(world, undoing):
    await world.start()
    await undoing.begin()
    asyncio.get_running_loop().call_later(1, undoing.may_end.set)
    await world.terminate()
    await world.restart()
    await world.settle()
    assert world.screen() == ["Undone."]
