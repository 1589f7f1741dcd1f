"""Runs a command, in a sandbox or bare, and keeps the two ends of its output."""

import asyncio
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from subprocess import DEVNULL, STDOUT

from turnkeeper.agents.builtin.sandbox.running import Warden
from turnkeeper.agents.builtin.sandbox.warden.plan import Report, SandboxPlan
from turnkeeper.agents.watched import Watched

HEAD_BYTES = 4_000_000
TAIL_BYTES = 900_000

_NOT_UTF8 = "\n[Bytes that are not UTF-8 show as \ufffd. read_file reads a file in any encoding]"


class Run:
    """Holds what is known of one command, also after it was cancelled."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0  # bytes, from the middle of the output
        self.report = Report()

    async def sandboxed(self, plan: SandboxPlan) -> None:
        warden = await Warden.start(plan, self.add)
        try:
            await asyncio.wait([warden.finished])
        finally:
            self.report = await warden.close() or self.report

    async def bare(self, words: Sequence[str], env: Mapping[str, str], folder: Path) -> None:
        child = _Bare(self)
        await child.spawn(words, env, folder)
        try:
            await child.exited.wait()
        finally:
            await child.close(drain_s=1.5)  # by then the watcher has killed what would not end
        self.report = Report(child.status)

    def add(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - HEAD_BYTES - TAIL_BYTES) > 0:
            del self._kept[HEAD_BYTES : HEAD_BYTES + excess]
            self._dropped += excess

    def latest_output(self, size: int) -> str:
        """Returns about that many of the last bytes, as text."""
        return self._kept[-size:].decode(errors="replace")

    def digest(self) -> str:
        return sha256(self._kept).hexdigest()

    def output(self) -> str:
        gap = f"\n[{self._dropped:,} bytes were not kept]\n".encode() if self._dropped else b""
        data = self._kept[:HEAD_BYTES] + gap + self._kept[HEAD_BYTES:]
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

    async def _drain(self) -> None:
        while data := await self.stdout.read(TAIL_BYTES):
            self._run.add(data)
