"""Applies the settings to the declared chat platforms: which accounts are used, and who is let in on each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from urllib.parse import urlsplit

from turnkeeper.app.installed_platforms import PLATFORMS, PLUGINS
from turnkeeper.app.platform_account import PlatformAccount
from turnkeeper.app.plugins.guarding import PluginFault
from turnkeeper.config.channel_declaration import Platform
from turnkeeper.config.settings import Settings
from turnkeeper.core.channel import Role
from turnkeeper.core.errors import SetupError

NAMES = tuple(platform.name for platform in PLATFORMS)


def accounts(settings: Settings) -> list[PlatformAccount]:
    """Returns each platform's first account and then its further ones, whether or not they have a bot."""
    found = []
    for platform in PLATFORMS:
        found.append(PlatformAccount(platform, settings))
        for name, table in settings.further_accounts(platform.name).items():
            found.append(PlatformAccount(platform, table, name))
    return found


def further_accounts(settings: Settings) -> list[PlatformAccount]:
    return [account for account in accounts(settings) if account.table_name]


def in_use(settings: Settings) -> list[PlatformAccount]:
    """Returns the accounts that have a bot."""
    return [account for account in accounts(settings) if account.is_configured]


def configured(settings: Settings) -> list[str]:
    """Returns the channel names of the accounts that have a bot."""
    return [account.name for account in in_use(settings)]


def channels(settings: Settings) -> Sequence[Platform]:
    """Builds a channel for each account that has a bot."""
    return [bot.channel for bot in bots(in_use(settings)).working]


@dataclass(frozen=True)
class Bot:
    """An account's channel, with the settings that it was built from."""

    channel: Platform
    built_from: Mapping[str, object]


@dataclass(frozen=True)
class Bots:
    working: Sequence[Bot] = ()
    # A sentence for each channel from another package that cannot be loaded or built. The others go on without it.
    plugin_faults: Sequence[str] = ()


def bots(wanted: Sequence[PlatformAccount], earlier: Sequence[Bot] = ()) -> Bots:
    """Builds those accounts' bots. An earlier one is kept, with its connections, if its settings are the same."""
    found, faults = [], list(PLUGINS.faults)
    for account in wanted:
        values = _channels_settings(account)
        kept = next((bot for bot in earlier if bot.channel.name == account.name and bot.built_from == values), None)
        try:
            found.append((account, kept or Bot(account.build(), values)))
        except PluginFault as fault:
            faults.append(f"{account.table}: {fault}" if account.table_name else str(fault))
    for (one, its_bot), (other, others_bot) in combinations(found, 2):
        _check_webhooks_apart(one, other)
        if one.platform is other.platform and its_bot.channel.account == others_bot.channel.account:
            _check_bots_differ(one, other)
    return Bots([bot for _, bot in found], faults)


def _channels_settings(account: PlatformAccount) -> dict[str, object]:
    """Returns the account's settings but for its people. The engine lets those in, so a new one needs no new bot."""
    platform = account.platform
    values = {name: getattr(account.settings, name) for name in platform.settings.model_fields}
    anyone_listed = bool(account.people.users)  # which decides whether its groups are open
    return values | {f"{platform.name}_admins": None, f"{platform.name}_allowed_users": anyone_listed}


def _check_bots_differ(one: PlatformAccount, other: PlatformAccount) -> None:
    """Refuses two accounts that sign in as one bot, since each would take or repeat the other's messages.

    It is for channels whose `account` is the same. That alone proves nothing, as some cannot tell theirs offline.
    """
    platform = one.platform
    people = {f"{platform.name}_allowed_users", f"{platform.name}_admins"}
    asked_for = {name.lower() for name in platform.guide.fields} - people
    secrets = {name for name, about in platform.settings.declarations().items() if about.secret}
    same = {name for name in asked_for | secrets if getattr(one.settings, name) == getattr(other.settings, name)}
    tokens = (name for name in asked_for & secrets if "password" not in name)  # two bots may have one password
    if same == asked_for | secrets or any(name in same and getattr(one.settings, name) for name in tokens):
        raise SetupError(f"{one.name} and {other.name} are the same bot. Give {other.table} one of its own.")


def _check_webhooks_apart(one: PlatformAccount, other: PlatformAccount) -> None:
    """Refuses two webhooks with one path. The gateway tells them apart by nothing else."""
    ones, others = ({urlsplit(url).path for url in it.platform.webhook_urls(it.settings)} for it in (one, other))
    if shared := ones & others:
        raise SetupError(
            f"The webhooks of {one.name} and {other.name} have the same path, {min(shared)}. "
            f"Give each its own, such as /{other.name}."
        )


def roles(settings: Settings) -> dict[tuple[str, str], Role]:
    """Returns the role of each listed person."""
    found: dict[tuple[str, str], Role] = {}
    for account in accounts(settings):
        found |= {(account.name, user): Role.GUEST for user in account.people.users}
        found |= {(account.name, user): Role.ADMIN for user in account.admins}
    return found


def agents(settings: Settings) -> dict[str, str]:
    """Returns the name of each further account's agent, by the name of its channel."""
    return {account.name: account.settings.agent for account in further_accounts(settings)}


def reword(settings: Settings, channel: str, fault: str) -> str:
    """Returns what a channel says of a fault, with the variables of its own account in place of the first account's."""
    account = next((account for account in further_accounts(settings) if account.name == channel), None)
    return account.reword(fault) if account else fault


def allowed_chats(settings: Settings) -> list[str]:
    """Returns the names of the groups that the accounts' settings list, such as "slack:C0123"."""
    return [f"{one.name}:{chat}" for one in accounts(settings) for chat in one.platform.allowed_chats(one.settings)]


def implied_admins(settings: Settings) -> list[str]:
    """Returns a sentence for each bot whose admin is admin only by coming first among the allowed users."""
    sentences = []
    for account in in_use(settings):
        people = account.people
        if account.admins and not people.admins:
            others = " Everyone else there is a guest." if len(set(people.users)) > 1 else ""
            sentences.append(
                f"The admin on {account.name} is {people.users[0]}, the first id in "
                f"{account.variable('allowed_users')}.{others} Set {account.variable('admins')} to choose the admins."
            )
    return sentences


def switched_off(settings: Settings) -> dict[str, str]:
    """Returns a sentence for each account that is set up only in part, by the name of its channel."""
    found = {}
    for account in accounts(settings):
        if account.lacks_own_variable and account.platform.is_configured(account.settings):
            found[account.name] = (
                f"{account.platform.guide.label} is off, since {account.platform.own_variables[0]} is not set. "
                f"If the other {account.name.upper()}_ variables are for another program, nothing needs doing."
            )
        elif account.table_name and not account.is_configured:
            needed = account.reword(", ".join(account.platform.guide.fields))
            found[account.name] = f"The account {account.name} is off, since it has no bot. Set {needed} in .env."
    return found


def webhook_urls(settings: Settings) -> list[str]:
    """Returns the addresses at which platforms post their updates to us."""
    return [url for account in accounts(settings) for url in account.platform.webhook_urls(account.settings)]
