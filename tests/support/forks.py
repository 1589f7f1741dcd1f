"""Runs a Python program in a real process, forked from a server that has done the seconds of imports already.

A fork cannot show what a start imports, nor the interpreter's own shutdown, nor take `PYTHON*` variables.
"""

import asyncio
import multiprocessing
import os
import runpy
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from subprocess import PIPE, STDOUT

PRELOADED = "tests.support.preloaded"

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, PRELOADED])


class Fork:
    """Used as an `asyncio.subprocess.Process` is."""

    def __init__(self, process, stdin, stdout):
        self.pid, self.returncode, self.stdin, self.stdout = process.pid, None, stdin, stdout
        self._ended = asyncio.Event()
        asyncio.get_running_loop().add_reader(process.sentinel, self._reap, process)

    def _reap(self, process):
        asyncio.get_running_loop().remove_reader(process.sentinel)
        process.join()
        self.returncode = process.exitcode
        process.close()
        if self.stdin:
            self.stdin.close()
        self._ended.set()

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        with suppress(ProcessLookupError):  # it has ended, and its status is on the way
            self.send_signal(signal.SIGKILL)

    async def wait(self):
        await self._ended.wait()
        return self.returncode

    async def communicate(self, data=b""):
        if self.stdin:
            self.stdin.write(data)
            self.stdin.close()
        output = await self.stdout.read()
        await self.wait()
        return output, None


async def fork(*argv, env, stdin=None, stdout=None, stderr=None):
    """Takes what `asyncio.create_subprocess_exec` takes, but for a pipe of its own for standard error."""
    loop, writer, reader = asyncio.get_running_loop(), None, None
    with ExitStack() as theirs:
        if stdin == PIPE:
            stdin, ours = os.pipe()
            theirs.callback(os.close, stdin)
            protocol = asyncio.StreamReaderProtocol(asyncio.StreamReader())
            transport, _ = await loop.connect_write_pipe(lambda: protocol, os.fdopen(ours, "wb", 0))
            writer = asyncio.StreamWriter(transport, protocol, None, loop)
        if stdout == PIPE:
            ours, stdout = os.pipe()
            theirs.callback(os.close, stdout)
            reader = asyncio.StreamReader()
            await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(ours, "rb", 0))
        streams = []
        for own, given in enumerate((stdin, stdout, stdout if stderr == STDOUT else stderr)):
            number = own if given is None else given if isinstance(given, int) else given.fileno()
            streams.append(theirs.enter_context(Connection(os.dup(number))))  # which can be sent to the child
        process = _context.Process(target=_run, args=[argv, env, streams])
        process.start()
    return Fork(process, writer, reader)


def _run(argv, env, streams):
    import_module(PRELOADED)  # the server keeps quiet about an import that failed
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    sys.stdin = os.fdopen(0, encoding="utf-8", errors="surrogateescape", closefd=False)
    sys.stdout = os.fdopen(1, "w", encoding="utf-8", errors="surrogateescape", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, encoding="utf-8", errors="backslashreplace", closefd=False)
    os.environ.update(env)
    sys.argv, tempfile.tempdir = list(argv), None
    runpy.run_path(argv[0], run_name="__main__")
