"""A real `serve` under a load, with bystanders who time their turns and a watch on its memory."""

import asyncio
import itertools
import os
import re
import threading
from contextlib import suppress
from pathlib import Path
from statistics import median

from tests.support.loop import now
from tests.support.process import Process
from tests.support.telegram import ME, OTHER

TURN_S = 1
MEMORY_MB = 400
CROWD = range(2000, 2030)
BYSTANDERS = range(3000, 3010)  # they take turns, since the posts to one chat are paced


def megabytes(pid, name):
    found = re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def children_megabytes(pid):
    """Returns the resident memory of all descendants. One that has not left `fork` yet is only its parent again."""
    total, own = 0, Path(f"/proc/{pid}/cmdline").read_bytes()
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # the thread or the child has ended
            for child in listing.read_text().split():
                if Path(f"/proc/{child}/cmdline").read_bytes() != own:
                    total += megabytes(child, "VmRSS") + children_megabytes(child)
    return total


class Loaded(Process):
    """It is started from nothing, as a user's is, so that its memory is its own."""

    async def start(self, **env):
        users = ",".join(map(str, [ME, OTHER, *CROWD, *BYSTANDERS]))
        self.pid = (await self.serve(TELEGRAM_ALLOWED_USERS=users, TELEGRAM_ADMINS=str(ME), **env)).pid
        self._bystanders = itertools.cycle(BYSTANDERS)
        await self.turn()  # the first one imports the model's client

    async def turn(self, words="{}", **more):
        """Returns the seconds from a bystander's message to its answer."""
        user, began = next(self._bystanders), now()
        tag = self.tag(user)
        self.say(user=user, **{"caption" if more else "text": words.replace("{}", tag)}, **more)
        await self.until(lambda: [f"A{tag[1:]}"] in self.answers(user), 300)
        return now() - began

    async def bear(self, load):
        """Runs the load while bystanders ask. Prints the figures, and holds them to the targets.

        The memory is the gateway's own peak, plus the most that its children had together, looked at every 20 ms.
        """
        over, children, turns = threading.Event(), [0], []

        def watch():
            while not over.wait(0.02):
                children.append(children_megabytes(self.pid))

        cpu, began = self._cpu_s(), now()
        watching, running = asyncio.create_task(asyncio.to_thread(watch)), asyncio.create_task(load)
        try:
            while not running.done() or len(turns) < 3:
                turns.append(await self.turn())
                await asyncio.sleep(0.15)
            await running
        finally:
            over.set()
            running.cancel()
            await watching
        own = megabytes(self.pid, "VmHWM")
        print(
            f"\n{load.__name__.replace('_', ' ')}: {len(turns)} other turns took {median(turns):.2f} s at the median "
            f"and {max(turns):.2f} s at most; {own:.0f} MB and {max(children):.0f} MB in children; "
            f"{self._cpu_s() - cpu:.1f} s of the gateway's CPU in {now() - began:.0f} s"
        )
        assert own + max(children) < MEMORY_MB
        assert max(turns) < TURN_S

    def _cpu_s(self):
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
