"""Defines an ability: a protocol for what only some channels, model clients or databases can do.

Code asks with `isinstance(channel, SupportsEdit)`. A turn asks dozens of times, and the standard library's check is
slow: it lists the protocol's members again at each call, or searches each of the object's classes by hand.
"""

import inspect
from functools import cache
from typing import Protocol


class _AbilityClass(type(Protocol)):  # type: ignore[misc]  # the metaclass of protocols has no public name
    def __instancecheck__(cls, instance: object) -> bool:
        if Protocol not in cls.__bases__:  # an ordinary class that inherits from an ability
            return bool(super().__instancecheck__(instance))
        for name in _members(cls):
            member = getattr(instance, name, None)
            if member is None or member is False:
                return False
        return True


class Ability(Protocol, metaclass=_AbilityClass):
    """An object has an ability if it has all of its members, and none of them is None or False."""


@cache
def _members(ability: type) -> set[str]:
    declared = (name for base in ability.__mro__ for name in (*vars(base), *inspect.get_annotations(base)))
    return {name for name in declared if not name.startswith("_")}
