"""Wires a library user's agent and channels to the engine."""

from collections.abc import Sequence
from contextlib import ExitStack

from turnkeeper.app import storage, wiring
from turnkeeper.app.library import public
from turnkeeper.app.library.channel import LibraryChannel
from turnkeeper.app.library.function import FunctionAgent
from turnkeeper.app.reloading import LiveSettings
from turnkeeper.app.running import EngineRunner, OwnAgent, check_name
from turnkeeper.config import home
from turnkeeper.core.errors import SetupError


async def run(answer: public.Answer | None, channels: Sequence[public.Channel]) -> None:
    live = LiveSettings()
    own_agent = OwnAgent("function", FunctionAgent(answer, home.workspace(live.current))) if answer else None
    if channels:
        await _run_on(channels, own_agent, live)
    else:
        from turnkeeper.app.serving import serve  # a program with its own channels needs no HTTP server

        await serve(own_agent)


async def _run_on(channels: Sequence[public.Channel], own_agent: OwnAgent | None, live: LiveSettings) -> None:
    if not own_agent and not wiring.is_ready(live.current):
        raise SetupError("No agent was given, and no model is set. Pass one to `run`, or set TURNKEEPER_MODEL.")
    runner = EngineRunner(live, own_agent)
    with ExitStack() as stack:
        for channel in channels:
            check_name(channel.name, "channel")
            if_taken = f"A channel called {channel.name} is running already."
            stack.enter_context(home.lock(f"channel-{channel.name}", if_taken))
        store = stack.enter_context(storage.open_store())
        await runner.run(runner.build(store, [LibraryChannel(channel) for channel in channels]))
