"""Says what a chat platform declares. It is listed in `app.channel_registry`, or found through an entry point.

Every declaration is imported at each start, so it must be light. It imports its platform's library only inside
`build` and `ask`, which are called only for a platform that is being used.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Generic, Protocol, TypeVar

from turnkeeper.config.declarations import DeclaredSettings
from turnkeeper.config.refusal import Refused
from turnkeeper.core.channel import Channel, SendError
from turnkeeper.core.text import Mask

S = TypeVar("S", bound=DeclaredSettings)

ANSWER_S = 15


class Platform(Channel, Protocol):
    """A channel that holds connections to a chat platform."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class AllowedPeople:
    """The people whom the settings let in, by their ids on the platform."""

    users: Sequence[str]
    admins: Sequence[str]  # see `ChannelDeclaration.first_user_is_admin` for when there are none


@dataclass(frozen=True)
class Findings:
    """What a platform says of a bot whose tokens work."""

    bot: str
    warnings: tuple[str, ...] = ()  # each with its fix
    link: str = ""  # that opens or invites it


@dataclass(frozen=True)
class Guide(Generic[S]):
    """How `setup` helps a person to make a bot, and how `setup` and `doctor` check one."""

    label: str  # the platform's name, as people write it
    steps: tuple[str, ...]
    fields: Mapping[str, str]  # the settings that the person is asked for, each with the platform's name for it
    # Asks the platform about the bot, without taking its messages. It raises `Refused` if the bot cannot work, and
    # a `SendError` if the platform cannot be asked.
    ask: Callable[[S], Awaitable[Findings]]
    address_setting: str | None = None  # the setting with the platform's address, which a failed check points to
    paste: str = ""  # text that the person copies into the platform's pages

    async def check(self, settings: S) -> Findings:
        """Returns what the platform says of the bot, or raises `Refused` with the cause and its fix."""
        try:
            async with asyncio.timeout(ANSWER_S):
                return await self.ask(settings)
        except TimeoutError:
            cause = f"no answer within {ANSWER_S} s"
        except (SendError, LookupError, TypeError) as error:  # a proxy may answer with other JSON
            cause = str(error)
        fix = "Check the network."
        if self.address_setting:
            fix = f"Check the network, and {self.address_setting} if it is set."
        raise Refused(Mask(settings.secrets)(f"The bot could not be checked: {cause}. {fix}"))


@dataclass(frozen=True)
class ChannelDeclaration(Generic[S]):
    name: str  # as it is stored in addresses. In upper case, it begins the name of each of its settings
    settings: type[S]
    is_configured: Callable[[S], bool]
    # Is given the channel's name, which is "telegram-work" for a further account, and that account's settings. The
    # mapping holds each chat command's name and line of help.
    build: Callable[[str, S, Mapping[str, str]], Platform]
    allowed_people: Callable[[S], AllowedPeople]
    guide: Guide[S]
    allowed_chats: Callable[[S], Sequence[str]] = lambda _: ()  # the ids of the groups that the settings name
    # The addresses to which the platform posts. They are served without the token, by the channel's `hook`.
    webhook_urls: Callable[[S], Sequence[str]] = lambda _: ()
    # For a platform whose variables other programs use too, such as MAIL_ADDRESS. Until one of these is set, the
    # platform is off, and a value of its other settings that is wrong for us is passed over.
    own_variables: tuple[str, ...] = ()
    first_user_is_admin: bool = True  # on its first account, if that lists no admins


async def import_in_thread(module: str) -> None:
    """Imports a module that is slow to load, so that a running gateway's chats do not wait for it."""
    await asyncio.to_thread(import_module, module)
