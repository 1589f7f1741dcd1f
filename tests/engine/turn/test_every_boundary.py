"""A follow-up and a crash, at every commit of a turn, in every mode."""

import asyncio
import itertools
from collections import Counter

import pytest

from tests.support.model import Reply, write
from turnkeeper.agents.builtin.tools import registry
from turnkeeper.channels.telegram.channel import REPEAT_LABEL


def full_turn(ask):
    """Text and two tools, then an answer that streams for long enough to have a preview."""
    if not ask.results:
        return Reply("Looking.", [write("a"), write("b")], wait=0.5)
    return Reply(f"Here is what I found out for you, at some length: {ask.answer}", wait=0.5, seconds=2)


async def new_chat(world, user):
    """Each case gets a chat of its own, with the people allowed in advance."""
    await world.settle()
    world.commits = 0
    world.model.asks.clear()
    return world.ask(user=user)


USERS = range(2000, 2060)


@pytest.fixture
def runs(world, monkeypatch):
    """How often each call has run."""
    counts, run = Counter(), registry.attempt
    monkeypatch.setattr(registry, "attempt", lambda call, *rest: counts.update([call.id]) or run(call, *rest))
    world.configure(TELEGRAM_ALLOWED_USERS=",".join(map(str, USERS)))
    world.model.script = full_turn
    return counts


@pytest.mark.slow
async def test_a_follow_up_after_every_commit_is_answered_once(world, mode, runs):
    await world.start(busy_mode=mode)
    world.slow_tools(0.3)
    for at, user in enumerate(USERS, 1):
        await new_chat(world, user)
        world.after_commit = lambda at=at, user=user: world.commits == at and world.ask(user=user)
        await world.answered_once_in_order()
        questions = world.model.asks[-1].questions
        assert questions == [tag for tag, chat in world.asked.items() if chat == user]
        if len(questions) == 1:
            break
    assert at > 12, "the turn had fewer commits than expected"
    assert max(runs.values()) == world.model.most_at_once == 1
    assert set(world.fates()) == {"answered"}


@pytest.mark.slow
async def test_a_follow_up_at_every_moment_is_answered_once(world, mode, runs):
    """Each wait of the turn lasts 0.3 s or more, so a follow-up every quarter of a second falls inside each."""
    await world.start(busy_mode=mode)
    world.slow_tools(0.3)
    for quarters, user in enumerate(USERS[:18]):
        await new_chat(world, user)
        await asyncio.sleep(quarters / 4)
        world.ask(user=user)
        await world.answered_once_in_order()
    assert max(runs.values()) == world.model.most_at_once == 1


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0, 0.005, 0.01, 1, 4.99, 5.01, 5.9])
async def test_a_follow_up_on_a_cold_start(world, mode, delay):
    world.slow_tools(5)  # and so the import of the model's client
    world.model.think = 1
    world.ask()
    await world.start(busy_mode=mode)
    await asyncio.sleep(delay)
    world.ask()
    await world.answered_once_in_order()
    assert world.answers() == ([["A1"], ["A2"]] if mode == "queue" else [["A1", "A2"]])


ASKING, RUNNING_A_TOOL, SHOWING_TEXT = 0.2, 0.7, 3.0  # seconds into the turn


@pytest.mark.slow
@pytest.mark.parametrize("follow_up_after", [ASKING, RUNNING_A_TOOL, SHOWING_TEXT])
async def test_a_crash_after_every_commit_loses_nothing(world, mode, runs, follow_up_after):
    """A crash before the follow-up is the same whenever that comes, so only the latest one has those crashes too."""

    def crash_after(commits):
        last = world.commits + commits
        world.after_commit = lambda: world.commits == last and world.kill()

    await world.start(busy_mode=mode)
    for at, user in enumerate(USERS, 1):
        world.slow_tools(0.3)
        await new_chat(world, user)
        if follow_up_after == SHOWING_TEXT:
            crash_after(at)
        await asyncio.sleep(follow_up_after)
        if follow_up_after != SHOWING_TEXT:
            crash_after(at)
        world.ask(user=user)
        await world.settle()
        crashed, commits = world.running.done(), world.commits
        world.after_commit = lambda: None
        await world.restart()
        await world.settle()

        asked = [tag for tag, chat in world.asked.items() if chat == user]
        assert world.model.asks[-1].questions == asked
        assert list(itertools.chain(*world.answers(user))) == [f"A{tag[1:]}" for tag in asked], world.screen(user)
        assert sum(REPEAT_LABEL in text for text in world.screen(user)) <= 1
        assert not [text for text in world.screen(user) if text.endswith("…")], "a preview was left behind"
        if not crashed:
            break
    assert commits >= 10, "the turn had fewer commits than expected"
    assert not crashed
    assert max(runs.values(), default=1) == world.model.most_at_once == 1
    assert set(world.fates()) == {"answered"}
