"""A real `serve` that is killed with SIGKILL in the middle of its jobs."""

import re

import pytest

from tests.engine.features.test_jobs import is_sub_agents, play
from tests.support.model import Reply
from tests.support.nodes import Nodes
from tests.support.telegram import ME

SHELL = {"TURNKEEPER_SHELL_ALLOW": "mktemp, sh", "TURNKEEPER_SANDBOX": "off"}
BUSY = """
SELECT 1 FROM jobs WHERE ended_at IS NULL UNION SELECT 1 FROM messages WHERE settled_at IS NULL
UNION SELECT 1 FROM deliveries WHERE done_at IS NULL
"""


def two_steps(runs):
    """Returns a sub-agent's replies. Its first step leaves a file, and its second never ends the first time."""
    first = Reply(calls=[("shell", {"command": f"mktemp {runs}/step.XXXXXX"})])
    return [first, Reply("Never", wait=1000), Reply("Found Q9")]


def sub_agents_asks(process):
    return list(filter(is_sub_agents, process.model.asks))


async def comes_to_second_step(process):
    """Waits for that, and until the chat has been sent all that there is, so that no send is cut."""
    process.say("/background Look")
    await process.until(lambda: len(sub_agents_asks(process)) == 2)
    await process.until(lambda: not process.rows("SELECT 1 FROM deliveries WHERE done_at IS NULL"))


def assert_resumed_and_reported_once(process, runs):
    _, cut, resumed = sub_agents_asks(process)
    assert resumed.messages == cut.messages
    assert resumed.results == [f"{file}\n" for file in runs.glob("step.*")]
    assert process.model.asks[-1].text().count("Found Q9") == 1
    assert " ".join(process.screen()).count("A9") == 1


async def test_a_sub_agent_goes_on_at_the_step_that_a_kill_cut(process, tmp_path):
    play(process, sub_agent=two_steps(tmp_path))
    killed = await process.serve(**SHELL)
    await comes_to_second_step(process)
    killed.kill()
    await killed.wait()
    await process.serve(**SHELL)
    await process.until(lambda: not process.rows(BUSY))
    assert_resumed_and_reported_once(process, tmp_path)


@pytest.mark.slow
async def test_another_node_goes_on_with_a_sub_agent_and_reports_a_command_as_cut_off(process, postgres_url, tmp_path):
    (server := tmp_path / "server").write_text(f"mktemp {tmp_path}/server.XXXXXX\necho Listening Q8\nexec sleep 600\n")
    play(process, [Reply(calls=[("shell", {"command": f"sh {server}", "background": True})])], two_steps(tmp_path))
    nodes = Nodes(process, postgres_url, [ME], **SHELL)
    await nodes.add()  # alone, so that it has both jobs
    process.ask()
    await process.until(lambda: process.answers() and nodes.rows("SELECT 1 FROM jobs WHERE output LIKE '%Q8%'"))
    await comes_to_second_step(process)
    await nodes.add()
    nodes.running[0].kill()
    await process.until(lambda: not nodes.rows(BUSY))

    assert_resumed_and_reported_once(process, tmp_path)
    assert nodes.rows("SELECT state FROM jobs ORDER BY id") == [("cut_off",), ("done",)]
    assert (
        len(re.findall(r"It was cut off.*\n> Its output:\n(?:> .*\n)*> Listening Q8", process.model.asks[-1].text()))
        == 1
    )
    assert sorted(nodes.answers(ME, repeats=True)) == ["A1", "A8", "A9"]
    assert len(list(tmp_path.glob("server.*"))) == 1
