"""How a scenario is declared."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from tests.peers.gateways import Gateway
from tests.peers.world import World

Play = Callable[[World], Awaitable[None]]


@dataclass(frozen=True)
class Scenario:
    """Something that must hold, as seen from the chat. It is played on a fresh gateway that has just started."""

    play: Play
    only_ours: str = ""  # what it uses of Turnkeeper's own, if that keeps it from applying to a peer
    not_for: dict[str, str] = field(default_factory=dict)  # by a peer's name, why it cannot be judged here
    group_photos: bool = False  # see `Site`

    def why_not_for(self, gateway: Gateway) -> str:
        """Returns why the scenario does not apply to this gateway, if that is known before it is played."""
        if self.only_ours and not gateway.ours:
            return f"it uses {self.only_ours}"
        return self.not_for.get(gateway.name, "")


class Suite:
    def __init__(self, title: str) -> None:
        self.title = title
        self.scenarios: dict[str, Scenario] = {}

    def scenario(self, **options: Any) -> Callable[[Play], Play]:
        """Returns a decorator that adds a function to the suite, under its own name. The options are `Scenario`'s."""

        def add(play: Play) -> Play:
            self.scenarios[play.__name__] = Scenario(play, **options)
            return play

        return add
