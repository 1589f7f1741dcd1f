"""Applies the settings to the declared chat platforms: which are used, and who is let in on each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from turnkeeper.app.channel_registry import PLATFORMS
from turnkeeper.config.channel_declaration import ChannelDeclaration, Platform
from turnkeeper.config.settings import Settings
from turnkeeper.core.channel import Role
from turnkeeper.engine.commands.registry import MENU

NAMES = tuple(platform.name for platform in PLATFORMS)


def configured(settings: Settings) -> list[str]:
    """Returns the names of the platforms that have a bot."""
    return [platform.name for platform in _configured(settings)]


def channels(settings: Settings) -> Sequence[Platform]:
    """Builds a channel for each platform that has a bot."""
    return [platform.build(settings, MENU) for platform in _configured(settings)]


@dataclass(frozen=True)
class Bot:
    """A platform's channel, with the settings that it was built from."""

    channel: Platform
    built_from: Mapping[str, object]


def bots(settings: Settings, earlier: Sequence[Bot] = ()) -> list[Bot]:
    """Returns each platform's bot. An earlier one is kept, with its connections, if its settings are the same."""
    found = []
    for platform in _configured(settings):
        wanted = _channels_settings(platform, settings)
        kept = next((bot for bot in earlier if bot.built_from == wanted), None)
        found.append(kept or Bot(platform.build(settings, MENU), wanted))
    return found


def _channels_settings(platform: ChannelDeclaration[Any], settings: Settings) -> dict[str, object]:
    """Returns the platform's settings but for its people. The engine lets those in, so a new one needs no new bot."""
    values = {name: getattr(settings, name) for name in platform.settings.model_fields}
    anyone_listed = bool(platform.allowed_people(settings).users)  # which decides whether its groups are open
    return values | {f"{platform.name}_admins": None, f"{platform.name}_allowed_users": anyone_listed}


def roles(settings: Settings) -> dict[tuple[str, str], Role]:
    """Returns the role of each listed person. Where a platform has no list of admins, its first allowed id is one."""
    found: dict[tuple[str, str], Role] = {}
    for platform in PLATFORMS:
        people = platform.allowed_people(settings)
        found |= {(platform.name, user): Role.GUEST for user in people.users}
        found |= {(platform.name, user): Role.ADMIN for user in people.admins or people.users[:1]}
    return found


def allowed_chats(settings: Settings) -> list[str]:
    """Returns the names of the groups that the platforms' settings list, such as "slack:C0123"."""
    return [f"{platform.name}:{chat}" for platform in PLATFORMS for chat in platform.allowed_chats(settings)]


def implied_admins(settings: Settings) -> list[str]:
    """Returns a sentence for each bot whose admin is admin only by coming first among the allowed users."""
    sentences = []
    for platform in _configured(settings):
        people = platform.allowed_people(settings)
        if people.users and not people.admins:
            prefix = platform.name.upper()
            others = " Everyone else there is a guest." if len(set(people.users)) > 1 else ""
            sentences.append(
                f"The admin on {platform.name} is {people.users[0]}, the first id in {prefix}_ALLOWED_USERS.{others} "
                f"Set {prefix}_ADMINS to choose the admins."
            )
    return sentences


def webhook_urls(settings: Settings) -> list[str]:
    """Returns the addresses at which platforms post their updates to us."""
    return [url for platform in PLATFORMS for url in platform.webhook_urls(settings)]


def _configured(settings: Settings) -> list[ChannelDeclaration[Any]]:
    return [platform for platform in PLATFORMS if platform.is_configured(settings)]
