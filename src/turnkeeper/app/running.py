"""Builds an engine from the settings, and runs it until it is cancelled."""

import asyncio
import ctypes
import re
import resource
import signal
import sys
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from turnkeeper.app import wiring
from turnkeeper.app.agents import Agents
from turnkeeper.app.sign_ins import StoredSignIns
from turnkeeper.config.settings import Settings
from turnkeeper.core.agent import Agent
from turnkeeper.core.channel import Channel
from turnkeeper.core.errors import SetupError
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.conversation.options import Measure
from turnkeeper.engine.engine import Engine
from turnkeeper.plumbing.pools import FairThreads
from turnkeeper.store.db.store import Store

FILES = 10_240  # the most that macOS allows
SWITCH_S = 0.0005

# From glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


@dataclass(frozen=True)
class OwnAgent:
    """An agent that takes the place of the built-in one and of the settings' models."""

    name: str
    agent: Agent


class EngineRunner:
    """Holds the agents and the options for one engine. Making it checks the settings, before any store is opened."""

    def __init__(
        self, settings: Settings, own_agent: OwnAgent | None = None, observe: Callable[[Measure], None] = lambda _: None
    ) -> None:
        if own_agent:
            unset = {"turnkeeper_model": "", "turnkeeper_fallback_models": (), "turnkeeper_agent": BUILTIN}
            settings = settings.model_copy(update=unset)
        self._models = wiring.models(settings)
        self._options = replace(wiring.options(settings, self._models), observe=observe)
        self._agents = Agents(settings, self._models, own_agent.agent if own_agent else None)
        if own_agent:
            name = own_agent.name
            self._options = replace(
                self._options, model=name, objection=lambda _: f"There is only {name} here.", models_of=None
            )

    def build(self, store: Store, channels: Sequence[Channel]) -> Engine:
        self._models.sign_ins = StoredSignIns(store, self._options.mask, time.time)
        engine = Engine(store, self._agents, channels, self._options)
        self._agents.attach(engine.node)
        return engine

    async def run(self, engine: Engine) -> None:
        """Runs the engine, and closes the agents. If it is cancelled, a tool or a send still gets its few seconds."""
        try:
            await self._agents.warm_up()
            running = asyncio.create_task(engine.run())
            try:
                await asyncio.wait([running])  # unlike a plain await, this passes no cancellation on
            finally:
                engine.stop()
                await running
        finally:
            engine.stop()
            await self._agents.close()


def check(settings: Settings) -> None:
    """Raises `SetupError` for whatever would make a gateway refuse these settings. It starts nothing."""
    EngineRunner(settings)


def check_name(name: str, of_what: str) -> None:
    """Refuses a name that could not be part of a lock file's name."""
    if not re.fullmatch(r"[\w-]{1,40}", name):
        raise SetupError(f"{name!r} cannot name a {of_what}. Use up to 40 letters, digits and dashes.")


def until_signalled(work: Coroutine[Any, Any, None]) -> None:
    """Tunes this process for an engine, and runs the work until it ends, or until SIGTERM or SIGINT cancels it."""
    _allow_more_files()
    # While a thread computes, the loop and the store wait this long for the GIL after each system call. A turn makes
    # hundreds of those, so Python's own 5 ms would add seconds to it.
    sys.setswitchinterval(SWITCH_S)
    _return_large_blocks()
    asyncio.run(_cancelled_by_signals(work))


async def _cancelled_by_signals(work: Coroutine[Any, Any, None]) -> None:
    def cancel_once() -> None:
        if not task.cancelling():  # a second signal must not cut the shutdown short
            task.cancel()

    loop = asyncio.get_running_loop()
    loop.set_default_executor(FairThreads())
    task = asyncio.create_task(work)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, cancel_once)
    with suppress(asyncio.CancelledError):
        await task


def _allow_more_files() -> None:
    """Raises the limit on open files. Each turn in flight holds a connection, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < FILES:
        wanted = FILES if hard == resource.RLIM_INFINITY else min(hard, FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _return_large_blocks() -> None:
    """Has glibc give a file's memory back to the system once it is freed. By itself it keeps that for each thread."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 2**20)
        mallopt(_M_TRIM_THRESHOLD, 4 * 2**20)
