"""The browser's time zone is the clock of its messages, unless the person has chosen one."""

import re

from tests.support.model import Reply
from turnkeeper.core.text import local

NEW_YORK, TOKYO = "America/New_York", "Asia/Tokyo"


async def send(world, text, zone):
    """Returns the last thing that was said in reply."""
    await world.http.call(
        "POST", "/v1/conversations/main/messages", 202, json={"text": text}, headers={"time-zone": zone}
    )
    await world.settle()
    return [event["post"]["text"] for event in (await world.http.get("/ui/chats/main"))["events"] if event["post"]][-1]


async def remind(world, zone):
    """Returns when the new reminder is due."""
    world.model.play(Reply(calls=[("schedule", {"action": "remind", "when": "0 9 * * *", "text": "Tea"})]))
    await send(world, world.tag(), zone)
    return due(world)[-1]


def due(world):
    return [at for (at,) in world.rows("SELECT due_at FROM schedules ORDER BY id")]


async def test_a_reminder_is_for_the_browsers_hour_and_another_browser_does_not_move_it(world):
    await world.start(http=True, timezone="UTC")
    first = await remind(world, NEW_YORK)
    assert local(first, NEW_YORK).hour == 9
    assert " EST" in world.model.asks[0].text("user")
    assert local(await remind(world, TOKYO), TOKYO).hour == 9
    assert due(world)[0] == first
    assert TOKYO in await send(world, "/timezone", TOKYO)
    assert await world.http.get("/ui/zone") == {"chosen": ""}

    await send(world, "/schedules edit 1 every day at 7", NEW_YORK)
    assert local(due(world)[0], NEW_YORK).hour == 7


async def test_a_chosen_zone_wins_and_an_unknown_one_is_passed_over(world):
    await world.start(http=True, timezone="UTC")
    assert local(await remind(world, "Etc/Unknown"), "UTC").hour == 9
    await send(world, f"/timezone {TOKYO}", NEW_YORK)
    assert local(await remind(world, NEW_YORK), TOKYO).hour == 9
    assert await world.http.get("/ui/zone") == {"chosen": TOKYO}


async def test_every_account_is_in_the_askers_zone(world):
    await world.start(http=True)
    await send(world, "Q1", TOKYO)
    told = [await send(world, "/why", TOKYO)]
    await send(world, "/background Q2", TOKYO)
    told.append(await send(world, "/why job 1", TOKYO))
    told.append((await world.http.get("/ui/conversations/1/why/1", headers={"time-zone": TOKYO}))["text"])
    told.append((await world.http.get("/ui/jobs/1", headers={"time-zone": TOKYO}))["account"])
    ((stored_at,),) = world.rows("SELECT min(stored_at) FROM messages")
    for account in told:
        assert "JST" in account
        assert set(re.findall(r"^(\d\d):\d\d:\d\d ", account, re.MULTILINE)) == {f"{local(stored_at, TOKYO):%H}"}
