"""What the engine asks of an agent. An agent takes one step at a time; the engine owns the loop and every retry."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Protocol

from turnkeeper.core.acp import AcpSession
from turnkeeper.core.approval import Inquiry
from turnkeeper.core.context import Context, Prefix
from turnkeeper.core.extensions import Extensions
from turnkeeper.core.meter import Meter
from turnkeeper.core.record import Entry
from turnkeeper.core.shell import Command, CommandLine
from turnkeeper.core.sign_in import McpSignIns
from turnkeeper.core.steps import AcpStep, BuiltinStep
from turnkeeper.core.turn_agent import BUILTIN


class Effort(StrEnum):
    """How long a model should think before it answers."""

    OFF = auto()
    LOW = auto()
    MEDIUM = auto()
    HIGH = auto()


@dataclass(frozen=True)
class Rights:
    """What a turn may reach, which is the least that any sender of its messages may."""

    guest: int | None = None  # from `guest_key`; it names the subfolder that the turn is confined to
    group: int | None = None  # in a group, the number of its shared folder; the same in all of its topics and threads
    folder: str = ""  # the one that /cwd chose, if it did
    belongs_to: str = BUILTIN  # the built-in agent whose workspace it has


def guest_key(guests: set[int | None], conversation_id: int) -> int | None:
    """Returns the number under which the files and tool results of those guests' turn are kept, if it has guests.

    One guest has their own id. Several together get a number that is no person's id, so that none of them reaches
    what is another's alone.
    """
    if len(guests) > 1:
        return -conversation_id
    return next(iter(guests), None)


@dataclass(frozen=True)
class Asker:
    """Who sent a slow command such as /undo, and where."""

    conversation: int
    message: int  # after a crash, the same message is carried out again
    person: int
    admin: bool


@dataclass(frozen=True)
class StepInput:
    """All that a step starts from."""

    model: str  # for an ACP agent, its label
    context: Context  # with every steer taken so far
    rights: Rights
    conversation: int
    chat: int  # the same, except in a job, where it is the conversation that has the job's people
    link: AcpSession
    command: bool = False  # the one open message is an ACP agent's own command
    terse: bool = False  # lower the output budget: the window is nearly full
    system_prompt: str = ""  # as the session has had it; empty if it is to be made now
    notes: tuple[tuple[int, str], ...] = ()  # for making it, or for an ACP agent; each with its number
    persona: str = ""  # this chat's own
    platform: str = ""  # the name of the conversation's channel
    in_group: bool = False
    effort: Effort | None = None  # None leaves it to the model
    turn: int = 0
    person: int | None = None  # who began the turn

    @property
    def in_job(self) -> bool:
        return self.chat != self.conversation


class KeepsFiles(Protocol):
    """What every agent does with the files in its workspace."""

    async def keep(self, path: str, data: bytes, rights: Rights) -> None:
        """Puts a file where the agent can read it. Raises `OSError`."""

    async def undo(self, asker: Asker) -> str:
        """Restores the files that the last turn changed, and returns what to tell the chat."""

    async def diff(self, asker: Asker) -> str:
        """Returns the changes that `undo` would take back."""


class Agent(KeepsFiles, Protocol):
    """The built-in agent, or a library user's function in its place."""

    async def step(self, step_input: StepInput, step: BuiltinStep) -> None:
        """Runs the context's open calls, or else gets one response and runs its calls. Raises `Failed`."""

    async def summarise(self, model: str, prefix: Prefix, length: int, meter: Meter) -> str:
        """Returns a summary of about that many characters at most. Raises `Failed`."""

    async def notes(self, model: str, talk: Sequence[Entry], known: Sequence[str], meter: Meter) -> list[str]:
        """Returns the notes that are worth keeping from that talk, besides the known ones. Raises `Failed`."""

    async def explain(self, model: str, inquiry: Inquiry, meter: Meter) -> str:
        """Answers a question about a request, or returns "" if it is about something else. Raises `Failed`."""

    async def check(self, line: CommandLine, rights: Rights, chat: int, person: int, schedule: int) -> Command:
        """Returns a schedule's check, which has yet to be started. Raises `ValueError` if it cannot be run."""


class AcpAgents(KeepsFiles, Protocol):
    """Runs the ACP agents' processes. The `AcpSession` says which agent is meant."""

    async def step(self, step_input: StepInput, step: AcpStep) -> None:
        """Starts the agent if it is cold, or else sends it one prompt. Raises `Failed`."""

    async def halt(self, conversation: int) -> None:
        """Ends whatever the conversation's agent is doing between turns."""

    def release(self, conversation: int) -> None:
        """Ends the agent's process of a job, or of a deleted chat. No step may be running there."""

    async def sessions(self, link: AcpSession) -> list[tuple[str, str]]:
        """Returns the ids and titles of the sessions that the agent itself keeps in that folder. Raises `Failed`."""


class Agents(Protocol):
    """The agents of one process."""

    def builtin(self, name: str) -> Agent:
        """Returns the built-in agent of that name, which must be set up."""

    @property
    def sign_ins(self) -> McpSignIns | None:
        """None if no MCP server is set up."""

    async def extensions(self) -> Extensions:
        """Returns the skills and the MCP servers as they now are. Their code is loaded at the first call."""

    async def acp(self) -> AcpAgents:
        """Returns the ACP agents, whose code is loaded at the first call."""

    def release(self, conversation: int) -> None:
        """Ends the ACP agent's process of that conversation, if it has one. It loads no code."""
