"""Serves a platform's channel under another name, so that it can be one of several accounts on that platform.

A channel puts its platform's name into each address, and names the platform's own settings in its errors. Both are
translated here, so that neither a channel nor the engine needs to know of further accounts.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

from turnkeeper.config.channel_declaration import Platform
from turnkeeper.core.channel import Address, Incoming, Missed, PlacesToRead, Receiver, SendError, Untranslated
from turnkeeper.core.errors import SetupError


def renamed(channel: Platform, name: str, reword: Callable[[str], str]) -> Platform:
    """Returns a channel of that name with the same abilities. `reword` is applied to what it says of its faults."""

    async def listen(inbox: Receiver) -> None:
        def report(fault: str) -> None:
            inbox.report(reword(fault))

        with _rewording(reword):
            await channel.listen(_translating(inbox, name, channel.name, reword, report=report))

    return cast("Platform", _translating(channel, channel.name, name, reword, name=name, listen=listen))


def _translating(target: object, inside: str, outside: str, reword: Callable[[str], str], **own: object) -> Any:
    """Returns an object with the target's public attributes, and with `own` in place of those of the same names.

    Its callers' addresses bear the channel name `outside`, and the target's bear `inside`.
    """

    def read(attribute: str) -> Any:
        found = getattr(target, attribute)
        if not inspect.isroutine(found):
            return found

        def call(*args: Any, **kwargs: Any) -> Any:
            named = {key: _with_name(value, inside) for key, value in kwargs.items()}
            return _with_name(found(*_with_name(args, inside), **named), outside)

        async def call_and_wait(*args: Any, **kwargs: Any) -> Any:
            with _rewording(reword):
                return _with_name(await call(*args, **kwargs), outside)

        return call_and_wait if inspect.iscoroutinefunction(found) else call

    def forwarding(attribute: str) -> property:
        return property(lambda _: read(attribute))

    # `isinstance` looks for a protocol's members in the class, and from Python 3.12 it does not ask `__getattr__`.
    public = [attribute for attribute in dir(target) if not attribute.startswith("_") and attribute not in own]
    translating = type(f"Renamed{type(target).__name__}", (), {one: forwarding(one) for one in public})()
    vars(translating).update(own)
    return translating


@contextmanager
def _rewording(reword: Callable[[str], str]) -> Iterator[None]:
    """Changes an error's text in place, since the engine goes by its class and its other attributes."""
    try:
        yield
    except (SendError, SetupError) as error:
        error.args = tuple(reword(arg) if isinstance(arg, str) else arg for arg in error.args)
        raise


def _with_name(value: Any, channel: str) -> Any:
    """Returns the value with that channel name in each address that it holds."""
    match value:
        case Address():
            return replace(value, channel=channel)
        case Incoming():
            return replace(value, address=_with_name(value.address, channel))
        case Untranslated():
            return replace(value, outline=_with_name(value.outline, channel))
        case Missed():
            return replace(value, posts=_with_name(value.posts, channel))
        case PlacesToRead():
            return PlacesToRead(_with_name(value.soon, channel), _with_name(value.later, channel))
        case list() | tuple() if type(value) in (list, tuple):
            return type(value)(_with_name(item, channel) for item in value)
    return value
