"""Chooses the one bot that each platform has here, from OpenClaw's accounts."""

import re
from dataclasses import dataclass, field
from typing import Any

from turnkeeper.core.chat_settings import EVERYONE
from turnkeeper.core.errors import SetupError
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.openclaw.source import Section, Source
from turnkeeper.importers.people import NO_LINKED_DEVICE, USER
from turnkeeper.importers.report import Report
from turnkeeper.importers.values import items, mapping

DEFAULT = "default"  # the account that a platform's own table describes

# The platforms whose bots are carried over. Each has the settings of its tokens, with OpenClaw's keys for them.
_TOKENS: dict[str, dict[str, str]] = {
    "telegram": {"telegram_bot_token": "botToken"},
    "discord": {"discord_bot_token": "token"},
    "slack": {"slack_bot_token": "botToken", "slack_app_token": "appToken"},
    "matrix": {},  # it logs in anew, by its password
}


@dataclass(frozen=True)
class Bot:
    channel: str
    account: str  # OpenClaw's name for it
    settings: Section  # the account's, over the platform's
    tokens: dict[str, str] = field(repr=False)  # by the name of the setting

    @property
    def token(self) -> str:
        return self.tokens[f"{self.channel}_bot_token"]

    def users(self, listed: Any, report: Report) -> list[str]:
        """Returns the ids in one of its lists of people, which may hold EVERYONE. It reports whatever else is in it."""
        found = []
        for entry in items(listed):
            for one in self._members(entry) or [entry]:
                if user := user_id(self.channel, one):
                    found.append(user)
                else:
                    report.leave(f"{one} on {self.channel}", "only ids can be listed")
        return list(dict.fromkeys(found))

    def _members(self, entry: str) -> list[str]:
        kind, _, name = entry.partition(":")
        group = mapping(self.settings.source.at(("accessGroups", name))) if kind == "accessGroup" else {}
        members = mapping(group.get("members")) if group.get("type") == "message.senders" else {}
        return [one for key in ("*", self.channel) for one in items(members.get(key)) if one != EVERYONE]

    def allow_from(self) -> list[str]:
        """Returns its list for private chats. An account cannot open to everyone what its platform's table limits."""
        own = items(self.settings.get("allowFrom", "dm.allowFrom"))
        shared = items(self.settings.source.at(("channels", self.channel, "allowFrom")))
        if EVERYONE in own and shared and EVERYONE not in shared:
            return [one for one in own if one != EVERYONE] or shared
        return own


def user_id(channel: str, entry: str) -> str:
    """Returns the id in any of the forms that OpenClaw takes, or EVERYONE, or else an empty string."""
    prefixes = "telegram|tg" if channel == "telegram" else f"{channel}|user"
    bare = re.sub(rf"^(({prefixes}):)+|^<@!?|>$", "", entry, flags=re.IGNORECASE)
    if channel == "slack":  # whose ids OpenClaw takes in either case
        bare = bare.upper()
    return bare if entry == EVERYONE or re.fullmatch(USER[channel], bare) else ""


def find(source: Source, account: str | None, draft: Draft) -> list[Bot]:
    """Returns the bots that can be carried over: each platform's default account, or else those of that name."""
    bots = []
    names: set[str] = set()
    for channel, table in source.config.section("channels").sections().items():
        if channel in ("defaults", "modelByChannel"):
            continue
        if channel not in _TOKENS:
            source.at(("channels", channel))
            why = NO_LINKED_DEVICE if channel == "whatsapp" else "the import does not know it"
            draft.report.leave(f"The {channel} channel", why)
            continue
        accounts = _accounts(source, channel, table, draft.report)
        names.update(accounts)
        preferred = str(table.get("defaultAccount")).lower(), DEFAULT, *sorted(accounts)
        chosen = account or next((name for name in preferred if name in accounts), None)
        for name, settings in accounts.items():
            try:
                if name != chosen:
                    how = f"import it with --account {name}, into a TURNKEEPER_HOME of its own"
                    raise ValueError(f"only one bot of a platform is imported; {how}")
                bots.append(_bot(channel, name, settings, draft))
            except ValueError as error:
                source.at(("channels", channel, "accounts", name))
                draft.report.leave(f"The {channel} bot {name!r}", str(error))
    if account and account not in names:
        raise SetupError(f"OpenClaw has no account {account}, only {', '.join(sorted(names)) or 'none'}.")
    return bots


def _accounts(source: Source, channel: str, table: Section, report: Report) -> dict[str, Section]:
    """Returns the settings of each account that is switched on."""
    accounts = {name.lower(): own.over(table) for name, own in table.section("accounts").sections().items()}
    has_own = table.get("botToken", "token", "tokenFile", "accessToken", "password")
    if not accounts or has_own or source.env(f"{channel.upper()}_BOT_TOKEN"):
        accounts.setdefault(DEFAULT, table)
    is_off = False in (table.get("enabled"), source.config.get(f"plugins.entries.{channel}.enabled"))
    for name, settings in list(accounts.items()):
        if is_off or settings.get("enabled") is False:
            report.leave(f"The {channel} bot {name!r}", "it is switched off")
            del accounts[name]
    return accounts


def _bot(channel: str, account: str, settings: Section, draft: Draft) -> Bot:
    """Raises `ValueError` with the reason if the bot cannot be carried over."""
    source = settings.source

    def secret(key: str, setting: str) -> str:
        given = settings.get(key)
        if key == "botToken" and (file := settings.get("tokenFile")):
            given = source.key_file(file)
        value = source.secret(given) or (source.env(setting.upper()) if account == DEFAULT else "")
        if not value:
            raise ValueError(f"its {key} was not found")
        value = value.removeprefix("Bot ")
        if getattr(draft.settings, setting).get_secret_value() not in ("", value):
            raise ValueError(f"{setting.upper()} is set to something else here, which stays")
        return value

    return Bot(channel, account, settings, {setting: secret(key, setting) for setting, key in _TOKENS[channel].items()})


def plan_tokens(bot: Bot, draft: Draft) -> None:
    draft.add("slack_app_token", bot.tokens.get("slack_app_token"))
    if draft.add(f"{bot.channel}_bot_token", bot.token) and bot.channel == "telegram":
        draft.add("telegram_api_url", bot.settings.get("apiRoot"))
