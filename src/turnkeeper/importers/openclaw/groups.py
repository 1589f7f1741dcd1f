"""Carries over who is answered in which group. A group whose rules cannot be kept here answers nobody."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from turnkeeper.core.chat_settings import EVERYONE
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.openclaw.access import limits_tools
from turnkeeper.importers.openclaw.agents import ANY, Agents
from turnkeeper.importers.openclaw.bots import Bot
from turnkeeper.importers.openclaw.source import Section
from turnkeeper.importers.people import CHAT, People, Who
from turnkeeper.importers.values import items

_HOW = 'give each `users` under [chats."{}:ID"] in config.toml'


class _Rule(NamedTuple):
    """How OpenClaw treats a group or a topic. By default, it answers nobody."""

    users: tuple[str, ...] = ()  # EVERYONE is whoever writes there
    free_response: bool = False
    agent: str = BUILTIN


@dataclass
class Groups:
    """The groups of one bot."""

    bot: Bot
    agents: Agents
    people: People
    draft: Draft

    def plan(self) -> None:
        read = {"telegram": self._telegram, "discord": self._discord, "slack": self._slack}[self.bot.channel]
        rules = dict(read())  # by "CHAT" or "CHAT:TOPIC", with ANY for the groups that are not named
        others = rules.pop(ANY, _Rule())
        if names := [key for key in rules if not re.fullmatch(rf"{CHAT[self.bot.channel]}(:\d+)?", key)]:
            self._leave(f"The groups {', '.join(names)}", "only ids can be listed")
            others = _Rule()  # those groups would fall under it
        everywhere = self._plan_others(others)
        for key, rule in rules.items():
            if key not in names:
                chat, _, topic = key.partition(":")
                self._plan_chat(key, rule, self._settings(rules[chat]) if topic else everywhere)

    def _plan_others(self, rule: _Rule) -> dict[str, Any]:
        """Sets who is answered in the groups that have no settings of their own, and returns what holds there."""
        how = _HOW.format(self.bot.channel)
        if rule.agent != BUILTIN and rule.users:
            self._leave("The groups that are not named", f"their agent is {rule.agent}; {how}, and an `agent`")
            rule = _Rule()
        if self._lets_others_in(rule):
            self._leave("Access for people who are not let in, in the groups that are not named", "set open for each")
        if rule.free_response:
            self._leave("Answering with no mention in the groups that are not named", "set free_response for each")
        self.draft.add_group_users(self.bot.channel, list(rule.users))
        return self._settings(_Rule(rule.users)) | {"open": False}

    def _plan_chat(self, key: str, rule: _Rule, inherited: dict[str, Any]) -> None:
        if own := {name: value for name, value in self._settings(rule).items() if value != inherited[name]}:
            self.draft.add_chat(f"{self.bot.channel}:{key}", own | {"users": list(rule.users)})

    def _settings(self, rule: _Rule) -> dict[str, Any]:
        return rule._asdict() | {"users": list(rule.users), "open": self._lets_others_in(rule)}

    def _lets_others_in(self, rule: _Rule) -> bool:
        return any(Who(self.bot.channel, user) not in self.people.names for user in rule.users)

    def _leave(self, what: str, why: str) -> None:
        self.draft.report.leave(f"{what} on {self.bot.channel}", why)

    def _policy(self, chat: Section) -> str:
        shared = self.bot.settings.source.config.get("channels.defaults.groupPolicy")
        # The shared default is only believed where it narrows, since a platform's table has a default of its own.
        return str(
            chat.over(self.bot.settings).get("groupPolicy") or ("disabled" if shared == "disabled" else "allowlist")
        )

    def _rule(self, peer: str, chat: Section, senders: Any, *, mention: Any, guild: str = "") -> _Rule:
        """Returns the rule of a chat that OpenClaw lists, and in which it answers those senders."""
        users = self.bot.users(senders, self.draft.report)
        is_off = False in (chat.get("enabled"), chat.get("allow")) or self._policy(chat) not in ("allowlist", "open")
        if is_off or not users:
            return _Rule()
        what = "The groups that are not named" if peer == ANY else f"The group {peer}"
        if limits_tools(chat):
            self._leave(what, "a group cannot limit its tools here; give it `users`, and an agent with fewer `tools`")
            return _Rule()
        own = chat.get("agentId")
        agent = self.agents.name_of(own) if own else self.agents.answering(self.bot, "group", peer, guild)
        if agent is None:
            self._leave(what, "its agent is not carried over, or depends on a role, a server or a team")
            return _Rule()
        return _Rule((EVERYONE,) if EVERYONE in users else tuple(users), mention is False, agent)

    def _named(self, listed: dict[str, Section]) -> list[str]:
        """Returns the chats that are listed or have a binding, and then ANY."""
        bound = (peer.partition(":")[0] for peer in self.agents.bound_groups(self.bot))
        return [*dict.fromkeys(chat for chat in (*listed, *bound) if chat != ANY), ANY]

    def _telegram(self) -> Iterator[tuple[str, _Rule]]:
        listed = self.bot.settings.section("groups").sections()
        nothing = Section(self.bot.settings.source, ())
        wildcard = listed.get(ANY, nothing)
        shared = items(self.bot.settings.get("groupAllowFrom")) or self.bot.allow_from()

        def rule(peer: str, chat: Section) -> _Rule:
            senders = chat.get("allowFrom")
            if senders is None:
                is_open = self._policy(chat) == "open" or (
                    not shared and peer.partition(":")[0] in listed.keys() - {ANY}
                )
                senders = [EVERYONE] if is_open else shared
            return self._rule(peer, chat, senders, mention=chat.over(wildcard).get("requireMention"))

        for key in self._named(listed):
            group = listed.get(key, wildcard)
            topics = group.section("topics").sections()
            if not group and (listed or self._policy(nothing) != "open"):
                continue
            if key == ANY and topics:
                self._leave("The groups that are not named", f"their topics have rules; {_HOW.format('telegram')}")
                continue
            group = topics.pop(ANY, nothing).over(group)
            bound = (peer.partition(":TOPIC:") for peer in self.agents.bound_groups(self.bot))
            topics = {topic: nothing for chat, _, topic in bound if chat == key and topic} | topics
            rules = {topic: rule(f"{key}:topic:{topic}", own.over(group)) for topic, own in topics.items()}
            usual = rule(key, group)
            if rules.pop("1", usual) != usual:
                self._leave(f"The group {key}, but for its listed topics,", "its General topic cannot have rules apart")
                usual = _Rule()
            yield key, usual
            yield from ((f"{key}:{topic}", own) for topic, own in rules.items())

    def _slack(self) -> Iterator[tuple[str, _Rule]]:
        settings = self.bot.settings
        tables = settings.section("channels").sections()
        listed = {_slack_id(key): table for key, table in tables.items()}
        nothing = Section(settings.source, ())
        for key in self._named(listed):
            chat = listed.get(key, nothing).over(listed.get(ANY, nothing))
            if not chat and (listed or self._policy(nothing) != "open"):
                continue
            mention = chat.over(settings).get("requireMention")
            rule = self._rule(key, chat, chat.get("users") or [EVERYONE], mention=mention)
            if key == ANY and rule.users and (not settings.get("dm.groupEnabled") or settings.get("dm.groupChannels")):
                self._leave(
                    "The channels that are not named", f"group DMs would be answered too; {_HOW.format('slack')}"
                )
            else:
                yield key, rule

    def _discord(self) -> Iterator[tuple[str, _Rule]]:
        nothing = Section(self.bot.settings.source, ())
        guilds = self.bot.settings.section("guilds").sections()
        if not guilds and self._policy(nothing) == "open":
            guilds = {ANY: nothing}
        for name, guild in guilds.items():
            listed = guild.section("channels").sections()
            has_others = not listed or ANY in listed
            is_every_server = list(guilds) == [ANY]
            if has_others and not is_every_server:
                why = f"a rule cannot name a server; {_HOW.format('discord')}"
                self._leave(f"The channels that are not named in the server {name}", why)
            for key in self._named(listed) if has_others and is_every_server else sorted(listed.keys() - {ANY}):
                chat = listed.get(key, listed.get(ANY, nothing)).over(guild)
                if roles := items(chat.get("roles")):
                    self._leave(f"The roles {', '.join(roles)}", "DISCORD_ALLOWED_ROLES would hold in every channel")
                senders = chat.get("users") or ([] if roles else [EVERYONE])
                server = name if name.isdigit() else ""
                yield key, self._rule(key, chat, senders, mention=chat.get("requireMention"), guild=server)


def _slack_id(key: str) -> str:
    """Returns a channel's id in its one form. Anything else, such as a name, stays as it is."""
    found = re.fullmatch(r"(?:channel:)?([CG](?=\w*\d)[A-Z0-9]{2,})", key, re.IGNORECASE)
    return found[1].upper() if found else key
