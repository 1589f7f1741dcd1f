"""The bounds of turns and of models."""

import asyncio

from tests.agents.builtin.models.test_requests import streamed
from tests.agents.media.test_attachments import (
    PHOTO,
    shown,
    start,  # noqa: F401
)
from tests.limits.table import bound
from tests.support.loop import now
from tests.support.model import Reply, error, overflow, write
from turnkeeper.core.context import CHARS_PER_TOKEN

CALM = {"sweep_s": 3600}  # for long waits


@bound("JSON in a model's output, such as a call's arguments")
async def test_deep_arguments(world, trial):
    await world.start()
    lists = "[" * (trial.n - 1) + "]" * (trial.n - 1)
    call = {"name": "write_file", "arguments": f'{{"path": "a.txt", "content": "a", "more": {lists}}}'}
    world.model.play(Reply(deltas=[{"tool_calls": [{"index": 0, "id": "deep", "function": call}]}]))
    await world.exchange()
    trial.saw(world.model.asks[1].text())
    assert ((world.workspace / "a.txt").exists(), world.fates()) == (not trial.over, ["answered"])


@bound("Messages waiting or parked")
async def test_the_inbox(world, trial):
    await world.start()
    world.model.play(Reply("A1", wait=100))
    world.ask()
    await world.asks(1)
    for _ in range(trial.n):
        world.ask("/queue {}")
    world.say("/mode")
    await world.settle()
    trial.saw(*world.screen())
    assert world.fates() == ["answered"] * (1 + trial.kept) + ["refused"] * (trial.n - trial.kept)
    assert world.answers() == [[f"A{n + 1}"] for n in range(1 + trial.kept)]
    assert len(world.notices()) == 1 + trial.over


@bound("Requests that follow-ups cancel")
async def test_restarts(world, trial):
    await world.warm_up()
    world.model.think = 100
    for _ in range(1 + trial.n):
        world.ask()
        await asyncio.sleep(1)
    await world.answered_once_in_order()
    assert sum(not ask.completed for ask in world.model.asks) == trial.kept


FAILURES = {
    "Steps": lambda n: Reply(calls=[write(f"{n}.txt")]),
    "The same call failing the same way": lambda _: Reply(calls=[("read_file", {"path": "missing"})]),
    "The same call giving the same result": lambda _: Reply(calls=[("list_files", {})]),
    "Retries of an empty answer": lambda _: Reply(),
}


@bound(*FAILURES)
async def test_a_model_that_gets_nowhere(world, trial):
    await world.start()
    world.model.play(*map(FAILURES[trial.what], range(trial.n)))
    await world.exchange()
    await parked_if_over(world, trial)
    assert len(world.model.asks) <= trial.limit + 2


async def parked_if_over(world, trial):
    trial.saw(*world.screen())
    assert world.fates()[-1] == ("parked" if trial.over else "answered")
    world.model.play()
    world.model.think = 0
    world.say("/retry")
    await world.answered_once_in_order()


@bound("Resumes after a crash")
async def test_crashes(world, trial):
    await world.warm_up()
    world.model.think = 50
    world.ask()
    for _ in range(trial.n):
        await asyncio.sleep(5)
        await world.restart()
    await world.settle()
    assert len(world.model.asks) == 1 + trial.kept
    await parked_if_over(world, trial)


@bound("A wait for an approval")
async def test_an_approval_that_waits(world, trial):
    await world.start(**CALM)
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    world.ask()
    await world.until(lambda: "Request" in str(world.screen()))
    await world.end()
    await asyncio.sleep(trial.n)
    world.say("/approve")
    await world.start()
    await world.answered_once_in_order()
    trial.saw(*world.screen())
    assert (world.workspace / "AGENTS.md").exists() != trial.over


@bound("A command or a diff in a request")
async def test_a_long_request(world, trial):
    await world.start()
    command = "echo " + "x" * (trial.n - 250)  # what the request says of it and of each option counts too
    world.model.play(Reply(calls=[("shell", {"command": command})]))
    world.ask()
    await world.until(lambda: "Request" in str(world.screen()))
    trial.saw(*world.screen())
    assert command in str(list(world.telegram.chats.values()))


@bound("A person's tokens in a day")
async def test_the_daily_cap(world, trial):
    trial.figures = [5000]
    await world.start(daily_tokens=trial.limit)
    world.model.play(Reply("A1", prompt_tokens=trial.n))
    await world.exchange(), await world.exchange()
    trial.saw(*world.screen())
    assert world.fates() == ["answered", "parked" if trial.over else "answered"]


@bound("A person's cost in a day")
async def test_the_daily_cap_on_cost(world, trial):
    trial.figures = [200]
    await world.start(daily_cost=trial.limit, prices='{"openai": {"input": 1000000, "output": 1000000}}')
    world.model.play(Reply("A1", prompt_tokens=trial.n))
    await world.exchange(), await world.exchange()
    trial.saw(*world.screen())
    assert world.fates() == ["answered", "parked" if trial.over else "answered"]


