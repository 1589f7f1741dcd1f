from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from turnkeeper.core.channel import Role
from turnkeeper.core.hosted import BUILTIN, PREFIX
from turnkeeper.core.states import Mode
from turnkeeper.core.text import Mask

Measure = tuple[str, str, float]  # what, of which sort, and how much


@dataclass(frozen=True)
class Options:
    """What the settings decide for the engine."""

    model: str  # empty if only hosted agents are set up
    fallbacks: tuple[str, ...] = ()
    mode: Mode = Mode.STEER
    context_tokens: int = 100_000
    roles: Mapping[tuple[str, str], Role] = field(default_factory=dict)  # by channel and the person's id on it
    objection: Callable[[str], str | None] = lambda _: None  # to a model, with the fix
    guest_grants: frozenset[str] = frozenset()
    agent: str = BUILTIN
    agents: Mapping[str, str] = field(default_factory=dict)  # the hosted ones, each with its own folder
    folders: tuple[str, ...] = ()  # that /cwd allows
    approval_s: float = 12 * 3600
    mask: Mask = field(default_factory=Mask)
    observe: Callable[[Measure], None] = lambda _: None  # once it is committed
    sweep_s: float = 0.8

    def chain(self, model: str) -> list[str]:
        return [model] if model.startswith(PREFIX) else list(dict.fromkeys((model, *self.fallbacks)))
