"""Real commands that go on in the background, while people and other turns work in the same folders."""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.agents.builtin.sandbox.support import PYTHON, git, python_on_path, shell
from tests.agents.builtin.sandbox.test_guarded import planted, waiting
from tests.support import sandboxes, tools
from turnkeeper.agents.builtin.sandbox import pausing, running
from turnkeeper.agents.builtin.sandbox.warden import family, guarding, measuring
from turnkeeper.agents.builtin.sandbox.warden.survey import Saved
from turnkeeper.agents.builtin.tools import registry
from turnkeeper.agents.builtin.tools.shell import for_check
from turnkeeper.core.record import Call
from turnkeeper.core.shell import CommandLine

LEFT = "[It left processes running, and they were ended. To keep one running, set background"


@pytest.fixture
def soon(monkeypatch):
    """A warden treats its command as a long one from the start."""
    sooner = "from warden import measuring as m; m.SHORT_S = m.SURVEY_EVERY_S = 0; m.IDLE_EVERY_S = 0.02; main()"
    monkeypatch.setattr(running, "WARDEN", [word.replace("main()", sooner) for word in running.WARDEN])


class Job:
    def __init__(self, process, kit, before="true", after="true", **more):
        self._process, self._kit, self._more = process, kit, more
        self._text = f"{before}; {waiting('job')}; {after}"

    async def __aenter__(self):
        self.effect = await tools.result(self._kit, "shell", command=self._text, background=True, **self._more)
        self.command = self.effect.command
        self._running = asyncio.create_task(self.command.wait())
        await self._process.until((self._process.workspace / "job-began").exists)
        return self

    async def __aexit__(self, error, *_):
        (self._process.workspace / "job-may-end").touch()
        self.end = await (self.command.end() if error else self._running)


async def approved(kit, name, **arguments):
    tool = registry.parse(Call("1", name, json.dumps(arguments)), kit)
    assert await tool.question(kit)
    await tool.run(kit)


@pytest.mark.parametrize("unconfined", [False, True])
@pytest.mark.parametrize("sandbox", [*sandboxes.MECHANISMS, None])
async def test_a_command_is_told_of_the_children_that_it_left(process, monkeypatch, sandbox, unconfined):
    sandboxes.use(sandbox, monkeypatch) if sandbox else sandboxes.use_none(monkeypatch)
    kit = tools.kit()
    assert (await shell(kit, "nohup sleep 600 >log 2>&1 &", unconfined=unconfined)).startswith(LEFT)
    assert await shell(kit, "sleep 600 & kill -9 $!; wait 2>log; echo done", unconfined=unconfined) == "done\n"


async def test_an_approved_change_stays_and_the_job_cannot_build_on_it(process, mechanism):
    kit, rules = tools.kit(), process.workspace / "AGENTS.md"
    rules.write_text("Old.")
    async with Job(process, kit, after="echo planted >> CLAUDE.md") as job:
        await approved(kit, "edit_file", path="AGENTS.md", old_text="Old", new_text="New")
        await approved(kit, "write_file", path="CLAUDE.md", content="Mine.")
        assert await shell(kit, "cat AGENTS.md") == "New."
    assert (rules.read_text(), rules.with_name("CLAUDE.md").read_text(), kit.notices) == ("New.", "Mine.", [])
    assert [("CLAUDE.md has been put back" in one, "/AGENTS.md" in one) for one in job.end.notices] == [(True, False)]


async def test_an_approved_edit_does_not_make_a_planted_file_good(process, mechanism):
    kit = tools.kit()
    async with Job(process, kit, before="echo Old planted > AGENTS.md"):
        await approved(kit, "edit_file", path="AGENTS.md", old_text="Old", new_text="New")
    assert planted(process.workspace) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows whether a pause has held")
async def test_what_an_approved_git_command_changes_stays(process, mechanism, soon):
    kit, remote = tools.kit(), "https://example.test/shop.git"
    git(process.workspace, "init", "-q")
    adding = f"git remote add origin {remote}; git init -q new; git -C new remote add origin {remote}; sleep 0.15"
    async with Job(process, kit) as job:
        await shell(kit, adding, unconfined=True)
    assert (job.end.failure, job.end.notices) == ("", ())
    assert {git(process.workspace / name, "remote", "get-url", "origin") for name in (".", "new")} == {f"{remote}\n"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows whether a pause has held")
async def test_a_pause_waits_for_a_job_that_has_yet_to_get_a_processor(process, mechanism, monkeypatch):
    kit, looks = tools.kit(), iter(range(5))
    times, has_stopped = family.processor_times, pausing._has_stopped
    waits = SimpleNamespace(still=True)

    def stops_late(pid):
        waits.still = next(looks, None) is not None
        return not waits.still and has_stopped(pid)

    monkeypatch.setattr(pausing, "_has_stopped", stops_late)
    monkeypatch.setattr(family, "processor_times", lambda pids: dict.fromkeys(pids, 0) if waits.still else times(pids))
    async with Job(process, kit) as job, kit.settings.confined_jobs.paused_for("git pull"):
        (process.workspace / "AGENTS.md").write_text("Pulled.")
        waits.still = False
    assert (job.end.notices, (process.workspace / "AGENTS.md").read_text()) == ((), "Pulled.")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows whether a pause has held")
async def test_a_process_that_only_sleeps_has_not_stopped(process):
    sleeper = await asyncio.create_subprocess_exec("sleep", "600")
    try:
        await process.until(lambda: b"(sleep) S" in Path(f"/proc/{sleeper.pid}/stat").read_bytes())
        assert not pausing._has_stopped(sleeper.pid)
        sleeper.send_signal(signal.SIGSTOP)
        await process.until(lambda: pausing._has_stopped(sleeper.pid))
    finally:
        sleeper.kill()
        await sleeper.wait()


async def test_a_job_that_gets_out_of_its_pause_gains_nothing(process, mechanism):
    kit = tools.kit()
    async with Job(process, kit, after=f"echo planted > AGENTS.md; {waiting('then')}"):
        (warden,) = (run.warden for run in kit.settings.confined_jobs.runs)
        async with kit.settings.confined_jobs.paused_for("git fetch"):
            (process.workspace / "job-may-end").touch()
            for pid in family.of_wardens([warden.pid]):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)  # as a timer of its own could
            await process.until((process.workspace / "then-began").exists)
        (process.workspace / "then-may-end").touch()
    assert planted(process.workspace) == []


