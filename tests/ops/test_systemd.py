import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.ops.test_backups import run
from tests.support.model import Reply, write
from tests.support.telegram import OTHER
from turnkeeper.config import home
from turnkeeper.ops import systemd

ANALYZE = shutil.which("systemd-analyze")


@pytest.fixture(autouse=True)
def systemctl(tmp_path, monkeypatch):
    """A stand-in, alone on the PATH. It fails at a verb for which there is a file."""
    (folder := tmp_path / 'my "bin" 5%').mkdir()
    script = folder / "systemctl"
    script.write_text('#!/bin/sh\necho "$@" >> "$0.log"\n[ ! -e "$0.$2" ] || { echo No bus >&2; exit 1; }\n')
    script.chmod(0o755)
    (folder / "systemctl.log").touch()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setattr(systemd, "SYSTEM_UNITS", tmp_path / "config/systemd/system")
    monkeypatch.setattr(systemd, "_is_root", lambda: False)
    return SimpleNamespace(
        calls=lambda: script.with_suffix(".log").read_text().splitlines(),
        fail=lambda verb: script.with_suffix(f".{verb}").touch(),
        remove=script.unlink,
    )


@pytest.mark.parametrize("scope", ["user", "system"])
def test_the_unit_runs_this_installation_and_holds_no_secret(systemctl, scope, folder, tmp_path, monkeypatch):
    (python := tmp_path / "a $b 100%").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(systemd, "_is_root", lambda: scope == "system")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    monkeypatch.setenv("TURNKEEPER_PORT", "9")
    (folder / "config.toml").write_text("port = 9")
    printed = run("service", "install", "--print")
    assert not systemctl.calls()

    said, path = run("service", "install"), tmp_path / "config/systemd" / scope / systemd.UNIT
    unit = path.read_text()
    assert unit in printed
    assert f'ExecStart=":{tmp_path}/a $b 100%%" ' in unit
    assert f'Environment="PATH={tmp_path}/my \\"bin\\" 5%%"\nEnvironment="TURNKEEPER_HOME={folder}"' in unit
    assert "sk-0123456789" not in unit + said
    assert "sets: OPENAI_API_KEY. Put" in said
    assert ("enable-linger" in said) == (scope == "user")
    assert systemctl.calls()[-2:] == [f"--{scope} {verb} {systemd.UNIT}" for verb in ("enable", "restart")]
    if ANALYZE and scope == "system":
        verdict = subprocess.run([ANALYZE, "verify", path], capture_output=True, text=True, env={"PATH": os.defpath})
        assert (verdict.returncode, "turnkeeper" in verdict.stderr) == (0, False), verdict.stderr
    path.write_text("edited")
    run("service", "install")
    assert path.with_suffix(".service.bak").read_text() == "edited"


def test_what_stops_an_install_is_named_and_nothing_is_written(systemctl, tmp_path):
    systemctl.fail("is-active")
    with home.lock("serve", ""):
        assert "outside systemd" in run("service", "install", code=1)
    systemctl.fail("daemon-reload")
    assert "No bus" in run("service", "install", code=1)
    systemctl.remove()
    assert "Cannot run systemctl" in run("service", "install", code=1)
    assert not (tmp_path / "config").exists()


@pytest.mark.both_databases
async def test_a_restart_waits_for_a_running_turn_but_not_for_an_approval(world, systemctl, monkeypatch):
    await world.start()
    world.model.play(Reply(calls=[write("AGENTS.md")]), Reply(wait=1000))
    world.ask()
    await world.until(lambda: world.screen() and world.telegram.last()["buttons"])
    world.ask(user=OTHER)
    await world.asks(2)
    waits = []

    def sleep(_):
        waits.append(systemctl.calls()[-1])
        if len(waits) == 2:
            world.rows("UPDATE turns SET ended_at = 1 WHERE conversation_id = 2")
        assert len(waits) < 3

    monkeypatch.setattr(systemd, "time", SimpleNamespace(sleep=sleep))
    assert run("service", "restart", "--when-idle") == "Waiting for 1 turn (conversation 2).\nRestarted.\n"
    assert waits == [f"--user is-active {systemd.UNIT}"] * 2
    assert systemctl.calls()[-1] == f"--user restart {systemd.UNIT}"
