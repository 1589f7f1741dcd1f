"""How long a link that signs in lasts, and an answer that no client has had."""

import asyncio

import aiohttp
import pytest

from tests.limits.table import bound
from tests.server.test_completions import lines
from tests.server.test_guard import NOBODY
from tests.server.test_repeats import tool_runs, use_one_tool
from tests.support.loop import now
from turnkeeper.store.queries import link_codes


@bound("A link that signs in")
async def test_an_old_link(world, trial):
    await world.start(http=True)
    code = world.store.run_now(lambda tx: link_codes.issue(tx, now() - trial.n))
    trial.saw(await world.http.get(f"/signin?code={code}", 401 if trial.over else 303, headers=NOBODY))


@bound("An answer that a crash kept from an OpenAI client")
async def test_a_late_repeat(world, trial):
    def request():
        return world.http.call("POST", "/v1/chat/completions", json={"messages": lines("Q1")})

    await world.start(http=True)
    use_one_tool(world)
    cut = asyncio.create_task(request())
    await world.asks(2)
    await world.restart(http=True)
    with pytest.raises(aiohttp.ClientError):
        await cut
    await world.settle()
    await world.end()
    await asyncio.sleep(trial.n)
    await world.start(http=True)
    assert (await request())["choices"][0]["message"]["content"] == "A1"
    assert tool_runs(world) == 1 + trial.over
