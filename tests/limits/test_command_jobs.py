"""The bounds of a command that runs as a job."""

from tests.engine.features.test_command_jobs import build, job, processes, start, told  # noqa: F401 (a fixture)
from tests.limits.table import bound
from tests.support.model import Reply
from turnkeeper.agents.builtin.sandbox.commands import Run


@bound("A command's time as a job")
async def test_a_long_job(world, trial):
    await start(world, build(trial.scaled(36)), job_hours=0.01)
    await world.settle()
    trial.saw(told(world))
    assert "Compiling" in told(world)


@bound("One wait for a job")
async def test_a_long_wait(world, trial):
    await world.start(sweep_s=60)
    world.model.play(Reply(calls=[build(trial.n), job("wait", seconds=2 * trial.n)]))
    world.ask()
    await world.until(lambda: len(world.model.asks) > 1, 2 * trial.limit)
    trial.saw(world.model.asks[1].results[1])


@bound("A job's output that is kept")
def test_a_loud_job(trial):
    run = Run()
    run.keep_less()
    run.add(b"y" * trial.n)
    trial.saw(run.output())
    assert run.output().count("y") - trial.over == trial.kept  # the note has one too
