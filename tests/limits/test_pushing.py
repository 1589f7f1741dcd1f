"""The bounds of what programs and hooks push in."""

import asyncio

from tests.engine.features.test_pushing import push_from_a_command
from tests.limits.table import bound
from tests.server.test_hooks import BEARER, deliver, github, standard, start
from tests.support.model import Reply
from turnkeeper.core.errors import SetupError


async def send(world, status, **fields):
    return str(await world.http.call("POST", "/v1/send", status, json={"chat": "me", "text": "Hi", **fields}))


@bound("A pushed text, or a run's input")
async def test_a_long_text(world, trial):
    await start(world)
    trial.saw(await send(world, 413 if trial.over else 202, text="x" * trial.n))
    await world.settle()
    assert len("".join(world.screen())) == trial.n * (not trial.over)


@bound("The files of a push")
async def test_many_files(world, trial):
    await start(world)
    trial.saw(await send(world, 413 if trial.over else 202, files=[{"name": "a.txt", "data": "eA=="}] * trial.n))
    await world.settle()
    assert len(world.telegram.called("sendDocument")) == trial.n * (not trial.over)


@bound("A pushed text that the chat's agent is shown")
async def test_a_long_text_in_the_record(world, trial):
    await start(world)
    await send(world, 202, text="§" * trial.n)
    await world.settle()
    await world.exchange()
    trial.saw(told := world.model.asks[-1].text("user"))
    assert told.count("§") == trial.kept


@bound("Pushes that wait in a chat", "Pushed runs under way in a chat")
async def test_many_pushes(world, trial):
    await start(world)
    world.model.script = lambda _: Reply("Done.")
    refusals = []
    for number in range(trial.n):
        try:
            push_from_a_command(world, "Hi", str(number), run="runs" in trial.what)
        except SetupError as refusal:
            refusals.append(str(refusal))
    trial.saw(*refusals)
    await asyncio.sleep(1)
    await world.settle()
    assert len(world.screen()) == trial.kept


@bound("A hook's body")
async def test_a_large_body(world, trial):
    await start(world)
    body = "Hi".ljust(trial.n)
    assert await deliver(world, body, github(body)) == (413 if trial.over else 202)
    trial.saw(world.said)


@bound("A hook's text")
async def test_a_long_body(world, trial):
    await start(world)
    assert await deliver(world, "§" * trial.n, BEARER) == 202
    await world.settle()
    trial.saw(*world.screen())
    assert trial.kept - 100 < "".join(world.screen()).count("§") <= trial.kept


@bound("The time for a hook's body")
async def test_a_slow_body(world, trial):
    async def slow():
        yield b"H"
        await asyncio.sleep(trial.n)
        yield b"i"

    await start(world)
    assert await deliver(world, slow(), github("Hi")) == (408 if trial.over else 202)
    trial.saw(world.said)


@bound("Hooks' bodies that are still arriving")
async def test_many_slow_bodies(world, trial):
    megabyte, said = b"x" * 2**20, []

    async def slow():
        yield megabyte
        await asyncio.sleep(5)

    async def forge():
        status = await deliver(world, slow(), github("Forged"))
        said.append(world.said)
        return status

    await start(world)
    statuses = await asyncio.gather(*(forge() for _ in range(min(trial.n >> 20, 90))))  # the client's pool holds 100
    trial.saw(*said)
    assert statuses.count(401) <= trial.kept >> 20


@bound("A hook's deliveries")
async def test_many_deliveries(world, trial):
    await start(world, ci={"chat": "web:alerts"})
    said = []
    for number in range(trial.n):
        await deliver(world, str(number), BEARER)
        said.append(world.said)
    trial.saw(*said)
    assert world.rows("SELECT count(*) FROM messages") == [(trial.kept,)]


@bound("The age of a delivery's signed time")
async def test_an_old_delivery(world, trial):
    await start(world)
    assert await deliver(world, "Hi", standard("Hi", age_s=trial.n)) == (401 if trial.over else 202)
    trial.saw(world.said)


@bound("A delivery's id")
async def test_a_long_id(world, trial):
    await start(world)
    assert await deliver(world, "Hi", standard("Hi", id="x" * trial.n)) == (400 if trial.over else 202)
    trial.saw(world.said)
