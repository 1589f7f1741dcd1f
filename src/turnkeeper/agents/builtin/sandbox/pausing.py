"""Pauses the confined jobs while an approved command changes guarded files, as `git clone` and `git remote add` do.

A warden cannot see who has changed a file, so it would put that back. But what has changed while no confined process
ran is not the work of one. Linux counts each process's running time, which shows whether the pause has held.
"""

import asyncio
import fcntl
import os
import re
import signal
import sys
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from weakref import WeakSet

from turnkeeper.agents.builtin import protected
from turnkeeper.agents.builtin.sandbox.approved import announce
from turnkeeper.agents.builtin.sandbox.commands import Run
from turnkeeper.agents.builtin.sandbox.running import Warden
from turnkeeper.agents.builtin.sandbox.warden import family, guarding, records
from turnkeeper.agents.builtin.sandbox.warden.plan import is_within
from turnkeeper.agents.builtin.sandbox.warden.survey import Survey

ATTEMPTS = 200  # at stopping processes that keep starting others, or that wait for a busy processor
SETTLE_S = 0.01

_NAMES_A_GUARDED_FILE = re.compile("|".join([r"\b(git|gh)\b", *map(re.escape, protected.GUARDED)]), re.IGNORECASE)


class ConfinedJobs:
    """The confined jobs of this process."""

    def __init__(self) -> None:
        self.runs: WeakSet[Run] = WeakSet()
        self._is_paused = False

    @asynccontextmanager
    async def paused_for(self, command: str) -> AsyncIterator[None]:
        """Surrounds an unconfined command. Nothing is paused for one that names neither git nor a guarded file."""
        wardens = [run.warden for run in self.runs if run.warden]
        if not wardens or self._is_paused or sys.platform != "linux" or not _NAMES_A_GUARDED_FILE.search(command):
            yield
            return
        pause, self._is_paused = _Pause(wardens), True
        beginning = asyncio.ensure_future(asyncio.to_thread(pause.begin))

        async def end() -> None:
            try:
                await asyncio.wait([beginning])
                await asyncio.to_thread(pause.end)
            finally:
                self._is_paused = False

        try:
            await asyncio.shield(beginning)
            yield
        finally:
            await asyncio.shield(end())  # no cancellation may leave a job stopped


class _Pause:
    """One pause. Its methods block."""

    def __init__(self, wardens: Iterable[Warden]) -> None:
        self._wardens = list(wardens)
        self._plans = {warden.pid: warden.plan for warden in self._wardens}
        self._state = Path(next(iter(self._plans.values())).state)
        self._times: dict[int, int] | None = None
        self._before: dict[int, Survey] = {}

    def begin(self) -> None:
        with suppress(OSError):  # the command runs all the same, and its changes are put back
            with records.lock(str(self._state), fcntl.LOCK_EX):
                for pid in self._plans:
                    (self._state / f"{pid}{guarding.PAUSE}").touch()
            self._stop_all()
            self._times = self._running_times()
            if self._times is not None:
                self._before = {pid: Survey(plan) for pid, plan in self._plans.items()}

    def _stop_all(self) -> None:
        """Waits until every process has stopped, or gives up. One that waits in `vfork` neither stops nor runs."""
        for _ in range(ATTEMPTS):
            self._signal(signal.SIGSTOP)
            # A process must run once more to stop, and may first have to wait for a processor or for the disk.
            times = self._running_times() if all(map(_has_stopped, self._processes())) else None
            time.sleep(SETTLE_S)
            if times is not None and times == self._running_times():
                return

    def end(self) -> None:
        try:
            with suppress(OSError), records.lock(str(self._state), fcntl.LOCK_EX):
                self._announce_changes()
        finally:
            for pid in self._plans:
                (self._state / f"{pid}{guarding.PAUSE}").unlink(missing_ok=True)
            self._signal(signal.SIGCONT)

    def _announce_changes(self) -> None:
        after = {pid: Survey(self._plans[pid]) for pid in self._before}
        for pid, survey in after.items():
            survey.guard(self._before[pid].places)
        if self._running_times() != self._times:
            return
        of_paused = {self._state / f"{pid}{records.RECORD}": pid for pid in after}
        # A confined command that is no job was not paused, so what has changed in its folders may be its work.
        unpaused = [
            folder
            for path, record in guarding.all_records(str(self._state))
            if Path(path) not in of_paused
            for folder in record.plan.writable
        ]
        for record, pid in of_paused.items():
            old, new = self._before[pid].files, after[pid].files
            for path in old.keys() | new.keys():
                if old.get(path) != new.get(path) and record.exists() and not is_within(path, unpaused):
                    announce(record, path, old.get(path), new.get(path))

    def _processes(self) -> list[int]:
        # The number of a warden that has ended may be another process's by now.
        return family.of_wardens(warden.pid for warden in self._wardens if not warden.finished.done())

    def _running_times(self) -> dict[int, int] | None:
        return family.processor_times(self._processes())

    def _signal(self, number: int) -> None:
        for pid in self._processes():
            with suppress(OSError):
                os.kill(pid, number)


def _has_stopped(pid: int) -> bool:
    """Returns whether each thread of the process is stopped or has ended."""
    try:
        threads = [file.read_bytes() for file in Path(f"/proc/{pid}/task").glob("*/stat")]
    except OSError:  # it is just ending
        return False
    states = {thread.rpartition(b") ")[2][:1] for thread in threads}  # the state follows the name
    return states <= {b"T", b"t", b"Z"}
