"""Sub-agents, and what all jobs share. Commands have their own tests, since they need real processes."""

import asyncio

import pytest

from tests.engine.features.test_memory import GROUP
from tests.support.model import Reply, error, write
from tests.support.telegram import ME, OTHER
from turnkeeper.core import limits


def delegate(task, **more):
    return "delegate", {"task": task, **more}


def is_sub_agents(ask):
    return "You work on the task below in the background" in ask.text("user")


def play(world, parent=(), sub_agent=()):
    """Scripts the two agents apart, since their requests come in any order. After its script, each answers tags."""
    scripts = {False: list(parent), True: list(sub_agent)}

    def script(ask):
        replies = scripts[is_sub_agents(ask)]
        return replies.pop(0) if replies else Reply(ask.answer)

    world.model.script = script


def states(world):
    return [state for (state,) in world.rows("SELECT state FROM jobs ORDER BY id")]


def results(world):
    return world.rows("SELECT conversation_id, job_id, kind, state FROM messages WHERE job_id > 0 ORDER BY id")


def last_of_parent(world):
    return next(ask for ask in reversed(world.model.asks) if not is_sub_agents(ask))


@pytest.mark.both_databases
async def test_the_chat_goes_on_while_a_sub_agent_works_and_then_gets_its_result(world):
    await world.start()
    play(world, [Reply(calls=[delegate("Find the date")])], [Reply("It is in May. Q9", wait=60)])
    world.ask()
    await world.until(lambda: world.answers() == [["A1"]])
    world.ask()
    await world.until(lambda: world.answers() == [["A1"], ["A2"]])
    assert "1. Running for" in await world.command("/jobs")
    await world.settle()
    assert world.answers() == [["A1"], ["A2"], ["A9"]]
    assert (states(world), results(world)) == (["done"], [(1, 1, "result", "answered")])
    (own,) = filter(is_sub_agents, world.model.asks)
    assert own.questions == []
    told = last_of_parent(world).messages[-1][1]
    assert told.startswith("[Gateway: Job 1 has ended after 1 min. No person wrote the following")
    assert told.endswith("> The task: Find the date\n> It is done.\n> Its answer:\n> It is in May. Q9")


@pytest.mark.slow
@pytest.mark.both_databases
async def test_a_sub_agent_reports_once_across_a_kill_at_each_commit(world):
    await world.start()
    for commit in range(1, 30):
        play(world, sub_agent=[Reply(calls=[("list_files", {})])])
        last = world.commits + commit
        world.after_commit = lambda last=last: world.commits == last and world.kill()
        world.say(f"/background Look {commit}")
        await asyncio.sleep(5)
        world.after_commit, killed = lambda: None, world.running.done()
        await world.restart()
        await world.settle()
        assert results(world) == [(1, job, "result", "answered") for job in range(1, commit + 1)]
        if not killed:
            break
    assert not killed
    assert set(states(world)) == {"done"}


async def test_a_result_joins_its_persons_turn_between_steps_and_cuts_nothing_short(world):
    await world.start()
    play(world, [Reply(calls=[write("a"), write("b")], wait=20)], [Reply("Q9", wait=5)])
    await world.command("/background Look")
    await world.exchange()
    assert (world.answers(), len(world.model.asks)) == ([["A1", "A9"]], 3)
    assert all("Skipped" not in result for result in last_of_parent(world).results)


async def test_a_job_outlives_new_and_its_result_says_what_it_was_for(world):
    await world.start()
    play(world, sub_agent=[Reply("Q9", wait=30)])
    await world.exchange()
    await world.command("/background Count the sheep")
    await world.command("/new")
    await world.settle()
    assert last_of_parent(world).questions == ["Q9"]
    assert "The task: Count the sheep" in last_of_parent(world).text()


async def test_stop_says_which_jobs_still_run_and_stop_all_ends_them(world):
    await world.start()
    play(world, [Reply("Never", wait=1000)], [Reply("Never", wait=1000)] * 3)
    for task in ("One", "Two", "Three"):
        await world.command(f"/background {task}")
    assert (await world.command("/jobs stop")).startswith("Say which job to stop")
    assert await world.command("/jobs stop 2") == "Stopped job 2 (Two)."
    world.ask()
    await world.asks(4)
    assert await world.command("/stop") == (
        "Stopped 1 message.\nStill running in the background:\nJob 1 (One)\nJob 3 (Three)\n/stop all ends those too."
    )
    assert await world.command("/stop all") == "Stopped job 1 (One).\nStopped job 3 (Three)."
    await world.settle(100)
    assert (states(world), len(world.model.asks)) == (["stopped"] * 3, 4)
    await world.exchange()
    assert "> Job 3 (Three) was stopped." in last_of_parent(world).text()


async def test_a_jobs_request_is_put_in_its_chat_and_holds_up_nothing(world):
    await world.start()
    play(world, sub_agent=[Reply(calls=[write("AGENTS.md")]), Reply("Q9")])
    await world.command("/background Set the rules")
    await world.until(lambda: "Request 1 from job 1 (Set the rules): " in world.screen()[-1])
    world.say("yes")  # it may be meant for something else
    world.ask()
    await world.until(lambda: world.answers() == [["A1"]])
    assert "(waiting for approval)" in await world.command("/status")
    world.say("/approve")
    await world.settle()
    assert (world.answers(), (world.workspace / "AGENTS.md").exists()) == ([["A1"], ["A9"]], True)


