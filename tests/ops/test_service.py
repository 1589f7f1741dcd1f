import os
import plistlib
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.ops.test_backups import run
from tests.support.model import Reply, write
from tests.support.telegram import OTHER
from turnkeeper.config import home
from turnkeeper.ops.service import commands, launchd, manager, systemd

SHOW = '[ "$2" != show ] || while read -r line; do echo "$line"; done < "$0.shown"\n'
ANALYZE = shutil.which("systemd-analyze")


@pytest.fixture(autouse=True)
def systemctl(tmp_path, monkeypatch):
    """A stand-in, alone on the PATH. It fails at a verb for which there is a file."""
    (folder := tmp_path / 'my "bin" 5%').mkdir()
    script = folder / "systemctl"
    script.write_text('#!/bin/sh\necho "$@" >> "$0.log"\n[ ! -e "$0.$2" ] || { echo No bus >&2; exit 1; }\n' + SHOW)
    script.chmod(0o755)
    (folder / "systemctl.log").touch()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setattr(systemd, "SYSTEM_UNITS", tmp_path / "config/systemd/system")
    monkeypatch.setattr(manager, "is_root", lambda: False)
    monkeypatch.setattr(commands, "ON_MACOS", False)
    return SimpleNamespace(
        calls=lambda: script.with_suffix(".log").read_text().splitlines(),
        fail=lambda verb: script.with_suffix(f".{verb}").touch(),
        show=script.with_suffix(".shown").write_text,
        folder=folder,
        remove=script.unlink,
    )


@pytest.mark.parametrize("scope", ["user", "system"])
def test_the_unit_runs_this_installation_and_holds_no_secret(systemctl, scope, folder, tmp_path, monkeypatch):
    (python := tmp_path / "a $b 100%").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(manager, "is_root", lambda: scope == "system")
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

    monkeypatch.setattr(commands, "time", SimpleNamespace(sleep=sleep))
    assert run("service", "restart", "--when-idle") == "Waiting for 1 turn (conversation 2).\nRestarted.\n"
    assert waits == [f"--user is-active {systemd.UNIT}"] * 2
    assert systemctl.calls()[-1] == f"--user restart {systemd.UNIT}"


def test_a_unit_is_stopped_started_and_uninstalled(systemctl, folder, tmp_path):
    assert "No service is installed" in run("service", "status", code=1)
    assert "No service is installed" in run("service", "stop", code=1)
    assert "No service is installed" in run("service", "uninstall")
    assert not systemctl.calls()
    run("service", "install")
    for shown, words, code in (
        ("ActiveState=active\nSubState=running\nMainPID=12\n", "running as process 12", 0),
        ("MainPID=0\nActiveState=activating\nSubState=auto-restart\n", "about to be started again", 1),
        ("ActiveState=inactive\nSubState=dead\nMainPID=0\n", "is stopped", 1),
    ):
        systemctl.show(shown)
        assert words in run("service", "status", code=code)
    assert "Service: stopped" in run("status", code=1)
    for verb in ("stop", "start"):
        run("service", verb)
        assert systemctl.calls()[-1] == f"--user {verb} {systemd.UNIT}"

    unit = tmp_path / "config/systemd/user" / systemd.UNIT
    run("service", "uninstall")
    assert systemctl.calls()[-2:] == [f"--user disable --now {systemd.UNIT}", "--user daemon-reload"]
    assert (unit.exists(), folder.exists()) == (False, True)
    run("service", "install")
    systemctl.fail("disable")
    assert "No bus" in run("service", "uninstall", code=1)
    assert unit.exists()


# As the real one does, it returns from `bootout` while the service is still there, and refuses a `bootstrap` of a
# loaded service and for a moment after. Its state is in a file: "loaded", "ending", "ended" or nothing.
LAUNCHCTL = """#!/bin/sh
echo "$@" >> "$0.log"
read -r state < "$0.state"
case "$1 $2 $state" in
    "print "*/turnkeeper" loaded") printf 'turnkeeper = {\\n\\tstate = running\\n\\tpid = 12\\n}\\n';;
    "print "*/turnkeeper" ending") echo ended > "$0.state"; echo "state = SIGTERMed";;
    "print "*/turnkeeper" "*) echo "Could not find service" >&2; exit 113;;
    "print "*) [ ! -e "$0.headless" ] || exit 125;;
    "bootout "*/turnkeeper" loaded") echo ending > "$0.state";;
    "bootstrap "*" ended") echo > "$0.state"; echo "Bootstrap failed: 5: Input/output error" >&2; exit 5;;
    "bootstrap "*" ") [ -f "$3" ] || exit 5; echo loaded > "$0.state";;
    "enable "*/turnkeeper" "*|"kickstart "*/turnkeeper" loaded") ;;
    *) echo "Refused: $*" >&2; exit 5;;
esac
"""


@pytest.fixture
def launchctl(systemctl, tmp_path, monkeypatch):
    script = systemctl.folder / "launchctl"
    script.write_text(LAUNCHCTL)
    script.chmod(0o755)
    script.with_suffix(".state").write_text("\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(commands, "ON_MACOS", True)
    monkeypatch.setattr(launchd, "DAEMONS", tmp_path / "Library/LaunchDaemons")
    monkeypatch.setattr(launchd, "time", SimpleNamespace(sleep=lambda _: None))
    return script


@pytest.mark.parametrize("kind", ["LaunchAgents", "LaunchDaemons"])
def test_a_launchd_job_from_install_to_uninstall(launchctl, systemctl, kind, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(manager, "is_root", lambda: kind == "LaunchDaemons")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    path, state = tmp_path / "Library" / kind / "turnkeeper.plist", launchctl.with_suffix(".state")
    for _ in range(2):
        run("service", "install")
    job = plistlib.loads(path.read_bytes())
    assert (job["ProgramArguments"][0], job["ProgramArguments"][-1], job["KeepAlive"]) == (
        sys.executable,
        "serve",
        True,
    )
    assert job["EnvironmentVariables"] == {
        "HOME": str(tmp_path),
        "PATH": str(systemctl.folder),
        "TURNKEEPER_HOME": str(folder),
    }
    assert job["StandardErrorPath"] == str(folder / home.LOG)
    domain = "system" if kind == "LaunchDaemons" else f"gui/{os.getuid()}"
    assert f"bootstrap {domain} {path}\n" in launchctl.with_suffix(".log").read_text()

    run("service", "restart")
    assert "running as process 12" in run("service", "status")
    for _ in range(2):
        run("service", "stop")
    assert "is stopped" in run("service", "status", code=1)
    run("service", "start")
    assert state.read_text() == "loaded\n"
    run("service", "uninstall")
    assert (state.read_text(), path.exists(), systemctl.calls()) == ("ended\n", False, [])


def test_nothing_is_installed_on_a_mac_where_nobody_is_logged_in(launchctl, tmp_path):
    launchctl.with_suffix(".headless").touch()
    assert "Log in to this Mac's desktop" in run("service", "install", code=1)
    assert not (tmp_path / "Library").exists()
