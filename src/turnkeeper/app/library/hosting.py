"""Wires a library user's agent and channels to the engine."""

import re
from collections.abc import Sequence
from contextlib import ExitStack

from turnkeeper.app import storage, wiring
from turnkeeper.app.library import Answer, Channel
from turnkeeper.app.library.channel import PlainChannel
from turnkeeper.app.library.function import FunctionAgent
from turnkeeper.app.running import OwnAgent, Wired
from turnkeeper.config import home, settings
from turnkeeper.core.errors import SetupError


async def run(answer: Answer | None, channels: Sequence[Channel]) -> None:
    loaded = settings.load()
    own = OwnAgent("function", FunctionAgent(answer, home.workspace(loaded))) if answer else None
    if not channels:
        from turnkeeper.app.serving import Serving

        await Serving(own, (lambda *_: ((), dict)) if own else None).run()
        return
    if not own and not wiring.is_ready(loaded):
        raise SetupError("No agent was given, and no model is set. Pass one to `run`, or set TURNKEEPER_MODEL.")
    wired = Wired(loaded, own)
    with ExitStack() as stack:
        for channel in channels:
            if not re.fullmatch(r"[\w-]{1,40}", channel.name):
                raise SetupError(f"{channel.name!r} cannot name a channel. Use up to 40 letters, digits and dashes.")
            stack.enter_context(
                home.lock(f"channel-{channel.name}", f"A channel called {channel.name} is running already.")
            )
        await wired.run(
            wired.engine(stack.enter_context(storage.open_store()), [PlainChannel(one) for one in channels])
        )
