"""A clock that is set back makes no wait longer, and a time of day still follows it."""

import asyncio
import re

import pytest

from tests.support import loop
from tests.support.model import Reply, error
from tests.support.telegram import POSTS, STRANGER
from tests.support.telegram import error as refusal
from turnkeeper.engine.runtime.clock import Clock

HOUR = 3600


@pytest.fixture(params=["while serving", "while down"])
def set_back(request, world, monkeypatch):
    async def set_back(seconds=HOUR):
        if request.param == "while down":
            await world.end()
        monkeypatch.setattr(loop, "EPOCH", loop.EPOCH - seconds)
        if request.param == "while down":
            await world.start()

    return set_back


def elapsed():
    return asyncio.get_running_loop().time()


@pytest.mark.both_databases
async def test_a_back_off_ends_when_it_was_meant_to(world, set_back):
    await world.start()
    world.model.play(error(429, "Slow down", Retry_After="40"))
    world.ask()
    await world.asks(1)
    await asyncio.sleep(0.5)
    began = elapsed()
    await set_back()
    await world.until(world.notices, 11)  # the notice of the outage is a wait too
    await world.until(world.answers, 32)
    assert elapsed() - began > 38


async def test_a_delivery_waits_no_longer_and_holds_up_no_command(world, set_back):
    await world.start()
    world.telegram.fail(POSTS, lambda: refusal(429, "Too Many Requests", retry_after=20), times=3)
    world.ask()
    await world.until(lambda: len(world.telegram.called(*POSTS)) == 3)
    await asyncio.sleep(0.5)
    began = elapsed()
    await set_back()
    world.say("/retry")
    await world.until(lambda: len(world.screen()) == 2, 22)
    assert (world.screen()[0], elapsed() - began > 18) == ("A1", True)


async def test_a_restart_does_not_move_a_wait_a_second_time(world, set_back):
    await world.start()
    await world.command("/schedules remind in 2h | Tea")
    began = loop.now() - HOUR
    await set_back()
    await asyncio.sleep(2)
    await world.restart()
    await world.sleep_until(began + 2 * HOUR - 10)
    await asyncio.sleep(5)
    assert "⏰ Tea" not in world.screen()
    await world.until(lambda: "⏰ Tea" in world.screen(), 10)


async def test_an_interval_keeps_its_length_and_a_time_of_day_follows_the_clock(world, set_back):
    await world.start(timezone="UTC")  # at 08:00
    await world.command("/schedules remind every 1m | Tick")
    await world.command("/schedules remind 8:05 | Stand-up")
    five_past = loop.EPOCH + 300
    await asyncio.sleep(122)
    await set_back(60)
    await asyncio.sleep(190)
    assert (world.screen().count("⏰ Tick"), "⏰ Stand-up" in world.screen()) == (5, False)
    await world.until(lambda: "⏰ Stand-up" in world.screen())
    assert loop.now() == pytest.approx(five_past, abs=2)


async def test_the_parts_of_a_message_are_held_no_longer(world, set_back):
    await world.start()
    world.ask("{} " + "long " * 800)
    await world.until(world.fates)
    await set_back()
    await world.until(world.answers, 3)


async def test_a_request_expires_when_it_was_meant_to(world, set_back):
    await world.start(approval_timeout=60)
    world.model.play(Reply(calls=[("shell", {"command": "true"})]))
    world.ask()
    await world.until(world.screen)
    await set_back()
    await asyncio.sleep(55)
    assert "expired" not in world.screen()[0]
    await world.until(lambda: "expired" in world.screen()[0], 10)


async def test_a_quota_is_tried_again_when_it_resets(world, set_back):
    await world.start()
    world.model.play(error(429, "You exceeded your current quota", Retry_After="100"))
    await world.exchange()
    assert world.fates() == ["parked"]
    await set_back()
    await world.until(world.answers, 102)


async def test_a_notice_and_a_pairing_code_are_not_held_for_an_hour_more(world, set_back):
    await world.start()
    world.say("Hello", STRANGER)
    voice = world.telegram.file(b"", duration=1)
    for _ in range(4):
        world.say(voice=voice)
    await world.settle()
    assert sum("I cannot read" in text for text in world.screen()) == 3
    await set_back()
    await asyncio.sleep(2)
    world.say(voice=voice)
    await world.settle()
    assert sum("I cannot read" in text for text in world.screen()) == 4
    ((expires_at,),) = world.rows("SELECT expires_at FROM pairings")
    assert expires_at <= loop.now() + HOUR


def test_the_clock_runs_on_until_it_follows_and_goes_forward_at_once():
    times = {"wall": 5000, "steady": 0}
    clock = Clock(lambda: times["wall"])
    clock.start(lambda: times["steady"])
    times.update(wall=1410, steady=10)
    assert (clock.now(), clock.was_set_back) == (5010, True)
    assert (clock.follow(), clock.follow(), clock.now()) == (3600, 3600, 1410)
    clock.step = 0
    times.update(wall=9000, steady=11)
    assert (clock.now(), clock.was_set_back) == (9000, False)


async def test_a_job_keeps_its_age_and_reports_once(world, set_back):
    await world.start()
    world.model.play(error(429, "Slow down", Retry_After="50"), Reply("Found."))
    await world.command("/background Look")
    await asyncio.sleep(30)
    await set_back()
    await world.until(lambda: len(world.model.asks) == 3, 60)
    assert re.search(r"Job 1 has ended after 5\d s", world.model.asks[-1].text())
    await world.settle()
    assert world.rows("SELECT state FROM messages WHERE kind = 'result'") == [("answered",)]
