"""The bounds on what piles up in one conversation."""

import asyncio
import json
from itertools import pairwise

from tests.limits.table import bound
from tests.support.model import Reply, error
from tests.support.telegram import ME, OTHER
from turnkeeper.channels.telegram import poller
from turnkeeper.core.channel import Chunk
from turnkeeper.core.rows import DeliveryKind
from turnkeeper.store.queries import conversations

GROUP = -100


@bound("Unsent replies to one guest's commands")
async def test_a_guests_commands(world, trial):
    await world.start(TELEGRAM_ADMINS=ME)
    for _ in range(trial.n):
        world.say("/mode", OTHER)
    await world.settle()
    trial.saw(*world.screen(OTHER))
    assert len([text for text in world.screen(OTHER) if "The mode is" in text]) == trial.kept


@bound("Unsent replies in a conversation, for a guest", "Unsent replies in a conversation, for an admin")
async def test_the_outbox(world, trial):
    user = OTHER if "guest" in trial.what else ME
    await world.start(TELEGRAM_ADMINS=ME)
    await world.exchange(user=user)
    node = world.engine.node

    def fill(tx):
        chat = node.open(tx, conversations.lock(tx, 1))
        for _ in range(trial.n):
            chat.queue(DeliveryKind.NOTICE, Chunk("Waiting")).due_at = chat.now + 3600

    await world.store.submit(fill)
    world.say("One more", user)
    await asyncio.sleep(2)
    trial.saw(*(chunk for (chunk,) in world.rows("SELECT chunk FROM deliveries")))
    assert world.fates()[-1] == ("refused" if trial.over else "answered")


@bound("The wait after a quota's reset did not come")
async def test_a_reset_that_keeps_moving(world, trial, monkeypatch):
    monkeypatch.setattr(poller, "POLL_S", 600)
    monkeypatch.setattr(poller, "DEAD_AFTER_S", 610)
    first, longest = trial.figures
    await world.start(sweep_s=10)
    world.model.script = lambda _: error(429, "No more", "insufficient_quota", retry_after="60")
    world.ask()
    await asyncio.sleep(longest * (10 if trial.over else 1))
    waits = [round(later.at - earlier.at) // 20 * 20 for earlier, later in pairwise(world.model.asks)]
    trial.saw()
    assert (waits[:3], max(waits) == longest, len(world.screen())) == ([60, first, 2 * first], trial.over, 1)


@bound("The talk that stands in for a summary that a guest may not see")
async def test_the_recap(world, trial):
    await world.start(TELEGRAM_ADMINS=ME)
    world.model.play(Reply(calls=[("list_files", {})]))
    for _ in range(trial.n // 2):
        await world.exchange("{} @test_bot", ME, GROUP)
    await world.command("/compact", chat=GROUP)
    ((view,),) = world.rows("SELECT view FROM sessions")
    trial.saw()
    assert (len(json.loads(view)["recap"]) == trial.limit) == trial.over


@bound("A reply to `/undo` or `/diff`")
async def test_a_long_diff(world, trial, monkeypatch):
    async def diff(_):
        return "x" * trial.n

    await world.start()
    monkeypatch.setattr(world.agent, "diff", diff)
    world.say("/diff")
    await world.settle()
    trial.saw()
    assert [call.params["document"] for call in world.telegram.called("sendDocument")] == [b"x" * trial.n] * trial.over
