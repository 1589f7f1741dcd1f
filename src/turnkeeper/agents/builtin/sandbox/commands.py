"""Runs a command, in a sandbox or bare, and keeps the two ends of its output."""

import asyncio
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from subprocess import DEVNULL, STDOUT

from turnkeeper.agents.builtin.sandbox.running import Warden
from turnkeeper.agents.builtin.sandbox.warden.family import LINGER_S
from turnkeeper.agents.builtin.sandbox.warden.guarding import put_back_abandoned
from turnkeeper.agents.builtin.sandbox.warden.plan import Report, SandboxPlan
from turnkeeper.agents.watched import Watched

HEAD_BYTES = 4_000_000
TAIL_BYTES = 900_000
JOB_HEAD_BYTES = 100_000
JOB_TAIL_BYTES = 400_000

_NOT_UTF8 = "\n[Bytes that are not UTF-8 show as \ufffd. read_file reads a file in any encoding]"


class Run:
    """Holds what is known of one command, also after it was cancelled."""

    def __init__(self) -> None:
        self._head_bytes, self._tail_bytes = HEAD_BYTES, TAIL_BYTES
        self._head, self._tail = bytearray(), bytearray()
        self._digest = sha256()
        self.printed = 0  # bytes, with those that were not kept
        self.put_back: list[str] = []  # a sentence for each guarded file, as soon as it is put back
        self.report = Report()
        self.warden: Warden | None = None  # while it runs in a sandbox

    async def sandboxed(self, plan: SandboxPlan) -> None:
        warden = self.warden = await Warden.start(plan, self.add, self.put_back.extend)
        try:
            await asyncio.wait([warden.finished])
        finally:
            self.warden = None
            self.report = await warden.close() or self.report
            self.put_back += self.report.put_back
            if self.report.fault:  # the warden may have been killed
                self.put_back += await asyncio.to_thread(put_back_abandoned, plan.state)

    async def bare(self, words: Sequence[str], env: Mapping[str, str], folder: Path) -> None:
        child = _Bare(self)
        await child.spawn(words, env, folder)
        try:
            await child.exited.wait()
            left_children = await child.has_left_children()
        finally:
            await child.close(drain_s=1.5)  # by then the watcher has killed what would not end
        self.report = Report(child.status, left_children=left_children)

    def add(self, data: bytes) -> None:
        self.printed += len(data)
        self._digest.update(data)
        self._keep(data)

    def keep_less(self) -> None:
        """Lowers the bounds to a job's, since many of those may run for hours."""
        head, tail = self._head, self._tail
        has_gap = self.printed > len(head) + len(tail)
        self._head_bytes, self._tail_bytes = JOB_HEAD_BYTES, JOB_TAIL_BYTES
        self._head, self._tail = bytearray(), bytearray()
        self._keep(head[:JOB_HEAD_BYTES] + tail if has_gap else head + tail)

    def _keep(self, data: bytes | bytearray) -> None:
        room = self._head_bytes - len(self._head)
        self._head += data[:room]
        self._tail += data[room:][-self._tail_bytes :]
        del self._tail[: -self._tail_bytes]

    def latest_output(self, size: int) -> str:
        """Returns about that many of the last bytes, as text."""
        return (self._head[-size:] + self._tail[-size:])[-size:].decode(errors="replace")

    def digest(self) -> str:
        return self._digest.hexdigest()

    def output(self) -> str:
        dropped = self.printed - len(self._head) - len(self._tail)
        gap = f"\n[{dropped:,} bytes were not kept]\n".encode() if dropped else b""
        data = self._head + gap + self._tail
        try:
            return data.decode()
        except UnicodeDecodeError:
            # Output mixes many sources and cuts letters in half, so a guess at one encoding would garble the rest.
            return data.decode(errors="replace") + _NOT_UTF8


class _Bare(Watched):
    stdin_from = DEVNULL
    stderr_to = STDOUT

    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run = run

    def process_exited(self) -> None:
        """Leaves its children running until `close`, so that they can be found first."""
        asyncio.subprocess.SubprocessStreamProtocol.process_exited(self)
        self.exited.set()

    async def has_left_children(self) -> bool:
        if not await asyncio.to_thread(self._has_children):
            return False
        await asyncio.sleep(LINGER_S)
        return await asyncio.to_thread(self._has_children)

    def _has_children(self) -> bool:
        if sys.platform != "linux":
            groups = subprocess.run(["/bin/ps", "-A", "-o", "pgid="], capture_output=True, text=True).stdout.split()
            return groups.count(str(self._child.get_pid())) > 1  # the watcher is one
        for process in Path("/proc").iterdir():
            with suppress(OSError):
                if process.name.isdecimal() and self.mark.encode() in (process / "environ").read_bytes():
                    return True
        return False

    async def _drain(self) -> None:
        while data := await self.stdout.read(TAIL_BYTES):
            self._run.add(data)
