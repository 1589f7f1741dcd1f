"""What admins are told, and what is logged."""

import asyncio
import io
import json
import logging
import time

from tests.support import telegram
from tests.support.model import error
from tests.support.telegram import ME, OTHER
from turnkeeper.app import logs, settings


async def test_admins_hear_once_of_a_request_a_refused_key_and_a_paused_schedule(world):
    await world.start(TELEGRAM_ADMINS=ME)
    await world.exchange()
    world.model.script = lambda ask: error(401, "Incorrect API key")
    for stranger in range(5000, 5005):
        world.say("Hello", stranger)
    await world.command("/schedules run every 1m | Work", OTHER)
    await asyncio.sleep(200)
    told = world.screen()[1:]
    assert ["asks to be let in" in text for text in told] == [True] * 3 + [False] * 2
    assert ("does not accept the key" in told[3], "Schedule 1 is paused" in told[4]) == (True, True)
    assert not [text for text in world.screen(OTHER) if "For admins" in text]


async def test_a_dead_channel_is_told_on_another(world):
    await world.start(http=True)
    await world.http.post("Q1")
    world.telegram.fail(["getUpdates"], lambda: telegram.error(502, "Bad Gateway"), times=50)
    await asyncio.sleep(500)
    posts = [event["post"]["text"] for event in (await world.http.get("/ui/chats/main"))["events"] if event["post"]]
    assert [text[:41] for text in posts] == ["A1", "For admins: telegram: Cannot get messages"]


async def test_a_fault_is_logged_once_with_its_turn_and_then_counted(world, monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    world.configure(log_format="json", log_level="warning")
    logs.set_up(logging.StreamHandler(output := io.StringIO()), settings.load())
    await world.start()
    world.model.play(*(error(500, "Down") for _ in range(4)))
    await world.exchange()
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 400)
    monkeypatch.setattr(time, "time_ns", lambda: int(time.time() * 1e9))
    logging.getLogger("turnkeeper").error("Another")
    first, summed, other = map(json.loads, output.getvalue().splitlines())
    assert (first["conversation"], first["turn"], first["level"], "Down" in first["message"]) == (1, 1, "warning", True)
    assert (summed["message"], summed["repeats"], other["message"]) == (first["message"], 3, "Another")
