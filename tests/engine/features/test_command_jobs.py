"""Commands as jobs. The process is played on virtual time, and tests/agents/builtin has real ones."""

import asyncio

import pytest

from tests.engine.features.test_jobs import results, states
from tests.support import sandboxes
from tests.support.model import Reply
from turnkeeper.agents.builtin.sandbox.commands import Run
from turnkeeper.agents.builtin.sandbox.warden.plan import Report
from turnkeeper.core import limits


@pytest.fixture(autouse=True)
def processes(world, monkeypatch):
    """Lists what each process has done. `build SECONDS STATUS` prints a line at each end, and takes a second to die."""
    happened = []

    async def bare(run, words, env, folder):
        _, seconds, status = words[-1].split()
        happened.append("started")
        run.add(b"Compiling\n")
        try:
            await asyncio.sleep(float(seconds))
        except asyncio.CancelledError:
            await asyncio.sleep(1)
            happened.append("ended")
            raise
        run.add(b"Built Q9\n")
        run.report = Report(int(status))

    sandboxes.use_none(monkeypatch)
    monkeypatch.setattr(Run, "bare", bare)
    world.configure(shell_allow="build")
    return happened


def build(seconds, status=0, background=True):
    return "shell", {"command": f"build {seconds} {status}", "background": background}


def job(action, **more):
    return "job", {"action": action, "number": 1, **more}


def told(world):
    return world.model.asks[-1].messages[-1][1]


async def start(world, *calls, **settings):
    await world.start(**settings)
    world.model.play(Reply(calls=list(calls)))
    world.ask()
    await world.until(lambda: world.answers() == [["A1"]])


@pytest.mark.both_databases
@pytest.mark.parametrize(("status", "state"), [(0, "done"), (2, "failed")])
async def test_the_chat_goes_on_and_then_gets_the_exit_and_the_output(world, processes, status, state):
    await start(world, build(30, status))
    assert "in the background as job 1" in world.model.asks[-1].results[0]
    world.ask()
    await world.until(lambda: world.answers() == [["A1"], ["A2"]])
    await asyncio.sleep(1)
    assert (await world.command("/jobs 1")).endswith("Compiling")
    await world.settle()
    assert told(world).endswith(f"> It exited with status {status}.\n> Its output:\n> Compiling\n> Built Q9")
    assert (states(world), results(world), processes) == ([state], [(1, 1, "result", "answered")], ["started"])


async def test_a_long_command_makes_way_for_a_follow_up(world, processes):
    await world.start()
    world.model.play(Reply(calls=[build(60, background=False)]))
    world.ask()
    await world.until(lambda: processes)
    world.ask()
    await asyncio.sleep(limits.FOREGROUND_S - 1)
    assert states(world) == []
    await world.until(lambda: world.answers() == [["A1", "A2"]], 5)
    assert "so it goes on in the background as job 1" in world.model.asks[-1].results[0]
    await world.settle()
    assert (world.answers()[-1], states(world), processes) == (["A9"], ["done"], ["started"])
    assert "Job 1 has ended after 1 min." in world.model.asks[-1].text(), "its time in the foreground counts"


@pytest.mark.parametrize("follow_up", [None, "/queue {}"])
async def test_it_stays_in_the_foreground_while_nobody_waits(world, processes, follow_up):
    await world.start()
    world.model.play(Reply(calls=[build(20, background=False)]))
    world.ask()
    await world.until(lambda: processes)
    if follow_up:
        world.ask(follow_up)
    await world.answered_once_in_order()
    assert (states(world), world.model.asks[1].results) == ([], ["Compiling\nBuilt Q9\n"])


async def test_the_agent_reads_waits_and_stops_and_the_next_call_finds_the_process_gone(world, processes):
    await start(world, build(1000), job("wait", seconds=3), job("read"), job("stop"), build(0, background=False))
    _, waited, read, stopped, _ = world.model.asks[-1].results
    assert waited.startswith("1. Running for 3 s. build 1000 0\n\nCompiling\n[You will be sent its result")
    assert ("Compiling" in read, stopped) == (True, "Job 1 is stopped.")
    await world.settle()
    assert (states(world), processes) == (["stopped"], ["started", "ended", "started"])


@pytest.mark.parametrize("command", ["/jobs stop 1", "/stop all"])
async def test_a_person_ends_the_process(world, processes, command):
    await start(world, build(1000))
    await world.command("/stop")
    await asyncio.sleep(3)
    assert processes == ["started"]
    await world.command(command)
    await world.settle(10)
    assert (states(world), processes, world.engine.node.commands) == (["stopped"], ["started", "ended"], {})
    assert (await world.command("/jobs 1")).endswith("Compiling")


async def test_it_is_ended_at_its_limit_of_hours(world, processes):
    await start(world, build(1000), job_hours=1 / 60)
    await world.settle()
    assert told(world).endswith("> It was ended at its time limit of 1 min.\n> Its output:\n> Compiling")
    assert (states(world), processes) == (["failed"], ["started", "ended"])


@pytest.mark.both_databases
@pytest.mark.parametrize("cleanly", [False, True])
async def test_it_is_cut_off_with_its_output_when_the_gateway_goes_down(world, processes, cleanly):
    await start(world, build(1000))
    await asyncio.sleep(2)
    if cleanly:
        await world.terminate()
    await world.restart()
    await world.until(lambda: results(world))
    await world.settle()
    assert ("> It was cut off" in told(world), told(world).endswith("> Compiling")) == (True, True)
    assert (results(world), processes) == ([(1, 1, "result", "answered")], ["started", "ended"])


@pytest.mark.slow
async def test_it_runs_once_at_most_across_a_kill_at_each_commit(world, processes):
    await world.start()
    world.model.script = lambda ask: Reply(calls=[build(1)]) if ask.messages[-1][1].endswith("Build") else Reply("Done")
    for commit in range(1, 30):
        processes.clear()
        last = world.commits + commit
        world.after_commit = lambda last=last: world.commits == last and world.kill()
        world.say("Build")
        await asyncio.sleep(6)
        world.after_commit, killed = lambda: None, world.running.done()
        await world.restart()
        await world.settle()
        assert processes.count("started") <= 1
        assert results(world) == [(1, number, "result", "answered") for number, _ in enumerate(states(world), 1)]
        if not killed:
            break
    assert (killed, set(states(world))) == (False, {"cut_off", "done"})


async def test_an_idle_job_commits_only_its_signs_of_life_and_ever_more_rarely(world):
    await start(world, build(1000))
    await asyncio.sleep(5)
    events = world.rows("SELECT id FROM events")
    await asyncio.sleep(300)
    commits = world.commits
    await asyncio.sleep(30)
    assert world.commits - commits <= 2
    assert world.rows("SELECT id FROM events") == events


@pytest.mark.slow
@pytest.mark.parametrize(
    ("look", "parked"), [(job("wait", seconds=2), False), (job("read"), True), (job("list"), True)]
)
async def test_waiting_for_a_job_is_no_repeating_but_polling_is(world, look, parked):
    await world.start()
    world.model.play(Reply(calls=[build(1000)]), *[Reply(calls=[look], wait=1.5)] * (limits.REPEATED_CALLS + 2))
    world.ask()
    await world.until(lambda: world.fates() in (["answered"], ["parked"]))
    assert (world.fates() == ["parked"], states(world)) == (parked, ["command"])
