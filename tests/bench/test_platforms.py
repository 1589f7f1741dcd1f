"""100 conversations at once on each platform's stand-in, in a real process. It prints figures, and judges no time."""

import asyncio
import time
from importlib import import_module

import pytest
from aiohttp import web

pytestmark = pytest.mark.bench

FIRST, *PEOPLE = range(1999, 2100)


@pytest.mark.parametrize("name", ["telegram", "discord", "slack"])
async def test_a_hundred_conversations_at_once(process, name):
    platform = import_module(f"tests.channels.contract.{name}").StandIn()
    runner = await process._runner(platform.app)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    await process.prepare()
    everyone = [FIRST, *PEOPLE]
    process.env |= {"TELEGRAM_BOT_TOKEN": ""} | platform.environment(runner.addresses[0][1], everyone, everyone)
    await process.spawn("serve")
    await process.until(lambda: platform.listening)
    platform.say("Q1", FIRST)
    await process.until(lambda: platform.posts(FIRST))
    await asyncio.sleep(2)
    began = time.perf_counter()
    for user in PEOPLE:
        platform.say(f"Q{user}", user)
    await process.until(lambda: all(platform.posts(user) for user in reversed(PEOPLE)))
    took = time.perf_counter() - began
    await asyncio.sleep(2)
    assert [[post.text for post in platform.posts(user)] for user in PEOPLE] == [[f"A{user}"] for user in PEOPLE]
    least = platform.least_seconds(len(PEOPLE))
    print(f"\n{name}: all answered once in {took:.1f} s; its limits require {least:.1f} s; {platform.limited} of 429")
