"""One round of the benchmark: what the gateway itself costs, with a model that answers at once."""

import asyncio
import statistics
import time
from contextlib import suppress

import psutil

from tests.peers.gateways import USERS
from tests.peers.model import answer_to
from tests.peers.world import START_PATIENCE, World, expect

TURNS = 40
CHATS = 5
CROWD = 100
CROWD_PATIENCE = 240  # seconds


def cpu_seconds(world: World) -> float:
    """Adds up the CPU time of the gateway's processes, and of their children that have ended."""
    total = 0.0
    for process in world.processes():
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def memory_mb(world: World) -> float:
    """Adds up the proportional set sizes of the gateway's processes."""
    total = 0
    for process in world.processes():
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


def shown_at(world: World, tag: str) -> float:
    """Returns when the message that shows the question's answer was last changed."""
    bubbles = world.telegram.chats[world.asked[tag]].values()
    return min(bubble.changed_at for bubble in bubbles if answer_to(tag) in bubble.text)


async def measure(world: World) -> dict[str, float]:
    """Takes every figure once. The start that is timed is the gateway's second, so its caches are warm."""
    await world.start()
    await world.warm_up()
    first_request_kb = world.model.asks[0].size / 1000
    await world.terminate()

    began = time.monotonic()
    await world.start()
    tag = world.ask()
    expect(await world.answered(tag, seconds=START_PATIENCE), "no answer after a restart")
    start_s = shown_at(world, tag) - began

    await world.warm_up(*USERS[:CHATS])
    delays, cpu_before = [], cpu_seconds(world)
    for turn in range(TURNS):
        sent = time.monotonic()
        tag = world.ask(USERS[turn % CHATS])
        expect(await world.answered(tag), "a message went unanswered")
        delays.append(shown_at(world, tag) - sent)
        await asyncio.sleep(0.3)  # keeps each chat under Telegram's one message a second
    cpu_ms = (cpu_seconds(world) - cpu_before) / TURNS * 1000
    settled_mb = memory_mb(world)

    world.model.think = 1.0
    began = time.monotonic()
    tags = [world.ask(user) for user in USERS[CHATS : CHATS + CROWD]]
    await world.answered(*tags, seconds=CROWD_PATIENCE)
    return {
        "delay_median_ms": statistics.median(delays) * 1000,
        "delay_p95_ms": statistics.quantiles(delays, n=20)[-1] * 1000,
        "cpu_ms": cpu_ms,
        "start_s": start_s,
        "memory_mb": settled_mb,
        "first_request_kb": first_request_kb,
        "crowd_s": time.monotonic() - began,
        "crowd_answered": sum(world.answers(tag) == 1 for tag in tags),
        "crowd_memory_mb": memory_mb(world),
    }
