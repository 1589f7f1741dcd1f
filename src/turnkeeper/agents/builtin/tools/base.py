"""What a tool is. Each class is a tool's arguments, and its docstring is what the model is told."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from turnkeeper.agents.builtin.instructions import Instructions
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

if TYPE_CHECKING:
    from turnkeeper.agents.builtin.mcp import Servers

OUTPUT_CHARS = 16_000
PICTURES = 4  # in one result


class ToolError(Exception):
    """Its text is the result, marked as an error."""


@dataclass(frozen=True)
class Illustrated:
    """A result that may have pictures, which the model is shown with its text."""

    text: str
    pictures: tuple[File, ...] = ()
    error: bool = False


@dataclass(frozen=True)
class ToolSettings:
    """What the settings decide for the tools."""

    standing: Instructions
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
    searxng_url: str = ""
    brave_key: str = field(default="", repr=False)
    mcp: "Servers | None" = None

    @cached_property
    def copies(self) -> Copies:
        return Copies(self.standing.home)

    def workspace(self, base: Path, rights: Rights) -> Workspace:
        """Returns what a turn with these rights may reach, given the real path of the whole workspace."""
        standing, folders = self.standing, map(Path, self.folders)
        return Workspace(base, rights, lambda: standing.places, folders=folders, hidden=lambda: standing.hidden(base))


@dataclass(frozen=True)
class ToolContext:
    """What one step's tools work with."""

    equipment: ToolSettings
    rights: Rights
    workspace: Workspace
    notices: list[str] = field(default_factory=list)  # for the chat; they are committed with the next result
    author: Author = field(default_factory=Author)

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.equipment.copies, self.workspace, self.author)

    def grants(self, right: str) -> bool:
        return self.rights.guest is None or right in self.equipment.guest_grants


class Tool(BaseModel):
    model_config = ConfigDict(defer_build=True)

    tool: ClassVar[str]  # its name
    read_only: ClassVar[bool] = False  # so it may run beside others that are

    @classmethod
    def offered(cls, kit: ToolContext) -> bool:
        return True

    @classmethod
    def description(cls, kit: ToolContext) -> str:
        """It must not change between requests, or the provider's cache is lost."""
        return cls.__doc__ or ""

    @property
    def subject(self) -> str:
        """For the progress line."""
        return str(next(iter(vars(self).values()), ""))

    def file_bytes(self, kit: ToolContext) -> int:
        """Returns the size of the file that the call will hold in memory, so that large ones can take turns."""
        return 0

    async def question(self, kit: ToolContext) -> Question | None:
        """What an admin must approve first. It has no effect, since it is asked again after the wait."""
        return None

    @abstractmethod
    async def run(self, kit: ToolContext) -> str | Illustrated | ToolEffect:
        """Raises `ToolError`, `ValueError` or `OSError`. A stop or a shutdown cancels it."""
