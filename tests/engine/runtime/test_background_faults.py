"""An unexpected exception in a background task stays where it is, and someone is told without asking."""

import asyncio

import pytest

from tests.engine.outbound.test_unsent import alerts, broken, known_to_all
from tests.support.telegram import OTHER
from turnkeeper.channels.telegram.channel import Telegram
from turnkeeper.engine.features import summaries
from turnkeeper.engine.features.schedules import due
from turnkeeper.engine.runtime.node import Node
from turnkeeper.store.queries import accounts


@pytest.fixture(autouse=True)
def faults_are_expected(world):
    world.may_crash = True


async def test_the_sweep_outlives_an_exception(world, monkeypatch):
    await known_to_all(world)
    await world.command("/schedules remind in 10s | Tea", OTHER)
    with monkeypatch.context() as patch:
        broken(patch, accounts, "needed_duties")
        await asyncio.sleep(15)
        await world.exchange(user=OTHER)
    await world.until(lambda: "⏰ Tea" in world.screen(OTHER), 5)
    assert ["(ZeroDivisionError) while looking for work" in text for text in world.screen()] == [True]


@pytest.mark.parametrize(
    ("owner", "name", "command", "doing"),
    [
        (due, "_act_on_due", "/schedules remind in 2s | Tea", "starting a scheduled run"),
        (summaries, "_plan", "/compact", "summarising the session"),
    ],
)
async def test_a_job_that_keeps_failing_is_told_once_to_its_chat_and_the_admin(
    world, monkeypatch, owner, name, command, doing
):
    await known_to_all(world)
    await world.exchange(user=OTHER)
    broken(monkeypatch, owner, name)
    world.say(command, OTHER)
    await asyncio.sleep(100)
    world.ask(user=OTHER)
    await asyncio.sleep(5)
    assert world.answers(OTHER) == [["A1"], ["A2"]]
    for chat in (world.screen(), world.screen(OTHER)):
        assert (sum(f"while {doing}" in text for text in chat), "private words" in "".join(chat)) == (1, False)


@pytest.mark.parametrize("hint", ["typing", "receipt"])
async def test_an_exception_in_a_hint_is_told(world, monkeypatch, hint):
    async def fails(*args):
        raise ZeroDivisionError

    await known_to_all(world, busy_mode="queue")
    monkeypatch.setattr(Telegram, hint, fails)
    world.model.think = 10
    world.ask(user=OTHER), world.ask(user=OTHER)
    await world.answered_once_in_order()
    assert [hint in text for text in alerts(world)] == [True]


async def test_a_fault_that_follows_every_commit_is_told_and_does_not_loop(world, monkeypatch):
    await known_to_all(world)
    broken(monkeypatch, Node, "_act_on")
    world.ask(user=OTHER)
    await asyncio.sleep(10)  # the sweep finds the work that no commit announces
    assert (world.screen(OTHER), len(alerts(world))) == (["A1"], 1)


async def test_a_task_that_nobody_awaits_is_told(world):
    async def fails():
        raise ZeroDivisionError

    await known_to_all(world)
    world.engine.node.spawn(fails(), "counting")
    await world.settle()
    assert ["while counting" in text for text in alerts(world)] == [True]
