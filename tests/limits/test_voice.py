"""The bounds of spoken answers."""

from aiohttp import web

from tests.engine.features.test_voice import start, talk
from tests.limits.table import bound
from tests.support.apis.speech import OPUS, Speaker
from tests.support.model import Reply


@bound("A spoken answer")
async def test_a_long_answer(world, trial):
    Speaker(world)
    await start(world)
    world.model.play(Reply([("It is so. " * trial.n)[: trial.n]]))
    await talk(world)
    trial.saw(*world.screen())
    assert "[voice]" in world.screen()


@bound("Making speech")
async def test_slow_speech(world, trial):
    Speaker(world).seconds = trial.n
    await start(world)
    await talk(world)
    trial.saw(*world.screen())
    assert ("[voice]" in world.screen()) != trial.over


@bound("A spoken answer's audio")
async def test_large_audio(world, trial):
    async def pieces():
        yield OPUS
        for _ in range(trial.n >> 16):
            yield bytes(2**16)

    Speaker(world).fault = lambda: web.Response(body=pieces())
    world.telegram.app._client_max_size = 50 * 2**20
    await start(world)
    await talk(world)
    trial.saw(*world.screen())
    assert ("[voice]" in world.screen()) != trial.over
