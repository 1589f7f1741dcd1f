"""Says what a tool is. To add one, write a subclass of `Tool` and list it in `registry`."""

import asyncio
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from inspect import cleandoc
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from turnkeeper.agents.builtin.instructions import Instructions
from turnkeeper.agents.builtin.mcp.server import Servers
from turnkeeper.agents.builtin.sandbox import unsettled
from turnkeeper.agents.builtin.sandbox.approved import KnownChanges
from turnkeeper.agents.builtin.sandbox.pausing import ConfinedJobs
from turnkeeper.agents.builtin.skills.shelf import Skills
from turnkeeper.agents.builtin.tools.provider_search import ProviderSearch
from turnkeeper.agents.builtin.undo.changes import Changes
from turnkeeper.agents.builtin.undo.copies import Copies
from turnkeeper.agents.builtin.undo.states import Author
from turnkeeper.agents.workspace import Workspace
from turnkeeper.core.agent import Rights
from turnkeeper.core.approval import Question
from turnkeeper.core.record import File
from turnkeeper.core.rules import Rule
from turnkeeper.core.text import Mask
from turnkeeper.core.tool_effects import ToolEffect
from turnkeeper.core.tool_facts import Fetches, Searches, Trace
from turnkeeper.core.turn_agent import BUILTIN

if TYPE_CHECKING:  # it is loaded only if the browser is turned on
    from turnkeeper.agents.builtin.browser.browsers import Browsers

OUTPUT_CHARS = 16_000
PICTURES = 4  # in one result


class ToolError(Exception):
    """A call has failed. The text becomes the call's result, marked as an error."""


@dataclass(frozen=True)
class Illustrated:
    """A result that may have pictures, which the model is shown with its text."""

    text: str
    pictures: tuple[File, ...] = ()
    error: bool = False


@dataclass(frozen=True)
class ToolSettings:
    """What the settings decide for the tools."""

    instructions: Instructions
    name: str = BUILTIN  # of the built-in agent that has these settings
    builtins: tuple[str, ...] = (BUILTIN,)  # the names of them all
    delegates: tuple[str, ...] = ()  # the others to which it may hand a task unasked
    others_skills: tuple[Skills, ...] = ()  # whose keys this agent's commands must not inherit
    others_workspaces: tuple[Path, ...] = ()  # which stay hidden even within an allowed folder
    disabled: frozenset[str] = frozenset()
    guest_grants: frozenset[str] = frozenset()
    mask: Mask = field(default_factory=Mask)
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)  # the user's, without what is ours
    shell_allow: tuple[Rule, ...] = ()
    shell_timeout_s: float = 120
    shell_memory_mb: int = 2048
    sandbox: Literal["auto", "workspace", "off"] = "auto"
    fetch_allow: tuple[str, ...] = ()
    fetch_trust: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()  # that an admin's turn may work in, besides the workspace
    agents: Mapping[str, str] = field(default_factory=dict)  # each ACP agent's folder, by the agent's name
    searxng_url: str = ""
    brave_key: str = field(default="", repr=False)
    mcp: Servers | None = None
    browsers: "Browsers | None" = None
    confined_jobs: ConfinedJobs = field(default_factory=ConfinedJobs)  # of all agents, since they may share a folder
    known_steps: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # for `known_changes`, by the agent

    @cached_property
    def copies(self) -> Copies:
        return Copies(self.instructions.home, agent=self.name)

    @cached_property
    def known_changes(self) -> KnownChanges:
        return KnownChanges(self.instructions, self.known_steps.setdefault(self.name, []))

    def workspace(self, base: Path, rights: Rights) -> Workspace:
        """Returns what a turn with these rights may reach, given the real path of the whole workspace."""
        return Workspace(
            base,
            rights,
            folders=map(Path, self.folders),
            instruction_places=lambda: self.instructions.places,
            hidden=lambda: (*self.instructions.hidden(base), *self.others_workspaces),
            is_in_reach=lambda folder: unsettled.is_in_reach(self.instructions.home, folder),
        )


async def _never() -> None:
    await asyncio.Event().wait()


@dataclass(frozen=True)
class ToolContext:
    """What one step's tools work with."""

    settings: ToolSettings
    rights: Rights
    workspace: Workspace
    notices: list[str] = field(default_factory=list)  # for the chat; they are committed with the next result
    author: Author = field(default_factory=Author)
    should_make_way: Callable[[], Awaitable[None]] = _never  # as in `BuiltinStep`
    in_job: bool = False
    search: ProviderSearch | None = None  # if the provider of the step's model has one
    conversation: int = 0  # a job has one of its own, whereas its author names its chat
    for_acp: bool = False  # it is an ACP agent that calls

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.settings.copies, self.workspace, self.author)


class Tool(BaseModel):
    """The declaration of one tool. An instance is one call of it.

    A subclass's docstring is the description that the model is given, and its fields are the tool's arguments.
    """

    model_config = ConfigDict(defer_build=True)

    tool: ClassVar[str]  # the name by which the model calls it
    read_only: ClassVar[bool] = False  # it changes nothing, so it may run beside other such tools
    guest_grant: ClassVar[str | None] = None  # a guest has the tool only if TURNKEEPER_GUEST_GRANTS lists this word
    for_acp: ClassVar[bool] = False  # an ACP agent has it too
    admins_only: ClassVar[bool] = False  # no grant gives it to a guest
    trace: ClassVar[Trace | None] = None  # None if it only reads here, or if the chat is told in another way
    web_use: ClassVar[Fetches | Searches | None] = None  # an address in its result may be fetched without asking
    only_saves: ClassVar[bool] = False  # its result is no news, so what the model said with the call can be the answer

    @classmethod
    def is_set_up(cls, settings: ToolSettings) -> bool:
        """Returns whether the settings give the tool what it needs. If they do not, no turn has it."""
        return True

    @classmethod
    def is_usable(cls, context: ToolContext) -> bool:
        """Returns whether this step can have the tool. Only a tool that depends on the step's model overrides it."""
        return cls.is_set_up(context.settings)

    @classmethod
    def description(cls, settings: ToolSettings) -> str:
        """Returns what the model is told. It must not change between requests, or the provider's cache is lost."""
        return cleandoc(cls.__doc__ or "")

    @property
    def subject(self) -> str:
        """The first argument's value, which the progress line shows."""
        return str(next(iter(vars(self).values()), ""))

    def file_bytes(self, context: ToolContext) -> int:
        """Returns the size of the file that the call will hold in memory, so that large ones can take turns."""
        return 0

    async def question(self, context: ToolContext) -> Question | None:
        """Returns what must be approved first, if anything. It must have no effect: it is run again after the wait."""
        return None

    @abstractmethod
    async def run(self, context: ToolContext) -> str | Illustrated | ToolEffect:
        """Carries out the call. Raises `ToolError`, `ValueError` or `OSError`. A stop or a shutdown cancels it."""
