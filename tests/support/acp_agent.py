"""The scripted ACP agent, as seen from a test.

On real time, the gateway starts it as a program. On virtual time, the loop runs it as a task instead, behind the
interface of a child process. So all of the gateway's own code runs either way, with its real timings.
"""

import asyncio
import itertools
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, closing
from pathlib import Path

from tests.support.loop import is_virtual, now
from tests.support.scripted_agent import Agent

PROGRAM = Path(__file__).with_name("scripted_agent.py")


class ScriptedAgent:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        (folder / "log").touch()
        self._lines, self._bytes_read = [], 0
        self._tasks, self._numbers = {}, itertools.count(1)

    def command(self, **options):
        if is_virtual():
            asyncio.get_running_loop().programs[str(PROGRAM)] = self._start_task
        return shlex.join([sys.executable, "-IS", str(PROGRAM), str(self.folder), json.dumps(options)])

    def setting(self, **options):
        return f"acp:{self.command(**options)}"

    def lines(self, *methods):
        """Returns the log's lines about those methods, or all of them."""
        log = self.folder / "log"
        if log.stat().st_size > self._bytes_read:
            for line in log.read_bytes()[self._bytes_read :].splitlines(keepends=True):
                if line.endswith(b"\n"):
                    self._lines.append(json.loads(line))
                    self._bytes_read += len(line)
        return [line for line in self._lines if line["method"] in methods or not methods]

    def got(self, *methods):
        return [line["params"] for line in self.lines(*methods)]

    @property
    def prompts(self):
        return [params["prompt"][0]["text"] for params in self.got("session/prompt")]

    @property
    def briefings(self):
        """What each prompt told the agent in its last block, apart from the messages."""
        return ["".join(block.get("text", "") for block in one["prompt"][1:]) for one in self.got("session/prompt")]

    @property
    def pids(self):
        return [line["pid"] for line in self.lines("start")]

    def survivors(self):
        """Returns the living processes in any agent's group, or in that of a daemon that one started."""
        if is_virtual():
            return [pid for pid, task in self._tasks.items() if task.get_returncode() is None]
        table = subprocess.run(
            ["ps", "-A", "-o", "pgid=,pid=,stat="], capture_output=True, text=True, check=True
        ).stdout
        rows, groups = map(str.split, table.splitlines()), self.pids + self.got("daemon")
        return [int(pid) for group, pid, state in rows if int(group) in groups and not state.startswith("Z")]

    def kill(self, pid):
        if is_virtual():
            self._tasks[pid].send_signal(signal.SIGKILL)
        else:
            os.kill(pid, signal.SIGKILL)

    def _start_task(self, protocol, arguments, *, env, pass_fds, **_):
        pid = f"task{next(self._numbers)}"  # no number, so that it can never be taken for a real process's
        self._tasks[pid] = _AgentTask(protocol, arguments, pid, dict(env), *pass_fds)
        return self._tasks[pid]


class _AgentTask(asyncio.SubprocessTransport):
    """Hosts the agent in this process. Like the gateway's watcher, it ends it when the lifeline's other end closes."""

    now = staticmethod(now)

    def __init__(self, protocol, arguments, pid, env, lifeline):
        super().__init__()
        self.pid, self.env = pid, env
        self._protocol, self._status, self._lifeline = protocol, None, os.dup(lifeline)
        self._stdin = asyncio.StreamReader(limit=2**30)
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._lifeline, self.close)
        self._task = asyncio.create_task(Agent(self, *arguments).run(self._stdin))
        protocol.connection_made(self)

    def write(self, text):
        if self._status is None:
            self._protocol.pipe_data_received(1, text.encode())

    @asynccontextmanager
    async def connect(self, server):
        """Connects to the gateway's tools by itself, since the relay is a real process."""
        reader, writer = await asyncio.open_unix_connection(re.sub("^@", "\0", server["args"][-1]))
        with closing(writer):
            yield reader, writer

    def get_pid(self):
        return os.getpid()

    def feed(self, data):
        if self._status is None:
            self._stdin.feed_data(data)

    def get_pipe_transport(self, fd):
        return _Pipe(self)

    def get_returncode(self):
        return self._status

    def close(self):
        self.send_signal(signal.SIGTERM)

    def send_signal(self, number):
        if self._status is not None:
            return
        self._status = -number
        self._task.cancel()
        self._loop.remove_reader(self._lifeline)
        os.close(self._lifeline)
        for fd in (0, 1, 2):
            self._loop.call_soon(self._protocol.pipe_connection_lost, fd, None)
        self._loop.call_soon(self._protocol.process_exited)


class _Pipe(asyncio.Transport):
    """Our end of one of the task's standard streams."""

    def __init__(self, task):
        super().__init__()
        self._task = task

    def write(self, data):
        self._task.feed(data)

    def is_closing(self):
        return self._task.get_returncode() is not None

    def close(self):
        """Does nothing, since the streams last as long as the task."""
