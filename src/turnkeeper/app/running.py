"""An engine's life: wired from the settings, and run until it is cancelled."""

import asyncio
import ctypes
import resource
import signal
import sys
import time
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from turnkeeper.app import wiring
from turnkeeper.app.agents import Agents
from turnkeeper.app.sign_ins import StoredSignIns
from turnkeeper.config.settings import Settings
from turnkeeper.core.agent import Agent
from turnkeeper.core.channel import Channel
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.engine import Engine
from turnkeeper.plumbing.pools import FairThreads
from turnkeeper.store.db.store import Store

FILES = 10_240  # the most that macOS allows
SWITCH_S = 0.0005

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@dataclass(frozen=True)
class OwnAgent:
    """In place of the built-in one and the settings' models."""

    name: str
    agent: Agent


class Wired:
    def __init__(self, settings: Settings, own: OwnAgent | None = None) -> None:
        if own:
            unset = {"turnkeeper_model": "", "turnkeeper_fallback_models": (), "turnkeeper_agent": BUILTIN}
            settings = settings.model_copy(update=unset)
        self._models = models = wiring.models(settings)
        self.options = wiring.options(settings, models)
        self.agents = Agents(settings, models, own.agent if own else None)
        if own:
            self.options = replace(self.options, model=own.name, objection=lambda _: f"There is only {own.name} here.")

    def engine(self, store: Store, channels: Sequence[Channel]) -> Engine:
        self._models.sign_ins = StoredSignIns(store, self.options.mask, time.time)
        return Engine(store, self.agents, channels, self.options)

    async def run(self, engine: Engine) -> None:
        """Cancelled, it still gives a tool or a send that is under way its few seconds."""
        try:
            await self.agents.warm_up()
            running = asyncio.create_task(engine.run())
            try:
                await asyncio.wait([running])
            finally:
                engine.stop()
                await running
        finally:
            engine.stop()
            await self.agents.close()


def until_signalled(work: Coroutine[Any, Any, None]) -> None:
    async def main() -> None:
        asyncio.get_running_loop().set_default_executor(FairThreads())
        task = asyncio.create_task(work)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        with suppress(asyncio.CancelledError):
            await task

    # Each turn in flight holds a connection, and the usual limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < FILES else FILES, hard))
    # While a thread computes, the loop and the store wait this long for the GIL after each system call. A turn makes
    # hundreds of those, so Python's own 5 ms would add seconds to it.
    sys.setswitchinterval(SWITCH_S)
    _return_large_blocks()
    asyncio.run(main())


def _return_large_blocks() -> None:
    """Has glibc give a file's memory back to the system once it is freed. By itself it keeps that for each thread."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 2**20)
        mallopt(_M_TRIM_THRESHOLD, 4 * 2**20)
