"""Says which agent answers a turn."""

from dataclasses import dataclass

BUILTIN = "builtin"  # the usual built-in agent's name, in the settings and for /agent
ACP_PREFIX = "acp:"
_NAMED_PREFIX = "@"  # no model's name begins with it


@dataclass(frozen=True)
class Builtin:
    """The usual built-in agent or a named one, on one model."""

    model: str
    name: str = BUILTIN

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


# Each has a `name`, by which people choose it, and a `label`, which is shown in its failures.
TurnAgent = Builtin | Acp


def stored_label(agent: TurnAgent) -> str:
    """Returns the text that is stored with a turn, such as "openai:gpt-5", "@work:openai:gpt-5" or "acp:claude"."""
    if isinstance(agent, Builtin) and agent.name != BUILTIN:
        return f"{_NAMED_PREFIX}{agent.name}:{agent.model}"
    return agent.label


def from_label(label: str) -> TurnAgent:
    """Returns the agent that a stored label stands for."""
    if label.startswith(_NAMED_PREFIX):
        name, _, model = label.removeprefix(_NAMED_PREFIX).partition(":")
        return Builtin(model, name)
    if label.startswith(ACP_PREFIX):
        return Acp(label.removeprefix(ACP_PREFIX))
    return Builtin(label)
