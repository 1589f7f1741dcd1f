"""The words for a hosted agent: one that keeps its own session and runs its own loop, as an ACP agent does."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum, auto

from turnkeeper.core.record import UserEntry

BUILTIN = "builtin"
PREFIX = "acp:"  # a turn's model is this and the agent's name
COMMANDS = {"mode": "mode", "model": "model", "effort": "think"}  # what can be chosen, and the command that does it


@dataclass(frozen=True)
class AcpSession:
    """Ties a session of ours to one of the agent's."""

    agent: str = ""
    folder: str = ""
    id: str = ""
    told: int = 0  # the agent knows the record up to this entry
    sent: int = 0  # the last entry that it may have been given
    acted: bool = False  # it has called a tool for messages that are still unanswered
    chosen: dict[str, str] = field(default_factory=dict)  # by the keys of COMMANDS; set again after a restart
    choices: dict[str, tuple[str, ...]] = field(default_factory=dict)
    commands: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()  # its own sessions, as /resume last showed them

    def afresh(self) -> "AcpSession":
        """For a new session with the same choices."""
        return AcpSession(self.agent, self.folder, chosen=self.chosen, choices=self.choices)

    def was_sent(self, entries: Iterable[int]) -> bool:
        """Whether a prompt has held any of those already."""
        return any(entry <= self.sent for entry in entries)


@dataclass(frozen=True)
class SteerRequest:
    """A steer that is committed as offered."""

    id: str
    said: UserEntry
    may_restart: bool  # nothing was shown, no tool was called, and the turn has restarts left


class SteerResult(StrEnum):
    """What became of an offer."""

    JOINED = auto()
    OWN_TURN = auto()  # the agent's turn was over, and it started another
    REFUSED = auto()
    UNCONFIRMED = auto()
    RESTART = auto()  # the prompt was cancelled, to be sent again with it
    QUEUED = auto()  # the agent cannot be steered
