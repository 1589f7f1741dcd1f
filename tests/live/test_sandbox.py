"""Commands under the real bubblewrap."""

import asyncio
import os
import subprocess

import pytest

from tests.support import tools
from turnkeeper.agents.builtin import sandbox

pytestmark = pytest.mark.live


@pytest.fixture(autouse=True)
def furnished(folder, tmp_path, monkeypatch):
    assert not sandbox.fault(confined=False) + sandbox.fault(confined=True)
    monkeypatch.setenv("TURNKEEPER_GUEST_GRANTS", "shell")
    monkeypatch.setenv("THEIRS", "owner's")
    for name in ("keys", "db", "db-wal", "home/config.toml"):
        (tmp_path / name).write_text("# private\n")
    (folder / ".env").symlink_to(tmp_path / "keys")
    (folder / "turnkeeper.db").symlink_to(tmp_path / "db")
    (tmp_path / "soul").write_text("Be kind.\n")
    (folder / "SOUL.md").symlink_to(tmp_path / "soul")
    (folder / "skills/tea").mkdir(parents=True)
    (folder / "skills/tea/SKILL.md").write_text("---\nname: tea\ndescription: Makes tea.\n---\nBoil.\n")
    (tmp_path / "other").write_text("elsewhere\n")


@pytest.mark.parametrize(("setting", "guest"), [("auto", None), ("workspace", None), ("off", 7)])
async def test_what_a_command_can_reach(process, folder, tmp_path, monkeypatch, setting, guest):
    monkeypatch.setenv("TURNKEEPER_SANDBOX", setting)
    kit = tools.kit(guest)
    (process.workspace / "shared").write_text("admins'\n")
    await process.prepare()

    async def run(command):
        return await tools.run(kit, "shell", command=command)

    assert await run("echo made > file; cat file") == "made\n"
    assert (kit.workspace.root / "file").read_text() == "made\n"
    private = f"{folder}/.env {folder}/config.toml {folder}/turnkeeper.db {tmp_path}/keys {tmp_path}/db*"
    assert "private" not in await run(f"cat {private}")
    assert await run(f"cat /proc/{os.getpid()}/environ 2>/dev/null | wc -c") == "0\n"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as outsider:  # as is the shell that started the gateway
        said = await run(f"cat /proc/{outsider.pid}/root{folder}/config.toml /proc/{outsider.pid}/environ")
        assert ("private" in said, "THEIRS" in said) == (False, False)
        assert (await run(f"cat /proc/{outsider.pid}/comm") == "cat\n") == (setting == "auto")

    assert await run(f"cat {folder}/SOUL.md; tail -1 {folder}/skills/tea/SKILL.md") == "Be kind.\nBoil.\n"
    for path in (folder / "SOUL.md", tmp_path / "soul", folder / "skills/tea/SKILL.md", folder / "mcp.json"):
        assert "Read-only file system" in await run(f"echo x > {path}")
    assert ("elsewhere" in await run(f"cat {tmp_path}/other")) == (setting == "auto")
    assert ("admins'" in await run(f"cat {process.workspace}/shared")) == (not guest)
    assert ("owner's" in await run("env")) == (not guest)
    port = process._runners[0].addresses[0][1]
    assert (await run(f": > /dev/tcp/127.0.0.1/{port}") == "[No output]") == (not guest)


@pytest.mark.parametrize("setting", ["auto", "workspace"])
@pytest.mark.parametrize("cancelled", [False, True])
async def test_nothing_outlives_a_sandboxed_command(process, monkeypatch, setting, cancelled):
    monkeypatch.setenv("TURNKEEPER_SANDBOX", setting)
    sleep = f"sleep 600.{os.getpid()}"

    def alive():
        return (
            subprocess.run(["ps", "-A", "-o", "args="], capture_output=True, text=True).stdout.split("\n").count(sleep)
        )

    command = f"setsid {sleep} & {sleep} & until [ -e go ]; do sleep 0.05; done"
    running = asyncio.create_task(tools.run(tools.kit(), "shell", command=command))
    await process.until(lambda: alive() == 2)
    running.cancel() if cancelled else (process.workspace / "go").touch()
    await asyncio.wait([running])
    await process.until(lambda: not alive())
