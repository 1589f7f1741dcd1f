"""How a scenario is declared."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from tests.peers.world import World

Play = Callable[[World], Awaitable[None]]


@dataclass(frozen=True)
class Scenario:
    """Something that must hold, as seen from the chat. It is played on a fresh gateway that has just started."""

    play: Play
    only_ours: str = ""  # what it uses of Turnkeeper's own, if that keeps it from applying to a peer
    group_photos: bool = False  # see `Site`


class Suite:
    def __init__(self, title: str) -> None:
        self.title = title
        self.scenarios: dict[str, Scenario] = {}

    def scenario(self, *, only_ours: str = "", group_photos: bool = False) -> Callable[[Play], Play]:
        """Returns a decorator that adds a function to the suite, under the function's name."""

        def add(play: Play) -> Play:
            self.scenarios[play.__name__] = Scenario(play, only_ours, group_photos)
            return play

        return add