async def test_a_sub_agent_that_fails_says_why(world):
    await world.start()
    play(world, sub_agent=[error(401, "Incorrect API key")])
    await world.command("/background Look")
    await world.settle()
    assert (states(world), results(world)) == (["failed"], [(1, 1, "result", "answered")])
    assert "> It failed. " in last_of_parent(world).text()
    (alert,) = [text for text in world.screen() if text.startswith("For admins: ")]  # whatever the agent makes of it
    assert "does not accept" in alert
    assert "does not accept" in await world.command("/jobs 1")


async def test_a_result_that_the_model_cannot_read_is_not_lost(world):
    await world.start()
    play(world, [error(401, "Incorrect API key")], [Reply("Q9")])
    await world.command("/background Look")
    await world.settle()
    assert world.screen()[-1].startswith("Job 1 has ended, and /jobs 1 shows its result. I could not read it.")
    assert (await world.command("/jobs 1")).endswith("Q9")
    await world.exchange()
    assert world.answers() == [["A9", "A1"]]


async def test_a_sub_agent_waits_for_its_own_and_those_cannot_delegate(world):
    await world.start()

    def script(ask):
        if not is_sub_agents(ask):
            return Reply(ask.answer)
        if not ask.results:
            return Reply(calls=[delegate("Deeper")], wait=5)
        return Reply("Q9" if "Deeper" not in ask.messages[1][1] and "Job 2 has ended" in ask.text() else "Not yet")

    world.model.script = script
    await world.command("/background Top")
    await world.settle()
    assert (world.answers(), states(world)) == ([["A9"]], ["done", "done"])
    assert results(world) == [(2, 2, "result", "answered"), (1, 1, "result", "answered")]
    assert any("cannot delegate" in result for ask in world.model.asks for result in ask.results)


async def test_results_cannot_start_jobs_for_ever(world):
    await world.start()

    def script(ask):
        has_called = ask.messages[-1][0] == "tool"
        return (
            Reply("Done", wait=3)
            if is_sub_agents(ask)
            else Reply("Done")
            if has_called
            else Reply(calls=[delegate("Again")])
        )

    world.model.script = script
    await world.exchange()
    assert len(states(world)) == limits.JOB_CHAIN
    assert "ask the person" in last_of_parent(world).results[-1]


async def test_a_guests_jobs_are_few_confined_and_their_own(world):
    await world.start(TELEGRAM_ADMINS=ME)
    play(world, sub_agent=[Reply("Never", wait=1000), Reply(calls=[write("a")]), *[Reply("Never", wait=1000)] * 3])
    await world.command("/background Private", chat=GROUP)
    for _ in range(limits.GUEST_JOBS):
        assert "Started" in await world.command("/background Mine", OTHER, chat=GROUP)
    assert "3 jobs are running already" in await world.command("/background Mine", OTHER, chat=GROUP)
    assert [path.parent.parent.name for path in world.workspace.rglob("a")] == ["groups"]
    assert "Private" not in await world.command("/jobs", OTHER, chat=GROUP)
    assert "no job 1 of yours" in await world.command("/jobs stop 1", OTHER, chat=GROUP)
    await world.command("/stop all", OTHER, chat=GROUP)
    assert states(world) == ["agent", "stopped", "stopped", "stopped"]


async def test_a_guests_turn_is_not_shown_an_admins_result(world):
    await world.start(TELEGRAM_ADMINS=ME)
    play(world, sub_agent=[Reply("The code is 4711.")])
    await world.command("/background Look", chat=GROUP)
    await world.settle()
    assert "4711" in last_of_parent(world).text()
    await world.exchange("{} @test_bot", OTHER, GROUP)
    assert "4711" not in last_of_parent(world).text()


async def test_a_sub_agent_counts_against_its_persons_cap(world):
    await world.start(daily_tokens=1000)
    play(world, sub_agent=[Reply(calls=[("list_files", {})], prompt_tokens=2000)])
    await world.command("/background Look")
    await world.settle()
    assert world.screen()[-1].startswith("Job 1 (Look): You have used")
    assert (states(world), len(world.model.asks)) == (["agent"], 1)


async def test_the_agent_waits_for_a_job_until_someone_writes(world):
    await world.start()
    wait = Reply(calls=[("job", {"action": "wait", "number": 1, "seconds": 500})])
    play(world, [Reply(calls=[delegate("Look")]), wait, wait], [Reply("Q9", wait=100)])
    world.ask()
    await asyncio.sleep(30)
    world.ask()
    await world.settle()
    _, interrupted, ended = last_of_parent(world).results
    assert (interrupted.startswith("1. Running for"), ended.endswith("Its result is on its way to you.")) == (
        True,
        True,
    )
    assert world.answers() == [["A1", "A2", "A9"]]
