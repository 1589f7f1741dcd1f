"""100 conversations at once on real Synapse and Dovecot, in a real process. It prints figures, and judges no time."""

import asyncio
import time
from contextlib import AsyncExitStack, closing

import pytest

from tests.bench.gauge import report
from tests.support import synapse as synapse_server
from tests.support.dovecot import has_cursor, text_of

pytestmark = pytest.mark.bench

PEOPLE = 100
PATIENCE_S = 180
QUIET_S = 2  # for a repeat to show


def report_time(what, took_s, least_s):
    target_s = max(2 * least_s, 10)
    figure = f"all answered once in {took_s:.1f} s; its limits require {least_s:.1f} s"
    report(what, figure, f"{target_s:.0f} s", took_s <= target_s)


async def serve(process, settings):
    await process.prepare()
    await process.serve(TELEGRAM_BOT_TOKEN="", **settings)


@pytest.mark.parametrize("limit", [None, {"per_second": 5, "burst_count": 10}], ids=["unlimited", "limited"])
async def test_a_hundred_encrypted_rooms_at_once(process, limit):
    """The first round also exchanges every room's keys. Times are the server's, from first question to last answer."""
    import nio

    async with AsyncExitStack() as stack:
        synapse = stack.enter_context(closing(synapse_server.Server(**({"rc_message": limit} if limit else {}))))
        bot = await synapse.account()
        people = [await stack.enter_async_context(synapse.person()) for _ in range(PEOPLE)]
        await serve(process, synapse.settings(bot, people))
        rooms, asked_at, answered_at = {}, [], []

        def note(_room, event):
            (answered_at if event.sender == bot.user_id else asked_at).append(event.server_timestamp / 1000)

        for person in people:
            person.client.add_event_callback(note, nio.RoomMessageText)
            rooms[person] = await person.create_room(bot.user_id)
        for person in people:
            await person.wait_for_member(rooms[person], bot.user_id)
        least_s = (PEOPLE - limit["burst_count"]) / limit["per_second"] if limit else 0
        name = f"matrix at {limit['per_second']} posts a second" if limit else "matrix"
        for number, which in enumerate(("first messages", "later messages"), 1):
            await asyncio.sleep(QUIET_S)
            del asked_at[:], answered_at[:]
            await asyncio.gather(*(person.say(rooms[person], f"Q{number}") for person in people))
            await process.until(lambda: len(answered_at) >= PEOPLE, PATIENCE_S)
            await asyncio.sleep(QUIET_S)
            for person in people:
                assert await person.texts(rooms[person]) == ["A1", "A2"][:number]
            report_time(f"{name}, {which}", max(answered_at) - min(asked_at), least_s)


async def test_a_hundred_mailboxes_at_once(process, dovecot):
    bot, people = dovecot.person("bot"), [dovecot.person() for _ in range(PEOPLE)]
    await serve(process, dovecot.settings(bot, people))
    await process.until(lambda: has_cursor(process))
    began, taken = time.perf_counter(), dovecot.smtp.taken
    await asyncio.gather(*(person.send(bot.address, f"Q{number}") for number, person in enumerate(people)))
    await process.until(lambda: dovecot.smtp.taken >= taken + 2 * PEOPLE, PATIENCE_S)
    took_s = time.perf_counter() - began
    await asyncio.sleep(QUIET_S)
    for number, person in enumerate(people):
        assert [text_of(mail) for mail in await person.mails()] == [f"A{number}"]
    report_time("mail", took_s, 0)
