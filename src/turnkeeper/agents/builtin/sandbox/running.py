"""Starts a warden, and reads its report."""

import asyncio
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

from turnkeeper.agents.builtin.sandbox.warden.plan import PUT_BACK, Report, SandboxPlan
from turnkeeper.core.text import one_line

LINE_BYTES = 64 * 2**20  # of a warden's report
ENDING_S = 10  # a warden that needs longer to end a command and put files back goes on alone

# -I and -S keep out the environment, the current folder and every installed package.
_START = "import sys; sys.path.append(sys.argv[1]); from warden.main import main; main()"
WARDEN = (sys.executable, "-I", "-S", "-c", _START, str(Path(__file__).resolve().parent))

OnOutput = Callable[[bytes], None]
OnPutBack = Callable[[list[str]], None]  # it gets a sentence for each file that is put back before the command's end


def encode(plan: SandboxPlan) -> bytes:
    return json.dumps(plan._asdict()).encode() + b"\n"


def decode(errors: bytes) -> Report:
    last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
    try:
        return Report(**json.loads(last_line))
    except (ValueError, TypeError):
        return Report(fault=f"the process that watched it broke ({one_line(last_line) or 'it was killed'})")


class Warden:
    """Runs one command. It ends when `close` is called, or when the gateway dies."""

    def __init__(
        self, plan: SandboxPlan, process: asyncio.subprocess.Process, on_output: OnOutput, on_put_back: OnPutBack
    ) -> None:
        self.plan, self.pid = plan, process.pid
        self._process = process
        self._on_put_back = on_put_back
        self.finished = asyncio.create_task(self._follow(on_output))

    @classmethod
    async def start(cls, plan: SandboxPlan, on_output: OnOutput, on_put_back: OnPutBack) -> "Warden":
        process = await asyncio.create_subprocess_exec(
            *WARDEN, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd="/", env={}, start_new_session=True, limit=LINE_BYTES
        )
        assert process.stdin
        process.stdin.write(encode(plan))
        return cls(plan, process, on_output, on_put_back)

    async def close(self) -> Report | None:
        """Ends the command, and returns the report, or None if the warden is still at work."""
        assert self._process.stdin
        self._process.stdin.close()
        await asyncio.wait([self.finished], timeout=ENDING_S)
        return self.finished.result() if self.finished.done() else None

    async def _follow(self, on_output: OnOutput) -> Report:
        output, errors = self._process.stdout, self._process.stderr
        assert output
        assert errors

        async def drain() -> None:
            while data := await output.read(2**20):
                on_output(data)

        draining = asyncio.create_task(drain())
        try:
            last_line = b""
            async for line in errors:
                if line.startswith(PUT_BACK.encode()) and line.endswith(b"\n"):
                    self._on_put_back(json.loads(line[len(PUT_BACK) :]))
                elif line.strip():
                    last_line = line
            report = decode(last_line)
            with suppress(TimeoutError):  # an unconfined command may have handed its output to a daemon
                async with asyncio.timeout(1):
                    await draining
                    await self._process.wait()
            return report
        finally:
            draining.cancel()
