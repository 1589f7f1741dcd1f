"""The demo's switches, and a story for each failure that other gateways are known for."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from turnkeeper.channels.web import Web
from turnkeeper.core.channel import Content
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.demo.model import JOB_CRASH, ScriptedModels
from turnkeeper.engine.gateway import Gateway

SLOW_START = "slow_start"
COLD = "cold"  # the name of the agent that starts slowly


@dataclass(frozen=True)
class Switch:
    label: str
    hint: str


SWITCHES = {
    SLOW_START: Switch("Slow start", "This chat goes to a scripted ACP agent that takes 6 s to start"),
    "rate_limit": Switch("Rate limit", "The next request gets a 429, and is told to wait 8 s"),
    "outage": Switch("Outage", "Every request gets a 503 until you switch this off"),
    "overflow": Switch("Overflow", "The next request is refused as too long"),
    "crash": Switch("Crash", "The server is killed with SIGKILL in the middle of the next answer"),
}


@dataclass(frozen=True)
class Stage:
    """The chat in which a story plays."""

    gateway: Gateway
    web: Web
    models: ScriptedModels
    chat: str

    async def switch(self, name: str, *, on: bool = True) -> None:
        if name == SLOW_START:
            await self.send(f"/agent {COLD if on else BUILTIN}")
        elif on:
            self.models.on.add(name)
            if SLOW_START in await self.switched_on():  # the other faults are the model's, which that agent never asks
                await self.switch(SLOW_START, on=False)
        else:
            self.models.on.discard(name)

    async def switched_on(self) -> set[str]:
        """Returns the switches that hold for this chat. Its agent is in the rows, and so outlives a crash."""
        chosen = await self.gateway.choices(self.web.address(self.chat))
        return {SLOW_START} if chosen.agent == COLD else set(self.models.on)

    async def send(self, text: str, then_s: float = 0) -> None:
        """Sends a message, and then waits for so many seconds."""
        incoming = self.web.incoming(self.chat, uuid4().hex, Content(text), self.gateway.now())
        await self.gateway.submit(incoming)
        await asyncio.sleep(then_s)

    async def rest(self) -> None:
        """Waits until everything is answered, and a moment more."""
        async with aclosing(self.gateway.follow(self.web, self.web.address(self.chat), 0)) as batches:
            async for batch in batches:
                if not (batch.status.running or batch.status.waiting):
                    break
        await asyncio.sleep(1)


@dataclass(frozen=True)
class Story:
    title: str
    text: str
    play: Callable[[Stage], Coroutine[Any, Any, None]]


async def _late_follow_up(stage: Stage) -> None:
    await stage.send("Which files do you have?", then_s=3.8)
    await stage.send("A follow-up, just as that answer ends.")


async def _outage(stage: Stage) -> None:
    await stage.switch("outage")
    for text in ("The model is down, but I do not know that.", "Are you there?", "Hello?"):
        await stage.send(text, then_s=4)
    await stage.switch("outage", on=False)


async def _cold_start(stage: Stage) -> None:
    await stage.switch(SLOW_START)
    await stage.send("Fix the failing test.", then_s=2.5)
    await stage.send("And leave the public API alone.")
    await stage.rest()
    await stage.switch(SLOW_START, on=False)


async def _rate_limit_and_overflow(stage: Stage) -> None:
    await stage.switch("rate_limit")
    await stage.send("This message meets a 429. " + "It is also long, so that there is a history to summarise. " * 3)
    await stage.rest()
    await stage.switch("overflow")
    await stage.send("And this one overflows the context.")


async def _crash(stage: Stage) -> None:
    await stage.switch("crash")
    await stage.send("The server dies while it answers this.")


async def _crash_in_a_job(stage: Stage) -> None:
    await stage.switch(JOB_CRASH)
    await stage.send("Have a sub-agent look through the workspace.")
    await stage.rest()
    await stage.send("/jobs")


STORIES = {
    "follow_up": Story("A late follow-up", "It is not dropped, and nothing is answered twice.", _late_follow_up),
    "outage": Story("Messages during an outage", "One schedule of retries, one notice, one answer.", _outage),
    "cold_start": Story("A follow-up during a cold start", "It is held, and then joins the same turn.", _cold_start),
    "errors": Story(
        "A 429, then an overflow", "Neither loses a message, or wedges the chat.", _rate_limit_and_overflow
    ),
    "crash": Story("A crash", "The turn goes on after the restart, in the same reply.", _crash),
    "job": Story(
        "A crash during a sub-agent's work", "It goes on from its last step, and reports once.", _crash_in_a_job
    ),
}
