"""What a mechanism gives the warden to start a command with."""

from collections.abc import Callable
from typing import NamedTuple


class Launch(NamedTuple):
    words: list[str]
    descriptors: tuple[int, ...] = ()  # those that the words name
    locked: tuple[str, ...] = ()  # the guarded places that the command cannot write
    restrict: Callable[[], None] | None = None  # called in the child, just before the command
    listener: Callable[[], int] | None = None  # returns the descriptor on which the kernel asks about system calls
