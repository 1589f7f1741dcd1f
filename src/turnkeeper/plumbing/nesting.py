"""Bounds how deep someone else's JSON is nested. What Python can only just read, it cannot write or store again."""

from typing import TypeVar

T = TypeVar("T")

DEEPEST = 100  # levels of objects and lists


def shallow(value: T) -> T:
    """Returns the value, or raises `ValueError` if it is nested too deep."""
    level: list[object] = [value]
    for _ in range(DEEPEST + 1):
        holders = [one for one in level if isinstance(one, dict | list)]
        if not holders:
            return value
        level = [inner for holder in holders for inner in (holder.values() if isinstance(holder, dict) else holder)]
    raise ValueError(f"it is nested more than {DEEPEST} levels deep")
