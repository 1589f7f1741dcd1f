"""Wraps the functions of a declaration from another package, so that an error in one stays with that channel."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from turnkeeper.config.channel_declaration import AllowedPeople, ChannelDeclaration, Findings, Platform
from turnkeeper.config.refusal import Refused
from turnkeeper.core.channel import SendError
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import Mask

T = TypeVar("T")


class PluginFault(Exception):
    """A channel from another package cannot be built. Its text names the package, the cause and the fix."""


def guarded(declared: ChannelDeclaration[Any], title: str) -> ChannelDeclaration[Any]:
    """Returns a declaration whose only unexpected error is a `PluginFault` from `build`.

    If a function that reads the settings fails, the channel counts as configured and lets nobody in. `build` calls that
    function again, and so its error is reported.
    """

    def people(settings: Any) -> AllowedPeople:
        found = declared.allowed_people(settings)
        return AllowedPeople(_texts(found.users), _texts(found.admins))

    def chats(settings: Any) -> Sequence[str]:
        return _texts(declared.allowed_chats(settings))

    def webhooks(settings: Any) -> Sequence[str]:
        return _texts(declared.webhook_urls(settings))

    def build(name: str, settings: Any, commands: Mapping[str, str]) -> Platform:
        try:
            for read in (declared.is_configured, people, chats, webhooks):
                read(settings)
            return _whole(declared.build(name, settings, commands), name)
        except SetupError:  # a wrong setting, which is refused as any other is
            raise
        except (Exception, SystemExit) as error:
            raise PluginFault(_sentence(f"{title} is left out, since building it", error, settings)) from error

    async def ask(settings: Any) -> Findings:
        try:
            found = await declared.guide.ask(settings)
            return Findings(str(found.bot), _texts(found.warnings), str(found.link))
        except (SetupError, SendError, TimeoutError):
            raise
        except (Exception, SystemExit) as error:
            raise Refused(_sentence(f"{title} cannot be checked, since that", error, settings)) from error

    return replace(
        declared,
        is_configured=_or_else(declared.is_configured, True),
        allowed_people=_or_else(people, AllowedPeople((), ())),
        allowed_chats=_or_else(chats, ()),
        webhook_urls=_or_else(webhooks, ()),
        build=build,
        guide=replace(declared.guide, ask=ask),
    )


def _or_else(read: Callable[[Any], T], fallback: T) -> Callable[[Any], T]:
    def read_or_fall_back(settings: Any) -> T:
        try:
            return read(settings)
        except Exception:
            return fallback

    return read_or_fall_back


def _texts(values: Sequence[object]) -> tuple[str, ...]:
    if isinstance(values, str):  # each of its letters would count as an id
        raise TypeError("a text was given in place of a list of texts")
    return tuple(map(str, values))


def _whole(channel: Platform, name: str) -> Platform:
    """Returns the channel, if it has all that the engine uses without asking."""
    for member in ("name", "account", "listen", "render", "send", "close"):
        getattr(channel, member)
    if channel.name != name:
        raise ValueError(f"the channel's name is {channel.name!r}, and not {name!r}")
    if not isinstance(channel.account, str):
        raise TypeError("the channel's account is no text")
    return channel


def _sentence(beginning: str, error: BaseException, settings: Any) -> str:
    cause = f"{type(error).__name__}: {error}".rstrip(".")
    return Mask(settings.secrets)(f"{beginning} raised {cause}. Update or reinstall that package, and restart.")
