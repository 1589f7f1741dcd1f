"""An agent's request for permission."""

from dataclasses import dataclass
from enum import StrEnum, auto

_BARE = {"yes": True, "y": True, "no": False, "n": False}


@dataclass(frozen=True)
class Option:
    id: str
    name: str
    kind: str  # allow_once, allow_always, reject_once or reject_always


@dataclass(frozen=True)
class Question:
    title: str
    detail: str  # the exact command or change
    options: tuple[Option, ...]

    def once(self, *, allow: bool) -> Option | None:
        """A plain yes or no never stands for "always"."""
        kind = "allow_once" if allow else "reject_once"
        return next((option for option in self.options if option.kind == kind), None)


class Verdict(StrEnum):
    ANSWERED = auto()
    EXPIRED = auto()
    WITHDRAWN = auto()


def bare_answer(text: str) -> bool | None:
    return _BARE.get(text.strip().rstrip(".!").lower())
