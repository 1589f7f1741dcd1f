"""What an agent is. It takes one step at a time; the driver owns the loop, the inbox and every retry."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, Protocol

from turnkeeper.core.acp import AcpSession, SteerRequest, SteerResult
from turnkeeper.core.approval import Option, Question
from turnkeeper.core.context import Context, Prefix
from turnkeeper.core.record import Call, Response, Result
from turnkeeper.core.tool_effects import ToolEffect


class Effort(StrEnum):
    """How long a model should think before it answers."""

    OFF = auto()
    LOW = auto()
    MEDIUM = auto()
    HIGH = auto()


@dataclass(frozen=True)
class Rights:
    """The least among the senders of a turn's messages."""

    guest: int | None = None  # the person whose subfolder the turn is confined to
    group: int | None = None  # in a group, the number of its shared folder; the same in all of its topics and threads
    folder: str = ""  # the one that /cwd chose, if it did


@dataclass(frozen=True)
class Asker:
    """Who sent /undo or /diff, and where."""

    conversation: int
    message: int  # after a crash, the same message is carried out again
    person: int
    admin: bool


@dataclass(frozen=True)
class StepInput:
    """All that a step starts from."""

    model: str
    context: Context  # with every steer taken so far
    rights: Rights
    conversation: int
    link: AcpSession
    command: bool = False  # the one open message is a hosted agent's own command
    terse: bool = False  # lower the output budget: the window is nearly full
    preamble: str = ""  # the system prompt as the session has had it; empty if it is to be made now
    notes: tuple[tuple[int, str], ...] = ()  # for making it, each with its number
    persona: str = ""  # this chat's own
    platform: str = ""  # the name of the conversation's channel
    in_group: bool = False
    effort: Effort | None = None  # None leaves it to the model
    turn: int = 0
    person: int | None = None  # who began the turn


@dataclass(frozen=True)
class Done:
    call: Call
    outcome: Result | ToolEffect
    changes: bool = False  # it may have changed something, so a call that failed may work now
    notices: tuple[str, ...] = ()
    seconds: float = 0  # for which it ran


class Step(Protocol):
    """An agent's hold on its turn. A step that a follow-up or a stop has overtaken is cancelled."""

    def show(self, text: Callable[[], str]) -> None:
        """Text is streaming. The callable gives all of it so far, and is called only when a preview is due."""

    async def checkpoint(self, response: Response, warnings: Sequence[str] = (), preamble: str = "") -> None:
        """Commits a response; one without calls ends the turn. The chat gets each warning once a day at most.

        A response with neither text nor calls says that the answer was given before the last calls.
        """

    async def start_tool(self, call: Call, question: Question | None = None) -> bool:
        """Commits the call as started. False means that it must not run, or not until the question is answered."""

    async def finish_tool(self, done: Done) -> None: ...

    def progress(self, line: Callable[[], str]) -> None:
        """Keeps one line in the chat up to date, as `show` does a preview."""

    # For a hosted agent.

    async def started(self, how: str, **link: Any) -> None:
        """It is running now, with these changes to its link. Ends the step."""

    async def prompt(self) -> bool:
        """Commits the prompt before it is written. False means that more has come, and the step is over."""

    async def remark(self, text: str, tool: str) -> None:
        """It called a tool, after saying that."""

    async def answer_earlier(self, text: str, later: int) -> None:
        """The answer to all but that many of the last steers, for which it has begun a turn of its own."""

    async def next_offer(self) -> SteerRequest:
        """Waits for a steer. It must be resolved before the next, and before the checkpoint."""

    async def first_refusal(self) -> None: ...

    async def resolve(self, uptake: SteerResult, refusals: int = 0) -> None: ...

    # These work after the step has ended too.

    async def ask(self, question: Question) -> Option | None:
        """Waits for an admin. Expired or withdrawn, it is denied; None if there is no option for that."""

    async def aside(self, text: str) -> None:
        """Records and delivers what it said outside a prompt."""

    async def tell(self, text: str) -> None:
        """A notice."""

    async def relink(self, **changes: Any) -> None: ...


class Agent(Protocol):
    async def step(self, step_input: StepInput, step: Step) -> None:
        """Runs the context's open calls, or else gets one response and runs its calls. Raises `Failed`."""

    async def summarise(self, model: str, prefix: Prefix, length: int) -> str:
        """In about that many characters at most. Raises `Failed`."""

    async def keep(self, path: str, data: bytes, rights: Rights) -> None:
        """Puts a file where the agent can read it. Raises `OSError`."""

    async def undo(self, asker: Asker) -> str:
        """Restores the files that the last turn changed, and returns what to tell the chat."""

    async def diff(self, asker: Asker) -> str:
        """Returns the changes that `undo` would take back."""

    async def halt(self, conversation: int) -> None:
        """Ends whatever it is doing there between turns."""

    async def sessions(self, link: AcpSession) -> list[tuple[str, str]]:
        """The ids and titles of the sessions that it keeps itself in that folder. Raises `Failed`."""


AgentFor = Callable[[str], Awaitable[Agent]]  # by a turn's model
