"""The types that the engine and an ACP agent share. An ACP agent keeps its own session and runs its own tools."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import Any

from turnkeeper.core.record import UserEntry

# What can be chosen for an ACP agent, each with the chat command that chooses it.
CHOICE_COMMANDS = {"mode": "mode", "model": "model", "effort": "think"}


@dataclass(frozen=True)
class AcpSession:
    """What we know of the ACP agent's own session. It is stored with a session of ours, as its `link`."""

    agent: str = ""
    folder: str = ""
    id: str = ""
    told: int = 0  # the agent knows the record up to this entry
    sent: int = 0  # the last entry that it may have been given
    acted: bool = False  # it has called a tool for messages that are still unanswered
    chosen: dict[str, str] = field(default_factory=dict)  # by the keys of CHOICE_COMMANDS; set again after a restart
    choices: dict[str, tuple[str, ...]] = field(default_factory=dict)
    current: dict[str, str] = field(default_factory=dict)  # what the agent last had, chosen or not
    cost: float | None = None  # the running total that it last reported, in US dollars; None if that is unknown
    commands: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()  # its own sessions, as /resume last showed them

    def afresh(self) -> "AcpSession":
        """Returns a new session with the same agent, folder and choices."""
        return AcpSession(self.agent, self.folder, chosen=self.chosen, choices=self.choices)

    def updated(self, **changes: Any) -> "AcpSession":
        """Returns a copy with those fields changed. New choices add to the old, and an empty value takes one back."""
        chosen = self.chosen | changes.pop("chosen", {})
        return replace(self, **changes, chosen={what: value for what, value in chosen.items() if value})

    def was_sent(self, entries: Iterable[int]) -> bool:
        """Returns whether a prompt has held any of those entries already."""
        return any(entry <= self.sent for entry in entries)


@dataclass(frozen=True)
class SteerRequest:
    """A follow-up that is being offered to the agent in the middle of its work."""

    id: str
    said: UserEntry
    may_restart: bool  # nothing was shown, no tool was called, and the turn has restarts left


class SteerResult(StrEnum):
    """What became of a `SteerRequest`."""

    JOINED = auto()
    OWN_TURN = auto()  # the agent's turn was over, and it started another
    REFUSED = auto()
    UNCONFIRMED = auto()
    RESTART = auto()  # the prompt was cancelled, to be sent again with it
    QUEUED = auto()  # the agent cannot be steered
