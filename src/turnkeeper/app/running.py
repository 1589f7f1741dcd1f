"""Builds an engine from the settings, runs it until it is cancelled, and swaps new settings into it meanwhile."""

import asyncio
import re
import resource
import signal
import sys
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from zlib import crc32

from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.sandbox import unsettled
from turnkeeper.agents.builtin.tools.shell_command import about_put_back
from turnkeeper.app import platforms, wiring
from turnkeeper.app.agent_set import AgentSet
from turnkeeper.app.agents import Agents
from turnkeeper.app.platforms import Bots
from turnkeeper.app.reloading import LiveSettings, Swap
from turnkeeper.config import home
from turnkeeper.config.channel_declaration import Platform
from turnkeeper.config.settings import Settings
from turnkeeper.core.agent import Agent
from turnkeeper.core.channel import Channel
from turnkeeper.core.errors import SetupError
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.conversation.options import Measure, Options
from turnkeeper.engine.engine import Engine
from turnkeeper.engine.runtime.node import EXPECTED, Node
from turnkeeper.plumbing import allocator, collector
from turnkeeper.plumbing.pools import FairThreads
from turnkeeper.store.db.store import Store
from turnkeeper.store.sign_ins import StoredSignIns

FILE_LIMITS = (65_536, 10_240)  # the second is for a macOS that refuses more
SWITCH_S = 0.0005

_CUT_OFF = (
    "A kill or a power cut has interrupted a command. {} "
    "If you made such a change yourself since then, rename your version back."
)


@dataclass(frozen=True)
class OwnAgent:
    """An agent that takes the place of the built-in one and of the settings' models."""

    name: str
    agent: Agent


