"""Says which agent answers a turn."""

from dataclasses import dataclass

BUILTIN = "builtin"  # the built-in agent's name, in the settings and for /agent
ACP_PREFIX = "acp:"


@dataclass(frozen=True)
class Builtin:
    """The built-in agent, on one model."""

    model: str

    @property
    def name(self) -> str:
        return BUILTIN

    @property
    def label(self) -> str:
        return self.model


@dataclass(frozen=True)
class Acp:
    """An ACP agent, which keeps its own session and runs its own tools."""

    name: str

    @property
    def label(self) -> str:
        return ACP_PREFIX + self.name


# Each has a `name`, by which people choose it, and a `label`, which is stored with a turn and shown in its failures.
TurnAgent = Builtin | Acp


def from_label(label: str) -> TurnAgent:
    """Returns the agent that a stored label stands for."""
    if label.startswith(ACP_PREFIX):
        return Acp(label.removeprefix(ACP_PREFIX))
    return Builtin(label)
