"""Starts a command under Landlock, which needs no namespace and no privilege. See landlock(7).

Landlock can only allow. So it cannot hide a folder inside one that may be written, nor keep a file there read-only.
"""

import ctypes
import os
import signal
import socket
import stat
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress

from . import linux, paths, seccomp
from .launch import Launch
from .plan import SandboxPlan, is_within

OLDEST_VERSION = 3  # Linux 6.2, the first that keeps a command from truncating any file
_SCOPES_SIGNALS = 6  # Linux 6.12

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1 << 0, 1 << 1, 1 << 2, 1 << 3, 1 << 14
_ALL = (1 << 15) - 1  # the rights of version 3
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_OF_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_SCOPE_SIGNAL = 1 << 1

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
# Not all of /proc, which has other processes' command lines.
_ABOUT_THE_MACHINE = (
    *(f"/proc/{name}" for name in ("cpuinfo", "filesystems", "loadavg", "meminfo", "stat", "uptime", "version")),
    "/sys/devices/system/cpu",
)


def version() -> int:
    try:
        return linux.call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def unconfined(plan: SandboxPlan) -> Launch:
    ruleset = _ruleset(scoped=0)
    _allow(ruleset, ["/"], _READ_DIR)
    _allow(ruleset, _around("/", [*plan.hidden, *plan.fixed]), _ALL)
    _allow(ruleset, [*plan.readable, *plan.fixed], _READ)
    _allow(ruleset, (part for folder in plan.writable for part in _around(folder, [*plan.hidden, *plan.fixed])), _ALL)
    return Launch(plan.words, restrict=lambda: _restrict(ruleset))


def confined(plan: SandboxPlan, scratch: str) -> Launch:
    scopes_signals = version() >= _SCOPES_SIGNALS
    ruleset = _ruleset(scoped=_SCOPE_SIGNAL if scopes_signals else 0)
    readable = map(os.path.realpath, [*plan.readable, *_ABOUT_THE_MACHINE])
    _allow(ruleset, (part for place in readable for part in _around(place, plan.hidden)), _READ)
    _allow(ruleset, _DEVICES, _READ_FILE | _WRITE_FILE | _TRUNCATE)
    for folder in (*plan.writable, scratch):
        _add_rule(ruleset, paths.handle(folder), _READ if _holds_any(folder, plan.closed) else _ALL)
    for part in set(writable_parts(plan)) - set(plan.writable):
        with suppress(OSError):  # it has gone just now
            _add_rule(ruleset, paths.handle(part), _ALL)
    rules = seccomp.for_landlock(network=plan.network, scopes_signals=scopes_signals)
    ours, theirs = socket.socketpair()

    def restrict() -> None:
        _restrict(ruleset)
        # Python's own files may be out of reach from here on, so nothing may be imported, as `socket.send_fds` would.
        theirs.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", _install_filter(rules)))])

    return Launch(plan.words, restrict=restrict, listener=lambda: socket.recv_fds(ours, 1, 1)[1][0])


def writable_parts(plan: SandboxPlan) -> list[str]:
    """Returns the writable folders. One that holds a closed place is replaced by its other entries."""
    return [part for folder in plan.writable for part in _around(folder, list(plan.closed))]


def _holds_any(place: str, others: Iterable[str]) -> bool:
    return any(is_within(one, [place]) for one in others)


def _around(place: str, left_out: list[str]) -> Iterator[str]:
    """Yields the largest parts of a place that hold nothing which is left out."""
    if place in left_out:
        return
    if not _holds_any(place, left_out):
        yield place
        return
    with suppress(OSError), os.scandir(place) as entries:
        for entry in entries:
            if not entry.is_symlink():
                yield from _around(entry.path, left_out)


def _ruleset(scoped: int) -> int:
    attributes = struct.pack("QQQ", _ALL, 0, scoped)
    return linux.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)


def _allow(ruleset: int, places: Iterable[str], rights: int) -> None:
    for place in places:
        with suppress(OSError):  # not every system has every folder
            _add_rule(ruleset, os.open(place, os.O_PATH), rights)


def _add_rule(ruleset: int, opened: int, rights: int) -> None:
    try:
        rights &= _ALL if stat.S_ISDIR(os.fstat(opened).st_mode) else _OF_FILES
        linux.call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, opened), 0)
    finally:
        os.close(opened)


def _restrict(ruleset: int) -> None:
    linux.set_option(linux.SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    linux.set_option(linux.SET_NO_NEW_PRIVILEGES, 1)
    linux.call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))  # root keeps no capability
    linux.call("syscall", _RESTRICT_SELF, ruleset, 0)


def _install_filter(rules: bytes) -> int:
    """Returns the descriptor on which the kernel asks about the calls that the filter leaves to the warden."""
    set_mode_filter, new_listener = 1, 1 << 3
    steps = ctypes.create_string_buffer(rules)
    program = struct.pack("HP", len(rules) // 8, ctypes.addressof(steps))
    return linux.call("syscall", seccomp.NUMBERS["seccomp"], set_mode_filter, new_listener, program)
