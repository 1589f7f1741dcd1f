"""Reads what is typed in the terminal, while a command also waits for something else."""

import asyncio
import sys
from concurrent.futures import Future
from threading import Thread


async def next_line() -> str:
    """Reads a line on a thread that can be left behind, since a read from the terminal cannot be interrupted."""
    line: Future[str] = Future()
    line.set_running_or_notify_cancel()
    unbuffered = open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)  # noqa: SIM115  (the thread outlives us)
    Thread(target=lambda: line.set_result(unbuffered.readline().decode(errors="replace")), daemon=True).start()
    return await asyncio.wrap_future(line)
