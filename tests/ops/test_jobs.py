"""`turnkeeper jobs`, which has a store of its own as another process would, and the end of a piped chat."""

import asyncio
import json
from subprocess import PIPE, STDOUT

import pytest

from tests.engine.features.test_jobs import last_of_parent, play, states
from tests.support.model import Reply, write
from tests.support.telegram import ME
from turnkeeper.channels.telegram.channel import Telegram
from turnkeeper.core.errors import SetupError
from turnkeeper.ops import jobs, reports


@pytest.fixture(autouse=True)
def no_wait(monkeypatch):
    monkeypatch.setattr(jobs, "STOP_WAIT_S", 0)


@pytest.mark.both_databases
async def test_jobs_are_listed_shown_and_stopped_from_outside(world, capsys):
    await world.start()
    jobs.list_all(30, json=False)
    assert capsys.readouterr().out == "There are no jobs.\n"
    play(world, sub_agent=[Reply("Found \x1b[2J it"), Reply(calls=[write("AGENTS.md")])])
    for task in ("Quick", "Asks \x1b[2J"):
        await world.command(f"/background {task}")
        await asyncio.sleep(5)
    jobs.list_all(30, json=True)
    assert [(job["id"], job["state"], job["asks"]) for job in json.loads(capsys.readouterr().out)] == [
        (2, "agent", True),
        (1, "done", False),
    ]
    jobs.list_all(30, json=False)
    jobs.show(1, json=False)
    jobs.history(2, json=False)
    reports.sessions(30, json=False)
    printed = capsys.readouterr().out
    for words in (f"telegram:{ME}", "Its answer:\nFound", "asked for approval", "1 job running (1 waiting for"):
        assert words in printed
    assert "\x1b" not in printed

    jobs.stop(2)
    jobs.stop(2)
    await world.settle(30)
    assert states(world) == ["done", "stopped"]
    assert sum("It was stopped by the operator." in text for text in world.screen()) == 1
    assert any("→ withdrawn" in text for text in world.screen())
    jobs.stop(2)
    assert capsys.readouterr().out.endswith("Job 2 has ended already.\n")
    for command in (jobs.stop, lambda number: jobs.show(number, json=False)):
        with pytest.raises(SetupError, match="There is no job 3"):
            command(3)


@pytest.mark.both_databases
async def test_a_job_that_is_stopped_while_the_gateway_is_down_takes_no_further_step(world, capsys):
    await world.start()
    play(world, sub_agent=[Reply("Never", wait=1000), Reply(calls=[write("a")])])
    await world.command("/background Look")
    await world.asks(1)
    await world.end()
    jobs.stop(1)
    jobs.list_all(30, json=False)
    printed = capsys.readouterr().out
    assert ("will be stopped as soon as" in printed, "(about to be stopped)" in printed) == (True, True)
    await world.start()
    await world.settle()
    assert (states(world), len(world.model.asks)) == (["stopped"], 1)
    await world.exchange()
    assert "Job 1 (Look) was stopped by the operator." in last_of_parent(world).text()


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.xdist_group("forks")
async def test_a_piped_chat_waits_for_results_and_names_a_server_that_another_process_then_stops(process):
    server = "shell", {"command": "sleep 1000", "background": True}
    play(process, [Reply(calls=[server, ("delegate", {"task": "Look"})])], [Reply("Q9", wait=0.5)])
    child = await process.spawn(
        "chat", env={"TURNKEEPER_SHELL_ALLOW": "sleep *"}, stdin=PIPE, stdout=PIPE, stderr=STDOUT
    )
    child.stdin.write(b"Q1\n")
    child.stdin.close()
    told = b"The input has ended. Waiting for job 1 (sleep 1000). `turnkeeper jobs stop 1` stops it.\n"
    printed = (await asyncio.wait_for(child.stdout.readuntil(told), 60)).decode()
    assert (await process.run("jobs", "stop", "1"))[0] == 0
    printed += (await asyncio.wait_for(child.stdout.read(), 60)).decode()
    assert (await child.wait(), states(process)) == (0, ["stopped", "done"])
    assert [words in printed for words in ("A1", "A9", "It was stopped by the operator.")] == [True] * 3


async def test_requests_are_denied_once_the_input_has_ended(world, monkeypatch):
    input_ended, listen = asyncio.Event(), Telegram.listen

    async def listen_until_the_end(channel, inbox):
        listening = asyncio.create_task(listen(channel, inbox))
        await input_ended.wait()
        listening.cancel()

    monkeypatch.setattr(Telegram, "listen", listen_until_the_end)
    await world.start()
    play(world, [Reply(calls=[write("AGENTS.md")])], [Reply(calls=[write("AGENTS.md")], wait=20), Reply("Q9")])
    await world.command("/background Look")
    world.ask()
    await asyncio.sleep(10)
    assert world.rows("SELECT verdict FROM approvals") == [(None,)]
    input_ended.set()
    await asyncio.wait_for(world.running, 60)
    assert (world.answers(), states(world)) == ([["A1"], ["A9"]], ["done"])
    assert sum("nobody can answer it" in text for text in world.screen()) == 2
    assert not (world.workspace / "AGENTS.md").exists()
