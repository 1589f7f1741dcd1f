"""SIGKILL of the gateway around a command. One chat a moment, all at once."""

import re
import sys

import pytest

from tests.agents.builtin.tools.test_mcp import FRAGILE, configure, script
from tests.agents.builtin.tools.test_shell import FAMILY, survivors
from tests.support.model import Reply

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("forks")]  # one worker, so one fork server

ASKING, RUNNING, STOPPING, SEARCHING = USERS = range(2000, 2004)


@pytest.mark.slow
async def test_a_command_runs_at_most_once_and_leaves_no_process(process):
    def lasting(name):
        """It is unconfined, since a confined command may number its processes for itself."""
        return "shell", {"command": f"mkdir -p {name}; cd {name}; echo ran >> runs; {FAMILY}; wait", "unconfined": True}

    calls = {
        "Q1": ("shell", {"command": "echo ran >> asked"}),
        "Q2": lasting("running"),
        "Q3": lasting("stopping"),
        "Q4": ("find_tools", {"query": "drop"}),
    }
    process.model.script = lambda ask: Reply(ask.answer) if ask.results else Reply(calls=[calls[ask.questions[0]]])
    configure(process.folder, stubborn=script(f'{FAMILY}; "$0" -Sc "$1"; wait', sys.executable, FRAGILE))
    running, stopping = (process.workspace / name for name in ("running", "stopping"))
    env = {"TELEGRAM_ALLOWED_USERS": ",".join(map(str, USERS))}

    gateway = await process.serve(**env)
    for user in USERS:
        process.ask(user=user)
    await process.until(lambda: all("echo ran" in "".join(process.screen(user)) for user in USERS[:3]))
    for user in (RUNNING, STOPPING):
        process.say("/approve", user)
    await process.until(lambda: (running / "pids").exists() and (stopping / "pids").exists())
    process.say("/stop", STOPPING)
    await process.until(lambda: not survivors(stopping / "pids") and process.answers(SEARCHING))

    left = (running / "pids", process.folder / "pids")
    assert all(map(survivors, left))
    gateway.kill()
    await process.until(lambda: not any(map(survivors, left)))
    gateway = await process.serve(**env)
    await process.until(lambda: process.answers(RUNNING))
    assert not (process.workspace / "asked").exists()
    process.say("/approve", ASKING)
    await process.until(lambda: process.answers(ASKING))

    assert [process.answers(user) for user in USERS] == [[["A1"]], [["A2"]], [], [["A4"]]]
    for file in (process.workspace / "asked", running / "runs", stopping / "runs"):
        assert file.read_text() == "ran\n"
    heard = {ask.questions[0]: ask.results for ask in process.model.asks}
    assert (heard["Q1"], "unknown" in heard["Q2"][0]) == (["[No output]"], True)
    gateway.terminate()
    assert await gateway.wait() == 0
    assert "Traceback" not in process.log.read_text(), process.log.read_text()


@pytest.mark.slow
async def test_a_job_leaves_no_process_after_a_stop_a_kill_or_a_shutdown_and_never_runs_again(process):
    def script(ask):
        role, text, *_ = ask.messages[-1]
        if role != "user" or not (found := re.search(r"Start (\w+)$", text)):
            return Reply("Noted")
        call = {"command": f"sh serve.sh {found[1]}", "unconfined": True, "background": True}
        return Reply(calls=[("shell", call)])

    async def start(name):
        process.say(f"Start {name}")
        await process.until(lambda: process.rows(f"SELECT 1 FROM jobs WHERE output LIKE 'Serving {name}%'"))
        pids = process.workspace / name / "pids"
        assert survivors(pids)
        return pids

    process.model.script, env = script, {"TURNKEEPER_SHELL_ALLOW": "sh serve.sh"}
    gateway = await process.serve(**env)
    (process.workspace / "serve.sh").write_text(f"echo $1 >> runs; mkdir $1; cd $1; {FAMILY}; echo Serving $1; wait")
    stopped, killed = await start("stopped"), await start("killed")
    process.say("/jobs stop 1")
    await process.until(lambda: not survivors(stopped))
    assert survivors(killed)
    gateway.kill()
    await process.until(lambda: not survivors(killed))

    gateway = await process.serve(**env)
    await process.until(lambda: "> Serving killed" in process.model.asks[-1].text())
    shut_down = await start("shut_down")
    gateway.terminate()
    assert await gateway.wait() == 0
    await process.until(lambda: not survivors(shut_down))
    assert process.rows("SELECT state FROM jobs ORDER BY id") == [("stopped",), ("cut_off",), ("cut_off",)]
    assert (process.workspace / "runs").read_text().split() == ["stopped", "killed", "shut_down"]
    assert "Traceback" not in process.log.read_text(), process.log.read_text()
