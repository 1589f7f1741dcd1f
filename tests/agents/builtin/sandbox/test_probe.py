"""Which sandbox counts, and what `doctor` advises where none does."""

import subprocess
import sys

import pytest

from tests.support import tools
from turnkeeper.agents.builtin.sandbox import planning, probe
from turnkeeper.agents.builtin.sandbox.planning import Sandbox
from turnkeeper.agents.builtin.sandbox.warden import landlock, seatbelt, seccomp
from turnkeeper.agents.builtin.sandbox.warden.survey import Survey
from turnkeeper.app import settings
from turnkeeper.ops import doctor

pytestmark = pytest.mark.skipif(sys.platform != "linux" or not seccomp.IS_SUPPORTED, reason="it is about Linux")

RUNS_IT_BARE = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'


def stand_in(folder, script):
    (program := folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return str(program)


def shell_check():
    return doctor._outcome(next(check for check in doctor.checks(settings.load()) if check.name == "shell"))


@pytest.mark.parametrize("mechanism", ["bubblewrap", "sandbox-exec"])
def test_a_sandbox_that_blocks_nothing_does_not_count(tmp_path, mechanism):
    fault = probe.fault(Sandbox(mechanism, stand_in(tmp_path, RUNS_IT_BARE)))
    assert fault == f"{mechanism} does not work here (it did not block a read or a write or a connection)"


def test_a_sandbox_that_runs_nothing_does_not_count(tmp_path):
    assert "it did not run the trial" in probe.fault(Sandbox("bubblewrap", stand_in(tmp_path, "exit 0")))


def test_bubblewrap_counts_wherever_it_has_its_namespaces():
    """Without this, a fault of ours in the probe would only have the other tests skipped."""
    sandbox = probe.candidates()[0]
    plain = [sandbox.program, "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "/bin/true"]
    if not sandbox.program or subprocess.run(plain, capture_output=True).returncode:
        pytest.skip("bubblewrap does not work here")
    assert probe.fault(sandbox) == ""


def test_landlock_takes_over_where_bubblewrap_is_denied(tmp_path, monkeypatch):
    if landlock.version() < landlock.OLDEST_VERSION:
        pytest.skip("this kernel has no Landlock")
    stand_in(tmp_path, "echo bwrap: setting up uid map: Permission denied >&2; exit 1")
    monkeypatch.setenv("PATH", str(tmp_path))
    mark, said = shell_check()
    assert (mark, said.startswith("Landlock confines commands"), "uid map" in said) == ("ok", True, True)


@pytest.mark.parametrize(
    ("installed", "mark", "cure"),
    [
        (False, "nothing", "apt install bubblewrap"),
        (True, "apparmor", "apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"),
        (True, "container", "--security-opt seccomp=unconfined"),
        (True, "nothing", "allow user namespaces"),
    ],
)
def test_doctor_names_the_cure(tmp_path, monkeypatch, installed, mark, cure):
    monkeypatch.setattr(landlock, "version", lambda: 2)
    monkeypatch.setattr(probe, "APPARMOR_RESTRICTION", tmp_path / "apparmor")
    monkeypatch.setattr(probe, "CONTAINER_MARKS", [tmp_path / "container"])
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / mark).write_text("1\n")
    if installed:
        stand_in(tmp_path, "exit 1")
    outcome, said = shell_check()
    assert (outcome, "Every command asks as unconfined" in said, cure in said) == ("warning", True, True)


async def test_neither_the_start_nor_a_plain_turn_waits_for_the_probe(world, monkeypatch):
    probed = []
    monkeypatch.setattr(probe, "fault", probed.append)
    await world.start()
    await world.exchange()
    assert (world.answers(), probed) == ([["A1"]], [])


def test_a_profile_for_macos_holds_no_path_and_denies_after_it_allows(folder):
    """This checks only the profile's form, since sandbox-exec cannot run here."""
    kit = tools.kit()
    root = kit.workspace.root
    (odd := root / '")(allow default)("').mkdir()
    (odd / "AGENTS.md").touch()
    scope = planning.Scope(kit.settings.instructions, kit.workspace, {}, guest=False)
    command = planning.Command(["true"], root, [root], confined=True, network=False, memory_mb=100)
    plan = planning.plan(Sandbox("sandbox-exec", probe.SANDBOX_EXEC), scope, command)
    _, _, profile, *parameters, _, _ = seatbelt.confined(plan, "/scratch", Survey(plan)).words
    assert ("allow default" in profile, "network" in profile, str(folder) in profile) == (False, False, False)
    for name, _, path in (word.removeprefix("-D").partition("=") for word in parameters):
        profile = profile.replace(f'(param "{name}")', path)
    rules = [
        f"(deny file-read-data file-write* (subpath {folder}))",
        f"(allow file-read* file-write* (subpath {root}))",
        f"(deny file-write* (subpath {odd}/AGENTS.md))",
        f"(deny file-write-unlink (literal {odd}))",
    ]
    assert [line for line in profile.splitlines() if line in rules] == rules
