"""An exception fails one command or message, with a reply. The admins are told, and the chat goes on."""

import asyncio
from dataclasses import replace

import pytest

from tests.support.model import Reply, error
from tests.support.telegram import ME, OTHER
from turnkeeper.channels.telegram import poller, render
from turnkeeper.engine.commands.registry import COMMANDS
from turnkeeper.engine.conversation import turns
from turnkeeper.engine.turn import checkpoints, edits, next_step

pytestmark = pytest.mark.both_databases


def broken(*_, **__):
    raise ZeroDivisionError


async def start(world):
    """The guest's chat meets the faults, and the admin has written once, so that they can be told."""
    world.may_crash = True
    await world.start(TELEGRAM_ADMINS=ME)
    await world.exchange()


async def is_told_and_goes_on(world, *words):
    await world.settle()
    (notice,) = world.notices(OTHER)
    assert all(word in notice for word in ("ZeroDivisionError", *words))
    (alert,) = world.notices(ME)
    assert all(words in alert for words in ("For admins", "ZeroDivisionError"))
    await world.exchange(user=OTHER)
    await world.answered_once_in_order()


async def test_a_command_whose_handler_raises_half_way(world, monkeypatch):
    def half_done(chat, *_):
        chat.conversation.model = "openai:half-done"
        chat.say("Half of a reply")
        chat.tx.flush()
        broken()

    monkeypatch.setitem(COMMANDS, "usage", replace(COMMANDS["usage"], handler=half_done))
    await start(world)
    world.say("/usage", OTHER)
    await is_told_and_goes_on(world, '"/usage"')
    assert world.model.asks[-1].model == "main"


async def test_a_command_that_raises_during_a_turn_costs_no_answer(world, monkeypatch):
    monkeypatch.setitem(COMMANDS, "usage", replace(COMMANDS["usage"], handler=broken))
    await start(world)
    world.model.think = 0.5
    world.ask(user=OTHER)
    await world.asks(2)
    world.say("/usage", OTHER)
    await is_told_and_goes_on(world, '"/usage"')
    assert len(world.model.asks) == 3


@pytest.mark.parametrize(("module", "name"), [(turns, "compose"), (next_step, "begin")])
async def test_a_message_that_cannot_be_taken_or_begun(world, monkeypatch, module, name):
    await start(world)
    with monkeypatch.context() as patch:
        patch.setattr(module, name, broken)
        world.say("A poisoned message", OTHER)
        await world.settle()
    await is_told_and_goes_on(world, '"A poisoned message"')
    assert world.fates() == ["answered", "refused", "answered"]


async def test_an_edit_that_raises(world, monkeypatch):
    monkeypatch.setattr(edits, "apply", broken)
    await start(world)
    world.telegram.edit(await world.exchange(user=OTHER), "Changed")
    await is_told_and_goes_on(world, "edit")


@pytest.mark.parametrize("names", [["respond"], ["respond", "fail"]])
async def test_a_checkpoint_that_raises(world, monkeypatch, names):
    await start(world)
    with monkeypatch.context() as patch:
        for name in names:
            patch.setattr(checkpoints, name, broken)
        world.say("Hello", OTHER)
        await world.settle()
    await is_told_and_goes_on(world)


async def test_an_undo_that_raises(world, monkeypatch):
    await start(world)
    monkeypatch.setattr(world.agent, "undo", broken)
    world.say("/undo", OTHER)
    await is_told_and_goes_on(world, '"/undo"')


async def test_an_answer_that_cannot_be_formatted_goes_as_plain_text(world, monkeypatch):
    await start(world)
    plain = render.render
    monkeypatch.setattr(render, "render", lambda text, markdown: broken() if markdown else plain(text, markdown=False))
    world.model.play(Reply("**A2**", seconds=3, wait=1))
    await world.exchange()
    assert world.screen()[-1] == "**A2**"


async def test_why_tells_of_a_message_with_thousands_of_events(world):
    await world.start()
    await world.exchange()
    world.rows(
        "WITH RECURSIVE n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n WHERE i < 3000) "
        "INSERT INTO events (conversation_id, number, at, kind, message, turn_id, detail) "
        "SELECT conversation_id, i, stored_at, 'taken', number, turn_id, '' FROM n, messages RETURNING id"
    )
    assert "2001 times" in await world.command("/why")


@pytest.mark.sqlite
async def test_a_quota_whose_reset_keeps_moving_backs_off_and_says_so_once(world, monkeypatch):
    monkeypatch.setattr(poller, "POLL_S", 600)  # or the wait is thousands of empty polls
    monkeypatch.setattr(poller, "DEAD_AFTER_S", 610)
    await world.start(sweep_s=60)
    world.model.script = lambda _: error(429, "No more", "insufficient_quota", retry_after="60")
    world.ask()
    await asyncio.sleep(6 * 3600)
    await world.restart(sweep_s=60)
    await asyncio.sleep(6 * 3600)
    (notice,) = world.screen()
    assert "I will keep trying" in notice
    assert 12 <= len(world.model.asks) <= 20
    world.model.play()
    await asyncio.sleep(3700)
    await world.answered_once_in_order()


@pytest.mark.sqlite
async def test_reminders_do_not_start_the_wait_for_a_quota_anew(world):
    await world.start(sweep_s=20)
    await world.command("/schedules remind every 60s | Stretch")
    world.model.script = lambda _: error(429, "No more", "insufficient_quota", retry_after="60")
    world.ask()
    await asyncio.sleep(900)
    assert sum("I could not answer" in text for text in world.screen()) == 1
    assert len(world.model.asks) <= 5


async def test_a_fault_that_a_fallback_makes_up_for_is_still_told(world):
    world.may_crash = True
    await world.start(fallback_models="openai:second")
    step = world.agent.step
    world.agent.step = lambda step_input, turn: (
        broken() if step_input.model == "openai:main" else step(step_input, turn)
    )
    await world.exchange()
    assert world.answers() == [["A1"]]
    assert "a fault in the gateway (ZeroDivisionError)" in world.screen()[0]
