"""What an agent can do with its turn during one step.

The engine hands each step one of these objects. Every method that commits something fails once the turn has gone on
without the step, and such a step is then cancelled.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from turnkeeper.core.acp import SteerRequest, SteerResult
from turnkeeper.core.approval import Option, Question
from turnkeeper.core.meter import Meter
from turnkeeper.core.record import Call, Response, Result
from turnkeeper.core.tool_effects import ToolEffect


@dataclass(frozen=True)
class Done:
    """A tool call that has finished."""

    call: Call
    outcome: Result | ToolEffect
    changes: bool = False  # it may have changed something, so a call that failed may work now
    notices: tuple[str, ...] = ()
    seconds: float = 0  # for which it ran


class Step(Protocol):
    """What every agent can do."""

    def show(self, text: Callable[[], str]) -> None:
        """Starts a preview. The callable returns all the text so far, and is called only when an update is due."""

    def progress(self, line: Callable[[], str]) -> None:
        """Keeps one line in the chat up to date, as `show` does a preview."""

    async def checkpoint(self, response: Response, warnings: Sequence[str] = (), system_prompt: str = "") -> None:
        """Commits a response. One without calls ends the turn. The chat gets each warning once a day at most.

        A response with neither text nor calls says that the answer was given before the last calls.
        """

    @property
    def meter(self) -> Meter:
        """Takes the step's requests that get no checkpoint."""


class BuiltinStep(Step, Protocol):
    """Adds what the built-in agent needs, whose tool calls the engine approves and records."""

    async def start_tool(self, call: Call, question: Question | None = None) -> bool:
        """Commits the call as started. Returns False if it must not run, or not until the question is answered."""

    async def finish_tool(self, done: Done) -> None:
        """Commits the call's result, together with any effect that it asks of the gateway."""

    async def should_make_way(self) -> None:
        """Returns once a follow-up is waiting behind the running command, and that may become a job."""


class AcpStep(Step, Protocol):
    """Adds what an ACP agent needs, which runs its own tools and can speak between turns."""

    async def started(self, how: str, **changes: Any) -> None:
        """Commits that the agent is running, with these changes to its `AcpSession`. This ends the step."""

    async def prompt(self) -> bool:
        """Commits the prompt before it is written. Returns False if more has come, which ends the step."""

    async def remark(self, text: str, tool: str) -> None:
        """Delivers what the agent said before it called that tool."""

    async def answer_earlier(self, text: str, later: int) -> None:
        """Delivers the answer to all but that many of the last steers, for which the agent began a turn of its own."""

    async def next_offer(self) -> SteerRequest:
        """Waits for a steer. It must be resolved before the next one, and before the checkpoint."""

    async def first_refusal(self) -> None:
        """Records that the agent has turned the steer down for now."""

    async def resolve(self, result: SteerResult, refusals: int = 0) -> None:
        """Commits what became of the steer."""

    # The methods below still work after the step has ended.

    async def ask(self, question: Question) -> Option | None:
        """Waits for an admin's choice. If none comes, returns the option that denies it, or None if there is none."""

    async def approve_tool(self, call: Call, question: Question) -> Result | None:
        """Asks about a call of one of the gateway's tools. Returns the call's result if it must not run."""

    async def finish_tool(self, done: Done) -> Result:
        """Commits any effect that a call of one of the gateway's tools asks for, and returns the call's result."""

    async def aside(self, text: str) -> None:
        """Records and delivers what the agent said outside a prompt."""

    async def tell(self, text: str) -> None:
        """Sends the chat a notice in the gateway's own voice."""

    async def update_session(self, **changes: Any) -> None:
        """Commits changes to the `AcpSession`, unless the conversation has left it."""
