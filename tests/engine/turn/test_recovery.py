"""Crashes, restarts, a full disk, and a node that has lost its conversation."""

import asyncio

import pytest

from tests.support.model import Reply, write
from tests.support.telegram import POSTS
from turnkeeper.channels.telegram.channel import REPEAT_LABEL
from turnkeeper.core import limits

pytestmark = pytest.mark.both_databases


async def test_messages_sent_while_down_are_answered_in_order(world, mode):
    world.ask()
    world.ask()
    await world.start(busy_mode=mode)
    await world.answered_once_in_order()


async def test_an_update_served_again_after_a_restart_does_nothing(world):
    await world.start()
    message = await world.exchange()
    command = world.say("/new")
    await world.settle()
    await world.restart()
    world.telegram.push(message=message)
    world.telegram.push(message=command)
    await world.settle()
    assert (len(world.model.asks), len(world.screen())) == (1, 2)


async def test_a_tool_that_started_and_left_no_result_is_not_rerun(world, model):
    await world.warm_up(model=model)
    world.slow_tools(30)
    (log := world.workspace / "log").write_text("END")
    append = "edit_file", {"path": "log", "old_text": "END", "new_text": "line\nEND"}
    world.model.play(Reply(calls=[append, write("b")]))
    world.ask()
    await world.until(lambda: "line" in log.read_text())
    world.slow_tools(0)
    await world.restart()
    await world.exchange()
    await world.answered_once_in_order()
    assert log.read_text() == "line\nEND"
    assert [result.split(":")[0] for result in world.model.asks[-1].results] == ["The outcome is unknown", "Skipped"]


async def test_three_resumes_without_progress_park_the_turn(world):
    await world.start()
    world.model.think = 50
    world.ask()
    for count in range(1, limits.RESUMES + 2):
        await world.asks(count)
        await world.restart()
    await world.settle()
    assert (len(world.model.asks), world.fates()) == (1 + limits.RESUMES, ["parked"])
    world.say("/retry")
    await world.answered_once_in_order()


async def test_orderly_restarts_never_park_a_turn(world):
    await world.start()
    world.model.think = 50
    world.ask()
    for count in range(1, 8):
        await world.asks(count)
        await world.terminate()
        await world.restart()
    await world.answered_once_in_order()


async def test_a_shutdown_lets_a_tool_finish_and_leaves_the_next_for_the_restart(world):
    await world.warm_up()
    world.slow_tools(2)
    world.model.play(Reply(calls=[write("a"), write("b")]))
    world.ask()
    await world.until((world.workspace / "a").exists)
    await world.terminate()
    assert not (world.workspace / "b").exists()
    await world.restart()
    await world.answered_once_in_order()
    assert [result.split()[0] for result in world.model.asks[-1].results] == ["Wrote", "Wrote"]


async def test_a_shutdown_is_bounded_whatever_hangs(world):
    await world.warm_up()
    world.slow_tools(1000)
    world.model.play(Reply("Looking.", [write("a")]))
    world.telegram.fault = lambda call: asyncio.sleep(1000 if call.method in POSTS else 0)
    world.ask()
    await world.until((world.workspace / "a").exists)
    async with asyncio.timeout(limits.SHUTDOWN_S + 1):
        await world.terminate()
    world.slow_tools(0)
    world.telegram.fault = None
    await world.restart()
    await world.settle()
    assert world.screen() == ["Looking." + REPEAT_LABEL, "A1"]


async def test_a_shutdown_waits_for_a_send_so_that_it_is_not_repeated(world):
    await world.start()
    world.telegram.fault = lambda call: asyncio.sleep(2 if call.method in POSTS else 0)
    world.ask()
    await world.until(lambda: world.telegram.called(*POSTS))
    await world.terminate()
    await world.restart()
    await world.settle()
    assert world.screen() == ["A1"]


def fill_disk(world):
    world.sqlite.execute("PRAGMA max_page_count = 1")  # SQLite takes the present size instead


def free_disk(world):
    world.sqlite.execute("PRAGMA max_page_count = 1000000")


@pytest.mark.sqlite
async def test_on_a_full_disk_nothing_is_confirmed_and_work_goes_on_when_there_is_room(world, caplog):
    await world.start()
    await world.exchange()
    fill_disk(world)
    for _ in range(5):
        world.ask("{} " + "ж" * 3000)
    await asyncio.sleep(30)
    assert (len(world.telegram.unconfirmed), world.fates()) == (5, ["answered"])
    free_disk(world)
    await world.answered_once_in_order()
    assert caplog.text.count("disk is full") == 1


@pytest.mark.sqlite
async def test_an_answer_that_meets_a_full_disk_is_not_asked_for_again(world):
    await world.start()
    world.model.play(Reply("A1 " + "long " * 3000, wait=3))
    world.ask()
    await world.asks(1)
    fill_disk(world)
    await asyncio.sleep(30)
    assert not world.screen()
    free_disk(world)
    await world.answered_once_in_order()
    assert len(world.model.asks) == 1


async def test_a_worker_whose_epoch_has_passed_can_write_nothing(world):
    await world.start(sweep_s=1000)
    world.model.think = 5
    world.ask()
    await world.asks(1)
    world.rows("UPDATE conversations SET owner = 'another', epoch = epoch + 1")
    await asyncio.sleep(30)
    assert world.model.asks[0].completed
    assert (world.screen(), world.fates()) == ([], ["taken"])