class EngineRunner:
    """Runs one engine, and keeps it on the settings that are in force.

    Making it checks the settings, before any store is opened. `with_bots` adds a channel for each chat platform.
    """

    def __init__(
        self,
        live: LiveSettings,
        own_agent: OwnAgent | None = None,
        observe: Callable[[Measure], None] = lambda _: None,
        *,
        with_bots: bool = False,
        now: Callable[[], float] = time.time,
    ) -> None:
        self._live = live
        self._own_agent = own_agent
        self._observe = observe
        self._with_bots = with_bots
        self._now = now
        settings = self._for_agents(live.current)
        models = wiring.models(settings, now)
        self._first_options = self._options(settings, models)
        self._agents = Agents(settings, models, own_agent.agent if own_agent else None)
        self._bots = platforms.bots(platforms.in_use(settings)) if with_bots else Bots()
        self._fixed_channels: Sequence[Channel] = ()
        self._winding_down: dict[Platform, asyncio.Task[None]] = {}  # the bots that a change has replaced or removed
        self._put_back: list[str] = []  # a sentence for each guarded file that was put back at the start
        self.after_change: Callable[[Settings], Awaitable[None]] | None = None  # is given the earlier settings

    def build(self, store: Store, channels: Sequence[Channel]) -> Engine:
        self._fixed_channels = channels
        self._agents.current.models.sign_ins = StoredSignIns(store, self._first_options.mask, self._now)
        engine = Engine(store, self._agents, self._channels(), self._first_options, self._now)
        self._agents.attach(engine.node)
        self._live.prepare = partial(self._prepare, engine)
        self._live.tell_admins = partial(_tell_admins, engine.node)
        return engine

    async def run(self, engine: Engine) -> None:
        """Runs the engine, and closes the agents. If it is cancelled, a tool or a send still gets its few seconds."""
        watching = engine.node.spawn(self._watch(engine), "watching the settings")
        warming = engine.node.spawn(self._warm_up(), "loading the agent")  # while the channels connect
        running = asyncio.create_task(self._put_back_and_run(engine))
        try:
            self._agents.start_upkeep()
            await asyncio.wait([running])  # unlike a plain await, this passes no cancellation on
        finally:
            watching.cancel()
            warming.cancel()
            engine.stop()
            try:
                await running
            finally:
                await self._close()

    async def _put_back_and_run(self, engine: Engine) -> None:
        """Runs the engine once the guarded files of commands that were cut off are back, so that no turn obeys one."""
        folder = home.prepare()
        if unsettled.has_abandoned(folder):
            self._put_back = await asyncio.to_thread(unsettled.put_back_abandoned, folder)
        await engine.run()

    async def _warm_up(self) -> None:
        try:
            await self._agents.warm_up()
        finally:
            collector.resume()
            allocator.return_free_memory()  # which the imports have left behind

    async def _watch(self, engine: Engine) -> None:
        await engine.joined.wait()
        if self._put_back:
            await self._live.warn(_CUT_OFF.format(about_put_back(self._put_back)))
        for fault in self._bots.plugin_faults:
            await self._live.warn(fault)
        await self._live.watch()

    def _prepare(self, engine: Engine, settings: Settings) -> Swap:
        """Builds all that the new settings call for, beside what is in use. It runs in a thread."""
        settings = self._for_agents(settings)
        earlier = self._agents.current
        models = earlier.models.successor(wiring.models(settings, self._now))
        models.sign_ins = models.sign_ins or StoredSignIns(engine.node.store, settings.mask, self._now)
        options = self._options(settings, models)
        agents = AgentSet(settings, models, self._own_agent.agent if self._own_agent else None, earlier)
        bots = platforms.bots(platforms.in_use(settings), self._bots.working) if self._with_bots else Bots()
        return partial(self._swap, engine, options, agents, bots)

    async def _swap(self, engine: Engine, options: Options, agents: AgentSet, bots: Bots) -> None:
        node = engine.node
        await self._agents.get_ready_for(agents, node)
        if node.stopping.is_set():  # the next engine is built from the new settings
            return
        # Nothing is awaited here, so no task sees some of the old settings with some of the new.
        gone = [bot.channel for bot in self._bots.working if bot not in bots.working]
        new_faults = [fault for fault in bots.plugin_faults if fault not in self._bots.plugin_faults]
        earlier, self._bots = self._agents.current.settings, bots
        self._agents.swap(agents, node)
        engine.reconfigure(options, self._channels())
        for channel in gone:
            self._winding_down[channel] = node.spawn(self._close_when_unused(engine, channel), "closing a bot")
        for fault in new_faults:
            await self._live.warn(fault)
        if self.after_change:
            with suppress(*EXPECTED), node.reporting("following a change of settings"):
                await self.after_change(earlier)

    async def _close_when_unused(self, engine: Engine, channel: Platform) -> None:
        await engine.wind_down(channel)
        await channel.close()
        del self._winding_down[channel]

    async def _close(self) -> None:
        for task in self._winding_down.values():
            task.cancel()
        try:
            await self._agents.close()
        finally:
            for channel in [*self._winding_down, *(bot.channel for bot in self._bots.working)]:
                await channel.close()

    def _channels(self) -> list[Channel]:
        return [*self._fixed_channels, *(bot.channel for bot in self._bots.working)]

    def _for_agents(self, settings: Settings) -> Settings:
        unset = {"turnkeeper_model": "", "turnkeeper_fallback_models": (), "turnkeeper_agent": BUILTIN}
        return settings.model_copy(update=unset) if self._own_agent else settings

    def _options(self, settings: Settings, models: Models) -> Options:
        options = replace(wiring.options(settings, models), observe=self._observe)
        if self._own_agent:
            name = self._own_agent.name
            return replace(options, model=name, objection=lambda _: f"There is only {name} here.", models_of=None)
        return options


async def _tell_admins(node: Node, text: str) -> None:
    """Tells them once, however many nodes find the same."""
    await node.tell_admins(f"settings {crc32(text.encode())}", text)


def check(settings: Settings) -> None:
    """Raises `SetupError` for whatever would make a gateway refuse these settings. It starts nothing."""
    models = wiring.models(settings)
    wiring.options(settings, models)
    AgentSet(settings, models)
    platforms.channels(settings)


def check_name(name: str, of_what: str) -> None:
    """Refuses a name that could not be part of a lock file's name."""
    if not re.fullmatch(r"[\w-]{1,40}", name):
        raise SetupError(f"{name!r} cannot name a {of_what}. Use up to 40 letters, digits and dashes.")


def until_signalled(work: Coroutine[Any, Any, None]) -> None:
    """Tunes this process for an engine, and runs the work until it ends, or until SIGTERM or SIGINT cancels it."""
    _allow_more_files()
    collector.spare_crowds()
    # While a thread computes, the loop and the store wait this long for the GIL after each system call. A turn makes
    # hundreds of those, so Python's own 5 ms would add seconds to it.
    sys.setswitchinterval(SWITCH_S)
    allocator.return_large_blocks()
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
    for limit in FILE_LIMITS:
        wanted = limit if hard == resource.RLIM_INFINITY else min(hard, limit)
        with suppress(ValueError, OSError):
            if soft != resource.RLIM_INFINITY and soft < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return
