"""What an agent is. It takes one step at a time; the driver owns the loop, the inbox and every retry."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from turnkeeper.core.context import Context, Prefix
from turnkeeper.core.record import Call, Response, Result


@dataclass(frozen=True)
class Rights:
    """The least among the senders of a turn's messages."""

    guest: int | None = None  # the person whose subfolder the turn is confined to


@dataclass(frozen=True)
class Brief:
    """All that a step starts from."""

    model: str
    context: Context  # with every steer taken so far
    rights: Rights
    terse: bool = False  # lower the output budget: the window is nearly full


class Step(Protocol):
    """An agent's hold on its turn. A step that a follow-up or a stop has overtaken is cancelled."""

    def show(self, text: Callable[[], str]) -> None:
        """Text is streaming. The callable gives all of it so far, and is called only when a preview is due."""

    async def checkpoint(self, response: Response, warning: str = "") -> None:
        """Commits a response; one without calls ends the turn. The chat gets at most one warning a day."""

    async def start_tool(self, call: Call) -> bool:
        """Commits the call as started. False means that it must not run."""

    async def finish_tool(self, result: Result) -> None: ...


class Agent(Protocol):
    async def step(self, brief: Brief, step: Step) -> None:
        """Runs the context's open calls, or else gets one response and runs its calls. Raises `Failed`."""

    async def summarise(self, model: str, prefix: Prefix, length: int) -> str:
        """In about that many characters at most. Raises `Failed`."""

    async def keep(self, path: str, data: bytes, rights: Rights) -> None:
        """Puts a file where the agent can read it. Raises `OSError`."""
