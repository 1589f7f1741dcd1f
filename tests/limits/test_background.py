"""The bounds of jobs, and of the posts that enter the record."""

import asyncio

from tests.engine.features.test_jobs import delegate, is_sub_agents, last_of_parent, play, states
from tests.limits.table import bound
from tests.support.model import Reply
from tests.support.telegram import ME, OTHER


def told(world):
    return [result for ask in world.model.asks for result in ask.results]


@bound("An admin's jobs at once", "A guest's jobs at once")
async def test_jobs_at_once(world, trial):
    await world.start(TELEGRAM_ADMINS=ME, model_timeout=10_000)
    play(world, sub_agent=[Reply("Never", wait=5000)] * trial.n)
    user = OTHER if "guest" in trial.what else ME
    trial.saw(*[await world.command("/background Look", user) for _ in range(trial.n)])
    assert states(world) == ["agent"] * trial.kept


@bound("Sub-agents below one another")
async def test_depth(world, trial):
    await world.start()

    def script(ask):
        depth = int(ask.text("user").partition("Depth ")[2].split()[0]) if is_sub_agents(ask) else 0
        return Reply("Done") if ask.results or depth == trial.n else Reply(calls=[delegate(f"Depth {depth + 1}")])

    world.model.script = script
    await world.exchange()
    trial.saw(*told(world))
    assert states(world) == ["done"] * trial.kept


@bound("Jobs in a row with no word from a person")
async def test_a_chain(world, trial):
    await world.start()

    def script(ask):
        if is_sub_agents(ask):
            return Reply("Done", wait=3)
        is_over = ask.messages[-1][0] == "tool" or len(ask.results) == trial.n
        return Reply("Done") if is_over else Reply(calls=[delegate("Again")])

    world.model.script = script
    await world.exchange()
    trial.saw(*told(world))
    assert states(world) == ["done"] * trial.kept


@bound("A task that the agent hands on")
async def test_a_tasks_length(world, trial):
    await world.start()
    play(world, [Reply(calls=[delegate("z" * trial.n)])])
    await world.exchange()
    trial.saw(*told(world))
    tasks = [ask.text("user") for ask in filter(is_sub_agents, world.model.asks)]
    assert ["z" * trial.n in task for task in tasks] == ([] if trial.over else [True])


@bound("Posts during one turn that the agent is told of")
async def test_posts_in_the_record(world, trial):
    await world.start(model_timeout=10_000)
    world.model.play(Reply("A1", wait=20 + 5 * trial.n))
    world.ask()
    await world.asks(1)
    for number in range(trial.n):
        world.say(f"/schedules remind in 1s | Post {number}.")
        await asyncio.sleep(4)
    await world.settle()
    await world.exchange()
    context = last_of_parent(world).text()
    trial.saw(context)
    assert [n for n in range(trial.n) if f"Post {n}." in context] == list(range(trial.n - trial.kept, trial.n))
    assert sum(text.startswith("⏰") for text in world.screen()) == trial.n
