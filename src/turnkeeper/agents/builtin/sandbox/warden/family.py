"""Finds, measures and ends all the processes that a command has started."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from . import linux

GRACE_S = 1.0
LINGER_S = 0.1  # a child that ends this soon after the command was on its way out, and was not left behind


class Member(NamedTuple):
    parent: int
    threads: int
    resident_bytes: int


class Family:
    def __init__(self) -> None:
        self.head = 0  # the process that the warden has started
        self._strangers: set[tuple[int, int]] = set()  # as `_listing` gives them; none can ever become a member
        if sys.platform == "linux":
            linux.set_option(linux.SET_CHILD_SUBREAPER, 1)  # an orphan becomes our child, so none gets away
            self._strangers = _listing()

    def members(self) -> dict[int, Member]:
        return _descendants([os.getpid()], self._from_proc() if sys.platform == "linux" else self._from_ps())

    def reap(self) -> int | None:
        """Collects the children that have ended, and returns the head's status if it is among them."""
        status = None
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.head:
                    status = os.waitstatus_to_exitcode(ended[1])
        return status

    def outlives_head(self) -> bool:
        """Returns whether any of them goes on, now that the head has ended."""
        deadline = time.monotonic() + LINGER_S
        while self._has_members():
            if time.monotonic() >= deadline:
                return True
            time.sleep(0.005)
        return False

    def end(self, *, gently: bool, spared: int = 0) -> None:
        """Ends them all, and waits. `spared` gets no SIGTERM, since bubblewrap would answer it by killing the rest."""
        deadline = time.monotonic() + (GRACE_S if gently else 0)
        if gently:
            self._signal(set(self.members()) - {spared}, signal.SIGTERM)
        while self._has_members():
            overdue = time.monotonic() - deadline
            if overdue >= 0 and not self._signal(set(self.members()), signal.SIGKILL) and overdue >= 5 * GRACE_S:
                return  # what is left belongs to another user
            time.sleep(0.005)

    def _has_members(self) -> bool:
        self.reap()
        if sys.platform != "linux":
            return bool(self.members())
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return False
        return True

    def _signal(self, pids: set[int], number: int) -> bool:
        reached = False
        for pid in pids:
            with suppress(OSError):
                os.kill(pid, number)
                reached = True
        return reached

    def _from_proc(self) -> dict[int, Member]:
        """Reads the processes that may be members. Others are read only once, or each job would read every other's."""
        listed = _listing()
        self._strangers &= listed
        unknown = {pid: inode for pid, inode in listed - self._strangers if pid != os.getpid()}
        found = {pid: member for pid in unknown if (member := _member(pid))}
        elders = {0, *(pid for pid, _ in self._strangers)} - {os.getpid()}  # 0 is the parent of the first processes
        self._strangers.update((pid, unknown[pid]) for pid in _descendants(elders, found))
        return found

    def _from_ps(self) -> dict[int, Member]:
        """Lists the processes on macOS.

        It gives no orphan to the warden, so there whatever is in the head's process group counts as its child.
        """
        listing = ["/bin/ps", "-A", "-o", "pid=,ppid=,pgid=,rss="]
        with subprocess.Popen(listing, stdout=subprocess.PIPE, text=True) as ps:
            rows = [map(int, line.split()) for line in ps.communicate()[0].splitlines()]
        return {
            pid: Member(os.getpid() if group == self.head else parent, 1, kilobytes * 1024)
            for pid, parent, group, kilobytes in rows
            if pid != ps.pid
        }


def _listing() -> set[tuple[int, int]]:
    """Returns each process's id, and the inode of its folder in /proc, which tells it from others of that id."""
    with os.scandir("/proc") as entries:
        return {(int(entry.name), entry.inode()) for entry in entries if entry.name.isdecimal()}


def _descendants(elders: Iterable[int], everyone: dict[int, Member]) -> dict[int, Member]:
    children: dict[int, list[int]] = {}
    for pid, member in everyone.items():
        children.setdefault(member.parent, []).append(pid)
    found = [pid for elder in elders for pid in children.pop(elder, [])]
    for pid in found:
        found += children.pop(pid, [])
    return {pid: everyone[pid] for pid in found}


def of_wardens(wardens: Iterable[int]) -> list[int]:
    """Returns the processes of those wardens' commands, on Linux."""
    pids = (int(name) for name in os.listdir("/proc") if name.isdecimal())
    return list(_descendants(wardens, {pid: member for pid in pids if (member := _member(pid))}))


def includes(pid: int) -> bool:
    """Returns whether a process or a thread descends from the warden."""
    while member := _member(pid):
        if (pid := member.parent) == os.getpid():
            return True
    return False


def processor_times(pids: Iterable[int]) -> dict[int, int] | None:
    """Returns the nanoseconds for which each process has run, or None if one has gone or the system does not say."""
    if sys.platform != "linux":
        return None
    try:
        return {pid: time.clock_gettime_ns(~pid << 3 | 2) for pid in pids}  # the clock that clock_getcpuclockid gives
    except OSError:
        return None


def exceed_memory(members: dict[int, Member], limit: int) -> bool:
    """Returns whether they use more memory than the limit.

    Resident sizes are cheap to read, but they count mapped files, and a shared page once for each process.
    """
    if sum(member.resident_bytes for member in members.values()) <= limit:
        return False
    return sum(_own_bytes(pid, member) for pid, member in members.items()) > limit


def _own_bytes(pid: int, member: Member) -> int:
    try:
        with open(f"/proc/{pid}/smaps_rollup") as file:
            sizes = re.findall(r"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s*(\d+) kB", file.read(), re.MULTILINE)
    except ProcessLookupError:
        return 0
    except OSError:
        return member.resident_bytes
    return sum(map(int, sizes)) * 1024 if len(sizes) > 1 else member.resident_bytes


def _member(pid: int) -> Member | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()  # those after its name, as proc_pid_stat(5) lists them
        return Member(int(fields[1]), int(fields[17]), int(fields[21]) * os.sysconf("SC_PAGE_SIZE"))
    except (OSError, IndexError):
        return None
