"""What the engine knows of a shell command that is a job's. The built-in agent runs it, and the engine watches."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class CommandLine:
    """A command as it is stored."""

    text: str
    unconfined: bool = False


@dataclass(frozen=True)
class CommandEnd:
    """How a command ended."""

    output: str  # masked, and short enough for a model
    failure: str = ""  # such as "exited with status 2"; empty if it succeeded
    digest: str = ""  # of all of its output
    notices: tuple[str, ...] = ()  # for the chat


class Command(Protocol):
    """A command's process. It runs once at most, and dies with the gateway."""

    def output_so_far(self) -> str:
        """Returns the end of its output, masked."""

    def take_notices(self) -> tuple[str, ...]:
        """Returns what the chat should be told before the command's end. Each notice is given out once."""

    async def wait(self) -> CommandEnd:
        """Starts it if it has not been started, and waits for its end. Cancelling the wait leaves it running."""

    async def end(self) -> CommandEnd:
        """Ends it and all that it started, or sees that it never starts."""
