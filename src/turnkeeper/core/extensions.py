"""Skills and MCP servers, as an operator sees and changes them while the gateway runs. The field names are public."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

# A server starts when it is first needed, and is idle until then. One that is pending is in the files, and the
# gateway has yet to put those in force.
ServerState = Literal["disabled", "pending", "idle", "starting", "running", "needs_sign_in", "failed"]


@dataclass(frozen=True)
class SkillSummary:
    name: str
    description: str
    needs: str  # all that it declares
    obstacle: str  # a sentence on what it lacks here, or on why it cannot be read; empty if it can run


@dataclass(frozen=True)
class SkillWanted:
    agent: str
    source: str  # a folder, an archive, or the address of an archive or a repository
    names: Sequence[str] = ()  # none stands for all that the source has


@dataclass(frozen=True)
class SkillOffer:
    """What someone should read before they agree to install a skill."""

    lines: list[str]
    checksum: str


@dataclass(frozen=True)
class ToolSummary:
    name: str
    description: str
    read_only: bool
    trusted: bool  # it runs without a request for approval


@dataclass(frozen=True)
class ServerSummary:
    name: str
    file: str  # that sets it
    where: str  # its host or its program
    agents: list[str]  # that have it
    state: ServerState
    fault: str
    sign_in: str  # whether it is signed in, in words; empty if it has no use for that
    has_tokens: bool
    tools: list[ToolSummary]  # as it last listed them


class Extensions(Protocol):
    """What cannot be done raises `SetupError` or `SignInError`. A change returns the words that announce it."""

    async def skills(self, agent: str) -> list[SkillSummary]:
        """Returns that built-in agent's skills, including those that cannot be read."""

    async def offer_skills(self, wanted: SkillWanted) -> list[SkillOffer]:
        """Reads the source, and installs nothing."""

    async def install_skills(self, wanted: SkillWanted, checksums: Sequence[str]) -> str:
        """Installs the skills, if they still are those that were offered with these checksums."""

    async def remove_skill(self, agent: str, name: str) -> str:
        """Sets the skill's folder aside."""

    async def servers(self) -> list[ServerSummary]:
        """Returns the MCP servers, and starts none."""

    async def add_server(self, name: str, target: str, keys: str) -> str:
        """Saves a server. `target` is an address or a command line, and `keys` has a header or a variable a line."""

    async def remove_server(self, name: str) -> str:
        """Signs out of the server, and removes it with its secrets."""

    async def start_server(self, name: str) -> str:
        """Starts the server unless it is running, so that its tools become known."""

    async def sign_in_link(self, name: str) -> str:
        """Returns a new link on which an admin approves the access."""

    async def sign_out(self, name: str) -> str:
        """Erases the server's tokens."""
