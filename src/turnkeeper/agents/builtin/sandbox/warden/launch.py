"""What a mechanism gives the warden to start a command with."""

from collections.abc import Callable
from typing import NamedTuple


class Launch(NamedTuple):
    words: list[str]
    descriptors: tuple[int, ...] = ()  # those that the words name
    locked: tuple[str, ...] = ()  # the guarded places that the command cannot write
    mounted: tuple[tuple[str, int], ...] = ()  # each of those that is locked by a mount, with that mount's descriptor
    restrict: Callable[[], None] | None = None  # called in the child, just before the command
    listener: Callable[[], int] | None = None  # returns the descriptor on which the kernel asks about system calls
    left_mark: str = ""  # a file that is made if the command leaves children, where they end before the warden looks
