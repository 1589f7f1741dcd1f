"""The bounds on a confined command. Each is set low, and each command would end by itself."""

import shutil

import pytest

from tests.agents.builtin.sandbox.support import hold_memory, python_on_path, shell
from tests.support import tools
from turnkeeper.agents.builtin.sandbox import planning


async def test_memory_is_bounded_for_all_its_processes_together(process, mechanism, monkeypatch):
    monkeypatch.setenv("TURNKEEPER_SHELL_MEMORY_MB", "60")
    python_on_path(monkeypatch)
    assert await shell(tools.kit(), hold_memory(35, seconds=0.3)) == "[No output]"
    said = await shell(tools.kit(), f"{hold_memory(35, seconds=30)} & {hold_memory(35, seconds=30)}")
    assert said.startswith("Error: the command was ended at its memory limit of 60 MB")


async def test_processes_are_bounded(process, mechanism, monkeypatch):
    monkeypatch.setattr(planning, "TASKS", 10)
    said = await shell(tools.kit(), "for n in $(seq 12); do sleep 30 & done; wait")
    assert said.startswith("Error: the command was ended at its limit of 10 processes and threads")


@pytest.mark.slow
async def test_time_is_bounded_and_a_status_comes_back(process, mechanism, monkeypatch):
    assert await shell(tools.kit(), "echo oops >&2; exit 3") == "Error: the command exited with status 3.\noops"
    monkeypatch.setenv("TURNKEEPER_SHELL_TIMEOUT", "0.3")
    assert "was ended at its time limit of 0.3 s" in await shell(tools.kit(), "trap '' TERM; sleep 30")


@pytest.mark.parametrize(
    ("program", "command"),
    [
        ("node", "node -e 'new WebAssembly.Memory({initial: 1}); child_process.execSync(`true`); console.log(42)'"),
        ("java", "java -Xmx8g -XX:TieredStopAtLevel=1 -version 2>/dev/null && echo 42"),
        ("go", "go version >/dev/null && echo 42"),
    ],
)
async def test_a_runtime_that_reserves_gigabytes_still_starts(process, mechanism, monkeypatch, program, command):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    monkeypatch.setenv("TURNKEEPER_SHELL_MEMORY_MB", "200")
    assert await shell(tools.kit(), command) == "42\n"
