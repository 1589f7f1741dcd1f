"""Runs a test under each real sandbox that works on this machine."""

import pytest

from turnkeeper.agents.builtin.sandbox import probe, running
from turnkeeper.agents.builtin.sandbox.planning import Sandbox

# Ubuntu 24.04's kernel has version 4, which leaves a command's signals to the warden.
OLDER_LANDLOCK = "Landlock 4"
MECHANISMS = [sandbox.mechanism for sandbox in probe.candidates()]


def use(mechanism, monkeypatch):
    """Makes the gateway in this process choose that one. Skips the test if it does not work here."""
    sandbox = next((one for one in probe.candidates() if mechanism.startswith(one.mechanism)), None)
    if fault := probe.fault(sandbox) if sandbox else f"this system has no {mechanism}":
        pytest.skip(fault)
    monkeypatch.setattr(probe, "candidates", lambda: [sandbox])
    if mechanism == OLDER_LANDLOCK:
        older = "from warden import landlock; landlock.version = lambda: 4; main()"
        monkeypatch.setattr(running, "WARDEN", [word.replace("main()", older) for word in running.WARDEN])


def use_none(monkeypatch):
    monkeypatch.setattr(probe, "candidates", lambda: [Sandbox("bubblewrap", "")])


def require_any():
    try:
        probe.find()
    except probe.NoSandbox as error:
        pytest.skip(str(error))
