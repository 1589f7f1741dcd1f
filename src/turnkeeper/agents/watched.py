"""Starts child processes in such a way that neither they nor their own children outlive the gateway."""

import asyncio
import json
import logging
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any, ClassVar
from uuid import uuid4

from turnkeeper.core.failure import Failure, Kind
from turnkeeper.core.text import one_line

log = logging.getLogger(__name__)

LINE_BYTES = 32 * 2**20
LOG_LINES = 200
STRAY_LINES = 1000  # in a row on stdout; a banner is harmless, a flood is not

# The watcher waits in the child's process group for our end of a pipe ($0) to close, however that comes about.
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


class Watched(asyncio.subprocess.SubprocessStreamProtocol, ABC):
    """A child process that is ended, with all that it started, by `end` or by the gateway's death."""

    stdin_from: ClassVar[int] = PIPE
    stderr_to: ClassVar[int] = PIPE
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    _child: asyncio.SubprocessTransport
    _draining: asyncio.Task[None]

    def __init__(self) -> None:
        super().__init__(LINE_BYTES, asyncio.get_running_loop())
        self.exited = asyncio.Event()
        self.mark = uuid4().hex  # in the environment of all that it starts

    async def spawn(self, command: Sequence[str | Path], env: Mapping[str, str], folder: str | Path) -> None:
        theirs, ours = os.pipe()
        self._lifeline = os.fdopen(ours, "wb")
        try:
            self._child, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                *("/bin/sh", "-c", _WATCHED, f"/dev/fd/{theirs}", self.mark, *command),
                stdin=self.stdin_from,
                stdout=PIPE,
                stderr=self.stderr_to,
                cwd=folder,
                env=env,
                pass_fds=[theirs],
                start_new_session=True,
            )
        except BaseException:
            self.end()
            raise
        finally:
            os.close(theirs)
        self._draining = asyncio.create_task(self._drain())

    @property
    def pid(self) -> int:
        return self._child.get_pid()

    @property
    def ended(self) -> bool:
        return self._lifeline.closed

    @property
    def status(self) -> int:
        return self._child.get_returncode() or 0

    @property
    def ending(self) -> str:
        return f"was ended by signal {-self.status}" if self.status < 0 else f"exited with status {self.status}"

    def end(self) -> None:
        self._lifeline.close()

    def process_exited(self) -> None:
        super().process_exited()
        self.exited.set()
        self.end()  # a child that it leaves behind may be holding its stdout open

    async def close(self, drain_s: float = 0.2) -> None:
        self.end()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(2):
                    await self.exited.wait()
                    await asyncio.wait([self._draining], timeout=drain_s)
        finally:
            self._draining.cancel()
            self._child.close()

    @abstractmethod
    async def _drain(self) -> None:
        """Reads what nobody else does, so that the child never waits on a full pipe."""


class Peer(Watched):
    """A child process that speaks JSON-RPC, one message to a line."""

    def __init__(self, name: str, protocol: str) -> None:
        super().__init__()
        self.name = name
        self.protocol = protocol  # its name, for error messages
        self.fault: Failure | None = None
        self.log: deque[str] = deque(maxlen=LOG_LINES)

    async def post_mortem(self) -> Failure:
        """Closes the process, and returns why it has gone."""
        await self.close()
        fix = "Run its command in a terminal to see more."
        return self.fault or Failure(Kind.AGENT, f"it {self.ending}{self.last_words}", fix=fix)

    @property
    def last_words(self) -> str:
        """The last lines that it printed, as a clause to add to a sentence."""
        return f"; it printed: {one_line(' | '.join(list(self.log)[-3:]), 400)}" if self.log else ""

    async def send(self, message: dict[str, Any]) -> None:
        self.stdin.write(json.dumps(message).encode() + b"\n")
        await self.stdin.drain()

    async def receive(self) -> dict[str, Any] | None:
        """Returns the next message, or None once there will be no more.

        The SDK's own reader has no limit on a line, and answers stray text instead of keeping it.
        """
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
            fix = f"Check that the command starts it in {self.protocol} mode."
            self.fault = Failure(Kind.SETUP, f"it prints other text than {self.protocol}{self.last_words}", fix=fix)
        self.end()
        return None

    async def _drain(self) -> None:
        while data := await self.stderr.read(2**16):
            for line in data.splitlines()[-LOG_LINES:]:
                self._keep(line)

    def _keep(self, line: bytes) -> None:
        if text := line[:1000].decode(errors="replace").strip():
            self.log.append(text)
            log.debug("%s: %s", self.name, text)