@bound("A tool or a send at a shutdown")
async def test_a_shutdown(world, trial):
    await world.warm_up()
    world.slow_tools(trial.n - 0.5)  # the last second is for the commit
    world.model.play(Reply(calls=[write("a.txt")]))
    world.ask()
    await world.until((world.workspace / "a.txt").exists)
    began = now()
    await world.terminate()
    assert now() - began <= trial.limit + 0.1
    world.slow_tools(0)
    await world.restart()
    await world.answered_once_in_order()
    assert ("Wrote" in world.model.asks[-1].results[0]) != trial.over


@bound("A model's silence")
async def test_silence(world, trial, model):
    await world.start(model=model)
    world.model.play(*[Reply("A1", wait=trial.n)] * (1 + trial.over))
    world.ask()
    await world.answered_once_in_order()
    trial.saw(*world.screen())


@bound("A model's thinking, with signs of life but no output")
async def test_thinking(world, trial, model):
    await world.start(model=model, **CALM)
    world.model.play(Reply("A1", ponders=trial.n), Reply("A1", wait=20))
    world.ask()
    await world.answered_once_in_order()
    trial.saw(*world.screen())


@bound("A model's outage")
async def test_an_outage(world, trial):
    await world.start(**CALM)
    until = now() + trial.n
    world.model.script = lambda ask: error(502) if now() < until else Reply(ask.answer)
    await world.exchange()
    await parked_if_over(world, trial)


@bound("A response")
async def test_an_endless_response(world, trial, model):
    await world.start(model=model, **CALM)
    world.model.play(Reply(["**ab** cd\n" * 1000] * (trial.n // 10_000)))
    await world.exchange()
    trial.saw(*world.screen())
    assert trial.kept <= 10 * "".join(world.screen()).count("ab") <= trial.kept + 10_000


@bound("One event of a response, or a response that is not streamed")
async def test_an_endless_event(world, trial):
    await world.start(**CALM)
    event = b'data: {"choices": [{"delta": {"content": "A1"}, "finish_reason": "stop"}]'
    world.model.play(streamed([event, *[b" " * 2**16] * (trial.n // 2**16), b"}\n\n"]))
    world.ask()
    await world.answered_once_in_order()
    assert len(world.model.asks) == 1 + trial.over


@bound("The context")
async def test_a_growing_context(world, trial):
    await world.start(http=True)
    for _ in range(40):
        await world.http.post(world.tag() + " word" * ((trial.n - 3000) * CHARS_PER_TOKEN // 5 // 40))
        await world.settle()
    assert (bool(world.model.summaries), set(world.fates())) == (trial.over, {"answered"})
    assert max(ask.size for ask in world.model.asks) < 1.3 * trial.limit * CHARS_PER_TOKEN


async def with_history(world, turns=8, **settings):
    await world.start(**settings)
    for _ in range(turns):
        await world.exchange("{}" + " word" * 790)


@bound("Compactions for one overflow")
async def test_overflows(world, trial):
    await with_history(world)
    plain = world.model.summarise
    world.model.summarise = lambda ask: Reply(plain(ask).text + " word" * 2000)
    world.model.play(*(overflow() for _ in range(trial.n)))
    await world.exchange()
    trial.saw(*world.screen())
    assert (len(world.model.summaries), world.fates()[-1]) == (trial.kept, "parked" if trial.over else "answered")


@bound("A summary")
async def test_a_long_summary(world, trial):
    await with_history(world)
    world.model.summarise = lambda _: Reply(["§" * trial.n])
    await world.command("/compact"), await world.exchange()
    assert world.model.asks[-1].text().count("§") == trial.kept - trial.over


@bound("Requests for one summary")
async def test_a_summary_in_many_pieces(world, trial):
    await world.start(http=True, context_tokens=10**6)
    for _ in range(trial.n // 8):
        await world.http.post(world.tag() + " word" * 2400)  # some six pieces; finding the window takes requests too
        await world.settle()
    world.model.window = 3600
    await world.http.post("/compact")
    await world.settle()
    trial.saw(str(await world.http.get("/ui/chats/main")))
    assert 0 < len(world.model.summaries) <= trial.limit
    world.model.window = None
    await world.http.post("Hello")
    await world.settle()
    assert ("Q1" in world.model.asks[-1].questions) == trial.over


@bound("A quoted message")
async def test_a_quote(world, trial):
    await world.start()
    quoted = await world.exchange()
    await world.exchange(reply_to_message=quoted | {"text": "§" * trial.n})
    assert world.model.asks[-1].text().count("§") == trial.kept - trial.over


@bound("Pictures in the context")
async def test_pictures(world, trial, start):  # noqa: F811
    await start()
    for _ in range(trial.n):
        world.say(caption=world.tag(), **PHOTO)
        await world.settle()
    trial.saw(world.model.asks[-1].text())
    assert shown(world.model.asks[-1]) == trial.kept
    await world.answered_once_in_order()
