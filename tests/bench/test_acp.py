"""What the gateway adds to an ACP agent's own time. It prints figures, and judges none."""

import asyncio
import statistics
import time

import pytest

pytestmark = pytest.mark.bench

USERS = range(2000, 2005)


def report(what, seconds):
    median, worst = statistics.median(seconds) * 1000, max(seconds) * 1000
    print(f"\n{what}: median {median:.0f} ms, worst {worst:.0f} ms, of {len(seconds)}")


async def serve(process, agent, **options):
    await process.serve(TURNKEEPER_AGENT=agent.setting(**options), TELEGRAM_ALLOWED_USERS=",".join(map(str, USERS)))
    for user in USERS:
        process.ask(user=user)
    await process.until(lambda: all(map(process.answers, USERS)))


async def test_a_warm_turn(process, agent):
    """From the update to the reply's arrival, with an agent that answers at once and whose time is not taken off."""
    await serve(process, agent)
    delays = []
    for turn in range(60):
        await asyncio.sleep(0.3)
        sent, tag = time.time(), process.ask(user=USERS[turn % len(USERS)])["text"]
        await process.until(lambda tag=tag: process.telegram.called("sendMessage")[-1].params["text"] == f"A{tag[1:]}")
        delays.append(process.telegram.called("sendMessage")[-1].at - sent)
    report("A warm turn", delays)


@pytest.mark.parametrize("dialect", ["steering", "lazurio"])
@pytest.mark.parametrize("refuse_s", [0.53, 1.57, 2.91])
async def test_a_refused_steer(process, agent, dialect, refuse_s):
    """From the moment that the agent would take it to the offer that it takes."""
    await serve(process, agent, dialect=dialect, refuse_s=refuse_s, turn_s=refuse_s + 0.6)
    for user in USERS:
        tag = process.ask(user=user)["text"]
        await process.until(lambda tag=tag: tag in agent.prompts)
        process.ask(user=user)
    await process.until(lambda: all(len(process.answers(user)) == 2 for user in USERS))
    delays = [line["at"] - line["params"]["opens"] for line in agent.lines("taken")]
    assert len(delays) == len(USERS)
    report(f"A steer ({dialect}, refused for {refuse_s} s)", delays)
