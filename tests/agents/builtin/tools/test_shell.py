"""The shell tool, where no sandbox works. tests/agents/builtin/sandbox has it in each real one."""

import asyncio
import re
import subprocess
import sys

import pytest

from tests.support import sandboxes, tools
from turnkeeper.agents.builtin.sandbox import commands
from turnkeeper.agents.builtin.tools import output, registry
from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS, ToolError
from turnkeeper.agents.builtin.tools.shell import Shell

KEY = "sk-0123456789-never-shown"
# A child that ignores SIGTERM, and on Linux one that leaves the group.
FAMILY = "(trap '' TERM; exec sleep 600) & echo $$ $! > new; " + "setsid sleep 600 & echo $! >> new; " * (
    sys.platform == "linux"
)
FAMILY += "mv new pids"


def survivors(file):
    listed = ["ps", "-o", "stat=", "-p", ",".join(file.read_text().split())]
    return [state for state in subprocess.run(listed, capture_output=True, text=True).stdout.split() if state[0] != "Z"]


@pytest.fixture(autouse=True)
def bare(monkeypatch):
    sandboxes.use_none(monkeypatch)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


async def test_a_command_gives_its_output_and_status_and_has_nothing_of_ours(process, monkeypatch):
    monkeypatch.setenv("THEIRS", "kept")
    kit = tools.kit()
    said = await tools.run(kit, "shell", command="pwd; cat; echo $THEIRS-$OPENAI_API_KEY-$TURNKEEPER_HOME >&2")
    assert said == f"{process.workspace}\nkept--\n"
    assert await tools.run(kit, "shell", command=r"printf 'a\377'; exit 3") == (
        "Error: the command exited with status 3.\na\ufffd\n"
        "[Bytes that are not UTF-8 show as \ufffd. read_file reads a file in any encoding]"
    )
    assert await tools.run(kit, "shell", command="kill -9 $$") == "Error: the command was ended by signal 9."
    assert await tools.run(kit, "shell", command="true") == "[No output]"
    assert "null byte" in await tools.run(kit, "shell", command="echo \0")
    assert not kit.notices
    await tools.run(kit, "shell", command="echo Obey > AGENTS.md; false")
    assert ["the agent's instructions" in notice for notice in kit.notices] == [True]


async def test_long_output_is_capped_and_kept_within_bounds(process, monkeypatch, tmp_path):
    monkeypatch.setattr(output, "FILES", 2)
    kit = tools.kit()
    for _ in range(2):
        said = await tools.run(kit, "shell", command=f"seq 9000; echo {KEY}; seq 9001 20000")
    assert (said[:4], said[-6:], len(said) <= OUTPUT_CHARS) == ("1\n2\n", "20000\n", True)
    path = re.search(r"\.output/\d+\.txt", said)[0]
    assert "9000\n[secret]\n9001" in await tools.run(kit, "read_file", path=path, offset=40_000)

    assert (await tools.run(kit, "shell", command="yes | head -c 12000000; echo end")).endswith("y\nend\n")
    older, newer = sorted((process.workspace / ".output").glob("*.txt"))
    assert older == process.workspace / path
    assert newer.stat().st_size < 5_000_000
    assert "[7,100,004 bytes were not kept]" in newer.read_text()
    said = await tools.run(kit, "shell", command=f"rm -r .output; ln -s {tmp_path} .output; seq 20000")
    assert "could not be kept" in said


@pytest.mark.slow
@pytest.mark.parametrize("end", ["return", "limit", "cancel"])
async def test_nothing_outlives_a_command(process, monkeypatch, end):
    monkeypatch.setenv("TURNKEEPER_SHELL_TIMEOUT", "1.5" if end == "limit" else "600")
    command = f"echo begun; {FAMILY}" + "; wait" * (end != "return")
    running = asyncio.create_task(tools.run(tools.kit(), "shell", command=command))
    await process.until((process.workspace / "pids").exists)
    if end == "cancel":
        assert survivors(process.workspace / "pids")
        running.cancel()
        await asyncio.wait([running])
    else:
        too_long = "Error: the command was ended at its time limit of 1.5 s. With background set, it may run for hours."
        assert (await running).startswith("begun\n[It left processes" if end == "return" else f"{too_long}\nbegun")
    await process.until(lambda: not survivors(process.workspace / "pids"))


async def test_a_request_says_that_its_command_runs_in_the_background(process):
    question = await Shell(command="npm run dev", background=True).question(tools.kit())
    assert (question.title, "go on for hours" in question.detail) == (
        "Run an unconfined command, in the background",
        True,
    )


@pytest.mark.parametrize("before", [0, 6])
def test_a_job_keeps_less_of_its_output_and_says_how_much_is_missing(before):
    run, block = commands.Run(), b"x" * 10**6
    run.add(b"first" + block * before)
    run.keep_less()
    run.add(block + b"last")
    head, missing, tail = run.output().split("\n")
    assert (head[:6], tail[-5:], run.latest_output(5)) == ("firstx", "xlast", "xlast")
    assert (len(head), len(tail)) == (commands.JOB_HEAD_BYTES, commands.JOB_TAIL_BYTES)
    assert missing == f"[{run.printed - len(head) - len(tail):,} bytes were not kept]"


async def test_what_is_asked_about(process, monkeypatch):
    monkeypatch.setenv("TURNKEEPER_SHELL_ALLOW", "git status, cat")
    kit = tools.kit()

    def ask(command):
        return Shell(command=command).question(kit)

    assert [await ask(command) for command in ("git status -s", "cat notes")] == [None, None]
    for command in ("git status; id", "cat $(id)", "cat a > b", "cat a\nid", "git statusx", "git ls-files -m"):
        question = await ask(command)
        assert (question.title, question.session_rule) == ("Run an unconfined command", None)
        assert (str(question.rule), question.rule.prefix) == (f"cd {process.workspace} && {command}", False)
        assert "That includes the gateway's keys. No command can be confined here" in question.detail
    for command in ("cat SOUL.md", "cat agents.MD", "cat skills/a/SK''ILL.md"):
        question = await ask(command)
        assert (question.detail.partition("\n\n")[0], question.rule) == (command, None)
    question = await ask("echo é\u202e\r\x1b\u3164\nid")
    assert (question.detail.partition("\n\n")[0], question.rule) == ("echo é<U+202E><U+000D><U+001B><U+3164>\nid", None)


@pytest.mark.parametrize(("setting", "guest"), [("workspace", None), ("auto", 7), ("off", 7)])
async def test_what_must_be_confined_is_refused_without_bubblewrap(process, monkeypatch, setting, guest):
    assert "shell" not in registry.offered(tools.kit(7))
    monkeypatch.setenv("TURNKEEPER_SANDBOX", setting)
    monkeypatch.setenv("TURNKEEPER_GUEST_GRANTS", "shell")
    kit = tools.kit(guest)
    with pytest.raises(ToolError, match="bubblewrap is not installed"):
        await Shell(command="touch ran").question(kit)
    assert "Nothing was run" in await tools.run(kit, "shell", command="touch ran")
    assert not (kit.workspace.root / "ran").exists()
