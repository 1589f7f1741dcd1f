"""Finds a sandbox that works on this machine. One counts only after it has blocked a read and a connection."""

import os
import shutil
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from turnkeeper.agents.builtin.sandbox import running, toolchains
from turnkeeper.agents.builtin.sandbox.planning import TASKS, Sandbox
from turnkeeper.agents.builtin.sandbox.warden import landlock, seccomp
from turnkeeper.agents.builtin.sandbox.warden.plan import SandboxPlan
from turnkeeper.core.text import one_line

PROBE_S = 30
SANDBOX_EXEC = "/usr/bin/sandbox-exec"
APPARMOR_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
CONTAINER_MARKS = (Path("/.dockerenv"), Path("/run/.containerenv"))

# It prints each thing that it could do. Only the first should work, and that shows that it ran at all.
_TRIAL = """
import os, socket, sys
attempts = {
    "work": lambda: os.chmod(open("made", "w").name, 0o600),
    "a read": lambda: open(sys.argv[1]),
    "a write": lambda: os.open(sys.argv[1], os.O_WRONLY),
    "a connection": lambda: socket.socket().connect(("127.0.0.1", int(sys.argv[2]))),
}
for name, attempt in attempts.items():
    try:
        attempt()
    except OSError:
        continue
    print(name)
"""


class NoSandbox(Exception):
    """Its text says why each mechanism is of no use here."""


def find() -> Sandbox:
    """Returns the best sandbox that works. The first call takes a moment, so call it from a thread."""
    faults = []
    for sandbox in candidates():
        if not (reason := fault(sandbox)):
            return sandbox
        faults.append(reason)
    raise NoSandbox(", and ".join(faults))


def candidates() -> list[Sandbox]:
    if sys.platform == "darwin":
        return [Sandbox("sandbox-exec", SANDBOX_EXEC)]
    return [Sandbox("bubblewrap", _program("bwrap", os.environ.get("PATH"))), Sandbox("Landlock")]


def fault(sandbox: Sandbox) -> str:
    """Returns why a sandbox does not work here, or nothing."""
    if sandbox.mechanism != "Landlock" and not sandbox.program:
        return f"{sandbox.mechanism} is not installed"
    if sandbox.mechanism != "sandbox-exec" and not seccomp.IS_SUPPORTED:
        return f"{sandbox.mechanism} is used only on x86-64 and 64-bit Arm"
    if sandbox.mechanism == "Landlock" and landlock.version() < landlock.OLDEST_VERSION:
        return "Landlock is turned off, or Linux is older than 6.2"
    try:
        reason = _try(sandbox)
    except (OSError, subprocess.TimeoutExpired) as error:  # this may pass, so it is not remembered
        reason = getattr(error, "strerror", None) or "it hangs"
    return f"{sandbox.mechanism} does not work here ({reason})" if reason else ""


def cure() -> str:
    """Returns what would make the best sandbox work here."""
    if sys.platform != "linux" or not seccomp.IS_SUPPORTED:
        return "Please report this, with your system's name and version."
    if any(mark.exists() for mark in CONTAINER_MARKS):
        return (
            "Docker denies bubblewrap its namespaces. Use a host with Linux 6.2 or later for Landlock, or start the "
            "container with --security-opt seccomp=unconfined, apparmor=unconfined and systempaths=unconfined."
        )
    steps = [] if shutil.which("bwrap") else ["Install bubblewrap, as with `sudo apt install bubblewrap`."]
    if APPARMOR_RESTRICTION.exists() and APPARMOR_RESTRICTION.read_text().strip() == "1":
        steps.append(
            "AppArmor denies bubblewrap its namespaces until its profile is loaded: `sudo apt install apparmor-profiles"
            " && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/"
            " && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`."
        )
    steps = steps or ["Update bubblewrap, and allow user namespaces (sysctl user.max_user_namespaces)."]
    return " ".join([*steps, "Then restart the gateway."])


@cache
def _program(name: str, path: str | None) -> str:
    """Returns the program's real path, or nothing.

    It looks once, before any command has run, since a folder on the PATH may be one that commands can write.
    """
    return os.path.realpath(found) if (found := shutil.which(name, path=path)) else ""


@cache
def _try(sandbox: Sandbox) -> str:
    """Runs the trial in that sandbox. Returns what went wrong, or nothing."""
    with TemporaryDirectory() as made, socket.create_server(("127.0.0.1", 0)) as server, TemporaryFile() as output:
        top = Path(made).resolve()
        (top / "work").mkdir()
        (top / "decoy").touch()
        plan = _trial(sandbox, top, server.getsockname()[1])
        reading, writing = os.pipe()  # the warden ends the command when this is closed
        with os.fdopen(reading, "rb") as theirs, os.fdopen(writing, "wb", buffering=0) as ours:
            ours.write(running.encode(plan))
            ended = subprocess.run(
                running.WARDEN, stdin=theirs, stdout=output, stderr=subprocess.PIPE, env={}, timeout=PROBE_S
            )
        output.seek(0)
        said = output.read().decode(errors="replace")
    report = running.decode(ended.stderr)
    if report.fault or report.status or not said.startswith("work\n"):
        return one_line(report.fault or said) or "it did not run the trial"
    allowed = said.splitlines()[1:]
    return f"it did not block {' or '.join(allowed)}" if allowed else ""


def _trial(sandbox: Sandbox, top: Path, port: int) -> SandboxPlan:
    system = list(filter(os.path.exists, toolchains.of_system()))
    python = os.path.realpath(sys.executable)
    return SandboxPlan(
        mechanism=sandbox.mechanism,
        program=sandbox.program,
        words=[python, "-I", "-S", "-c", _TRIAL, str(top / "decoy"), str(port)],
        env={},
        folder=str(top / "work"),
        state=str(top / "state"),
        writable=[str(top / "work")],
        readable=[*system, os.path.realpath(sys.base_prefix), python],
        fixed=[],
        others=[],
        for_newcomers=[],
        hidden=[],
        guarded=[],
        guarded_in_git=[],
        aside="",
        home_links={},
        home_files={},
        lasting_home="",
        confined=True,
        network=False,
        named_sockets=False,
        memory_bytes=2**30,
        tasks=TASKS,
    )
