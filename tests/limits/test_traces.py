"""The bounds on what is fetched unasked, and on what is told of tool calls."""

import asyncio

from tests.engine.features.test_fetch_approval import fetch, turn
from tests.limits.table import bound
from tests.support.internet import Internet
from tests.support.model import Reply, write


@bound("Links that a turn follows unasked", "Links to one site that a turn follows unasked")
async def test_many_links(world, trial, monkeypatch):
    await world.start()
    internet = await Internet().join(world, monkeypatch)
    links = [f"http://a{number}.{'one.' * ('one site' in trial.what)}test/" for number in range(trial.n)]
    internet.pages["start.test/"] = " ".join(links)
    await turn(world, fetch("http://start.test/"))
    await turn(world, [fetch(link) for link in links])
    trial.saw(*world.screen())
    assert len(internet.requests) == 1 + trial.kept


@bound("Names of one kind in the line of a turn's tools")
async def test_many_changed_files(world, trial):
    await world.start()
    await turn(world, [write(f"{number}.md") for number in range(trial.n)])
    trial.saw(*(lines := world.telegram.traces()))
    assert [line.count(".md") for line in lines] == [trial.kept]


@bound("Tool calls in `/why`")
async def test_many_calls(world, trial):
    await world.start()
    world.model.play(Reply(calls=[write(f"{number}.md") for number in range(trial.n)]))
    await world.exchange()
    await world.command("/why")
    await asyncio.sleep(10)
    trial.saw(account := "".join(world.screen()))
    assert account.count("write_file") == trial.kept
