"""An agent's process, as a transport for the SDK. Neither it nor its children outlive us."""

import asyncio
import json
import logging
import os
import shutil
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import PIPE
from typing import Any, Self
from uuid import uuid4

from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.text import one_line

log = logging.getLogger(__name__)

LINE_BYTES = 32 * 2**20
LOG_LINES = 200
STRAY_LINES = 1000  # in a row on stdout; a banner is harmless, a flood is not

# The watcher waits in the agent's process group for our end of a pipe ($0) to close, however that comes about.
# On Linux it also finds those that have left the group, by a mark ($1) in the environment that they inherit.
_WATCHED = """
end() {
  for found in $(grep -lsaF "$1" /proc/[0-9]*/environ); do found=${found#/proc/}; kill -"$2" "${found%/*}"; done
  kill -"$2" 0
}
( (trap '' TERM; read -r _; end "$1" TERM; sleep 1; end "$1" KILL) <"$0" >/dev/null 2>&1 & )
export TURNKEEPER_MARK="$1"
shift
exec "$@"
"""


@dataclass(frozen=True)
class Launch:
    command: tuple[str, ...]
    env: Mapping[str, str] = field(repr=False)
    login: str = ""  # how to sign in


class Process(asyncio.subprocess.SubprocessStreamProtocol):
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    _child: asyncio.SubprocessTransport
    _draining: asyncio.Task[None]

    def __init__(self, name: str, lifeline: int) -> None:
        super().__init__(LINE_BYTES, asyncio.get_running_loop())
        self.name, self._lifeline = name, os.fdopen(lifeline, "wb")
        self.fault: Failure | None = None
        self.log: deque[str] = deque(maxlen=LOG_LINES)
        self.exited = asyncio.Event()

    @classmethod
    async def start(cls, name: str, launch: Launch, folder: str) -> Self:
        if not Path(folder).is_dir():
            raise Failed(Failure(Kind.SETUP, f"there is no folder {folder}", fix="Create it, or choose one with /cwd."))
        program = shutil.which(launch.command[0], path=launch.env.get("PATH"))
        if program is None:
            fix = "Install it, or give its full path in the settings."
            raise Failed(Failure(Kind.SETUP, f"the command {launch.command[0]} was not found", fix=fix))
        theirs, ours = os.pipe()
        process = cls(name, ours)
        try:
            process._child, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: process,
                *("/bin/sh", "-c", _WATCHED, f"/dev/fd/{theirs}", uuid4().hex),
                *(Path(program).absolute(), *launch.command[1:]),
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd=folder,
                env=launch.env,
                pass_fds=[theirs],
                start_new_session=True,
            )
        except BaseException:
            process.end()
            raise
        finally:
            os.close(theirs)
        process._draining = asyncio.create_task(process._drain())
        return process

    @property
    def ended(self) -> bool:
        return self._lifeline.closed

    def end(self) -> None:
        self._lifeline.close()

    def process_exited(self) -> None:
        super().process_exited()
        self.exited.set()
        self.end()  # a child that it leaves behind may be holding its stdout open

    async def post_mortem(self) -> Failure:
        await self.close()
        status = self._child.get_returncode() or 0
        cause = f"it was ended by signal {-status}" if status < 0 else f"it exited with status {status}"
        fix = "Run its command in a terminal to see more."
        return self.fault or Failure(Kind.AGENT, cause + self.last_words, fix=fix)

    @property
    def last_words(self) -> str:
        return f"; it printed: {one_line(' | '.join(list(self.log)[-3:]), 400)}" if self.log else ""

    async def send(self, message: dict[str, Any]) -> None:
        self.stdin.write(json.dumps(message).encode() + b"\n")
        await self.stdin.drain()

    async def receive(self) -> dict[str, Any] | None:
        """The SDK's own reader has no limit on a line, and answers stray text instead of keeping it."""
        for _ in range(STRAY_LINES):
            try:
                line = await self.stdout.readline()
            except ValueError:
                fix = "Ask for less at a time."
                self.fault = Failure(Kind.SETUP, f"it sent a line of more than {LINE_BYTES >> 20} MB", fix=fix)
                break
            if not line:
                break
            with suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line), dict) and "jsonrpc" in message:
                    return message
            self._keep(line)
        else:
            fix = "Check that the command starts it in ACP mode."
            self.fault = Failure(Kind.SETUP, f"it prints other text than ACP{self.last_words}", fix=fix)
        self.end()
        return None

    async def close(self) -> None:
        self.end()
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                await self.exited.wait()
                await asyncio.wait([self._draining], timeout=0.2)
        self._draining.cancel()
        self._child.close()

    async def _drain(self) -> None:
        while data := await self.stderr.read(2**16):
            for line in data.splitlines()[-LOG_LINES:]:
                self._keep(line)

    def _keep(self, line: bytes) -> None:
        if text := line[:1000].decode(errors="replace").strip():
            self.log.append(text)
            log.debug("%s: %s", self.name, text)
