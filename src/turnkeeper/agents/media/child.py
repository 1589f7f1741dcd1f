"""Parses what strangers wrote in a process of its own, so that a bad file can neither hang nor bloat the gateway."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired

from turnkeeper.agents.media.worker import REFUSED
from turnkeeper.core.errors import Unreadable
from turnkeeper.plumbing.pools import Pool


@dataclass(frozen=True)
class Limits:
    seconds: int
    megabytes: int
    pool: Pool  # of the children that may run at once


CHILDREN = 4
PARSING = Limits(seconds=60, megabytes=1024, pool=Pool(CHILDREN))


async def run_in_child(
    job: Callable[..., bytes],
    data: bytes,
    *arguments: str,
    limits: Limits = PARSING,
    environment: Mapping[str, str] | None = None,
) -> bytes:
    """Returns `job(data, *arguments)`, or raises `Unreadable`. The job imports its own libraries."""
    command = [sys.executable, "-P", "-m", f"{__package__}.worker", f"{job.__module__}:{job.__name__}"]
    command += [str(os.getpid()), str(limits.seconds), str(limits.megabytes), *arguments]
    env = {**(environment or {}), "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    async with limits.pool.hold():
        try:
            # In a session of its own, since a Ctrl-C that is meant for us would make a good file seem damaged.
            child = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=env, start_new_session=True)
        except OSError as error:
            raise Unreadable(f"its reader could not be started ({error.strerror})") from error
        try:
            output, _ = await asyncio.to_thread(child.communicate, data, limits.seconds)
            status = child.returncode
        except TimeoutExpired:
            status = -signal.SIGALRM
        finally:
            child.kill()
            child.wait()
    if status == -signal.SIGALRM:
        raise Unreadable(f"reading it takes longer than {limits.seconds} s")
    if status:
        raise Unreadable(output.decode() if status == REFUSED else f"its reader crashed on it (status {status})")
    return output
