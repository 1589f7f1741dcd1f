"""A burst of 100 messages on WhatsApp's stand-in, in a real process. It prints figures, and judges no time.

With one answer for each message, the platform's 12 posts a minute make it take eight minutes.
"""

import asyncio
import re
import time

import pytest
from aiohttp import web

from tests.channels.contract.whatsapp import StandIn
from tests.support.telegram import ME

pytestmark = pytest.mark.bench

BURST = range(1, 101)


def answers(platform):
    return re.findall(r"\bA\d+\b", " ".join(post.text for post in platform.posts()))


@pytest.mark.parametrize("mode", ["steer", "queue"])
async def test_a_burst_of_a_hundred_in_one_conversation(process, mode):
    platform = StandIn()
    runner = await process._runner(platform.app)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    await process.prepare()
    process.env |= {"TELEGRAM_BOT_TOKEN": "", "TURNKEEPER_BUSY_MODE": mode}
    process.env |= platform.environment(runner.addresses[0][1], [ME], [ME])
    await process.spawn("serve")
    await process.until(lambda: len(platform.calls["updates"]) >= 2)
    await asyncio.sleep(10)  # so that the start's polls are not counted against the burst
    began = time.perf_counter()
    for number in BURST:
        platform.say(f"Q{number}")
        await asyncio.sleep(0.01)
    await process.until(lambda: len(answers(platform)) >= len(BURST), 1200)
    took = time.perf_counter() - began
    await asyncio.sleep(5)
    assert (answers(platform), platform.limited) == ([f"A{number}" for number in BURST], 0)
    posts = [post.text for post in platform.posts()]
    notices = sum(not re.search(r"\bA\d+\b", text) for text in posts)
    print(
        f"\nwhatsapp, {mode}: all answered once in {took:.1f} s; its limits require "
        f"{platform.least_seconds(len(posts) - notices):.1f} s; {len(posts)} posts, of which {notices} are notices; "
        f"{len(platform.statuses)} statuses; {len(platform.calls['updates'])} polls; {platform.limited} of 429"
    )