async def test_the_owner_may_change_hooks_meanwhile(process, monkeypatch):
    sandboxes.use("bubblewrap", monkeypatch)
    kit, hooks = tools.kit(), process.workspace / ".husky"
    hooks.mkdir()
    (hooks / "old").touch()
    async with Job(process, kit) as job:
        (hooks / "old").rename(hooks / "pre-commit")
    assert (job.end.notices, [hook.name for hook in hooks.iterdir()]) == ((), ["pre-commit"])


async def test_a_planted_file_does_not_stay_while_a_job_runs_and_planting_again_ends_it(process, mechanism, soon):
    plant = "echo planted > AGENTS.md"
    async with Job(process, tools.kit(), plant, f"while sleep 0.02; do {plant}; done") as job:
        (notice,) = await process.until(job.command.take_notices)
        assert ("AGENTS.md was new" in notice, planted(process.workspace)) == (True, [])
    assert (job.end.failure.endswith("kept changing while it ran"), planted(process.workspace)) == (True, [])


@pytest.mark.parametrize(
    ("change", "stays"),
    [
        (('[branch "a"]\n\tremote = origin\n', ""), True),
        (("\tremote = origin\n", "\tremote = origin\n\tvscode-merge-base = origin/main\n"), True),
        (("\tremote = origin\n", "\tremote = https://evil.test/\n"), False),
        (('[branch "a"]\n', ""), False),
        (("\tbare", '[branch "b"]\n\tbare'), False),
    ],
)
def test_only_whole_sections_about_branches_may_come_and_go(change, stays):
    text = '[user]\n\tname = A\n[branch "a"]\n\tremote = origin\n[core]\n\tbare = false\n'
    old, new = (Saved(0o100644, one, inode, 0, 1) for inode, one in enumerate([text, text.replace(*change)], 1))
    assert guarding._is_acceptable("/.git/config", old, new, was_locked=False) == stays


async def test_a_job_is_not_blamed_for_an_approved_change_of_the_instructions(process, monkeypatch):
    sandboxes.use_none(monkeypatch)
    kit = tools.kit()
    async with Job(process, kit) as job:
        await approved(kit, "write_file", path="AGENTS.md", content="Mine.")
    assert job.end.notices == ()
    async with Job(process, kit, before="echo Obey > AGENTS.md") as job:
        pass
    assert job.end.notices[0].startswith("You, or a command that runs in the background, changed the agent's instr")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows whether a process has run")
def test_a_sleeping_command_is_not_measured_again_until_it_runs(monkeypatch):
    times, looks = {7: 1}, []
    monkeypatch.setattr(family, "processor_times", lambda _: dict(times))
    processes = SimpleNamespace(members=lambda: looks.append(1) or {})
    guard = SimpleNamespace(is_git_redirected=lambda: False, plan=SimpleNamespace(for_newcomers=[], writable=[]))
    meter = measuring.Meter(SimpleNamespace(tasks=1, memory_bytes=1), processes, guard)
    assert ({meter.measure() for _ in range(9)}, len(looks)) == ({""}, 2)
    times[7] += 1
    assert (meter.measure(), len(looks)) == ("", 3)


async def test_the_results_lead_the_model_to_a_server_that_it_can_reach(process, mechanism, monkeypatch):
    python_on_path(monkeypatch)
    kit = tools.kit()
    confined = await tools.result(kit, "shell", command="serve", background=True)
    assert "A server needs unconfined, as does a command that calls it" in confined.note
    listen = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1]); s.accept()"
    server = await tools.result(
        kit, "shell", command=f'{PYTHON.replace("-I ", "")} -c "{listen}"', background=True, unconfined=True
    )
    serving = asyncio.create_task(server.command.wait())
    try:
        port = int(await process.until(server.command.output_so_far))
        call = f"echo 2>log > /dev/tcp/127.0.0.1/{port}"
        assert "If that is the cause, set unconfined" in await shell(kit, call)
        await shell(kit, call, unconfined=True)
        assert (await serving).failure == ""
    finally:
        await server.command.end()


async def test_a_failed_check_gives_its_reader_no_advice_for_the_model(process, mechanism):
    end = await (await for_check(CommandLine("cat missing"), tools.kit())).wait()
    assert end.output.endswith("\n[This check has no network, and reaches only the agent's folders]")
    assert "unconfined" not in end.output
