"""Who is let in, and where. Whatever cannot be said exactly is said more narrowly."""

import re
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import typer

from turnkeeper.app import platforms
from turnkeeper.core.channel import Address
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import one_line
from turnkeeper.importers.hermes.draft import Draft
from turnkeeper.importers.hermes.report import Report
from turnkeeper.importers.hermes.source import Source, flag, items, mapping

Who = tuple[str, str]  # a channel, and an id on it

USER = {"telegram": r"[0-9]{1,16}", "discord": r"[0-9]+", "slack": r"[UW][A-Z0-9]{2,}"}
CHAT = {"telegram": r"-?[0-9]+", "discord": r"[0-9]+", "slack": r"[CGD][A-Z0-9]{2,}"}


@dataclass
class People:
    names: dict[Who, str] = field(default_factory=dict)  # all who had access
    listed: set[Who] = field(default_factory=set)  # the others were paired
    admins: list[Who] = field(default_factory=list)
    guests: list[Who] = field(default_factory=list)  # to be let in as by a pairing code

    @property
    def owner(self) -> Who | None:
        return self.admins[0] if self.admins else None


def bots(source: Source) -> list[str]:
    used = (name for name in platforms.NAMES if source.option(name, "bot_token"))
    return [name for name in used if flag(source.option(name, "enabled"), default=True)]


def find(source: Source, report: Report) -> People:
    people = People()
    legacy = any((source.folder / "pairing").glob("*"))
    for channel in bots(source):
        users = _ids(source, report, channel, "allowed_users", USER)
        if channel != "discord":  # whose adapter turns these away first
            users += [user for user in items(source.env("GATEWAY_ALLOWED_USERS")) if re.fullmatch(USER[channel], user)]
        people.listed.update((channel, user) for user in users)
        people.names |= {(channel, user): "" for user in users}
        paired = source.json(f"{'pairing' if legacy else 'platforms/pairing'}/{channel}-approved.json")
        for user, about in mapping(paired).items():
            if re.fullmatch(USER[channel], user):
                people.names[channel, user] = one_line(str(mapping(about).get("user_name") or ""), 64)
        if _open_to_all(source, channel):
            report.leave(f"Access for everyone on {channel}", "there is no such switch; strangers can ask to pair")
    if gate := _gate(source):
        for who in [who for who in people.names if who[0] == "telegram" and who[1] not in gate]:
            del people.names[who]
            report.leave(":".join(who), "telegram's allow_from shuts them out of Hermes too")
    return people


def _gate(source: Source) -> list[str]:
    """Where this list is set, Telegram's adapter passes on nobody else, whatever would let them in."""
    listed = items(source.written("telegram", "allow_from"))
    return [] if "*" in listed else listed


def _open_to_all(source: Source, channel: str) -> bool:
    if channel == "telegram" and _gate(source):
        return False
    star = "*" in items(source.option(channel, "allowed_users")) + items(source.env("GATEWAY_ALLOWED_USERS"))
    return star or flag(source.option(channel, "allow_all_users")) or flag(source.env("GATEWAY_ALLOW_ALL_USERS"))


def _ids(source: Source, report: Report, channel: str, name: str, forms: dict[str, str]) -> list[str]:
    given = items(source.option(channel, name))
    if odd := [one for one in given if not re.fullmatch(forms[channel], one)]:
        report.leave(f"{', '.join(odd)} in {channel.upper()}_{name.upper()}", "only ids can be listed")
    return [one for one in given if one not in odd]


def choose_admins(source: Source, people: People, given: Sequence[str], report: Report, *, dry_run: bool) -> None:
    everyone = [f"{channel}:{user}" for channel, user in people.names]
    if not given and len(everyone) > 1:
        if sys.stdin.isatty():
            report.say("These people can use Hermes. Admins can run commands on this machine; the rest become guests.")
            for who, name in zip(everyone, people.names.values(), strict=True):
                report.say(f"  {who}  {name}")
            given = [typer.prompt("Who is admin? The first is the owner, who gets the memories")]
        elif dry_run:
            report.leave("The admins", f"they are yet to be chosen with --admin, from {', '.join(everyone)}")
            return
        else:
            raise SetupError(
                f"Several people can use Hermes: {', '.join(everyone)}. Say who is admin, the owner first, as in "
                f"--admin {everyone[0]}. Nothing was imported."
            )
    for who in dict.fromkeys(" ".join(given).replace(",", " ").split() or everyone[: len(everyone) == 1]):
        channel, _, user = who.partition(":")
        anyone = channel in bots(source) and _open_to_all(source, channel) and re.fullmatch(USER[channel], user)
        if who not in everyone and not anyone:
            choices = ", ".join(everyone) or "nobody"
            raise SetupError(f"{who} has no access to Hermes, which lets in {choices}. Nothing was imported.")
        people.admins.append((channel, user))
        people.names.setdefault((channel, user), "")


def plan(source: Source, people: People, draft: Draft, report: Report) -> None:
    for channel in bots(source):
        _users(channel, people, draft, report)
        if channel == "discord":
            draft.add("discord_allowed_roles", _ids(source, report, channel, "allowed_roles", USER))
            draft.add("discord_auto_thread", flag(source.option(channel, "auto_thread"), default=True))
        if channel != "telegram" and (why := _confine(source, channel, draft, report)):
            report.leave(f"The {channel} bot", why)
            continue
        if channel == "slack" and not (draft.add("slack_app_token", source.env("SLACK_APP_TOKEN"))):
            report.leave("The slack bot", "its SLACK_APP_TOKEN is missing, or not the one that is set here")
            continue
        ours = draft.add(f"{channel}_bot_token", source.option(channel, "bot_token"))
        if ours and channel == "telegram":
            draft.add("telegram_api_url", str(source.option(channel, "base_url") or "").removesuffix("/bot"))


def _users(channel: str, people: People, draft: Draft, report: Report) -> None:
    admins = [user for on, user in people.admins if on == channel]
    others = [who for who in people.names if who[0] == channel and who not in people.admins]
    listed = [who[1] for who in others if who in people.listed]
    if draft.has(f"{channel}_allowed_users", f"{channel}_admins"):  # either would change what the other means
        roles = platforms.roles(draft.settings)
        missing = [user for user in listed if (channel, user) not in roles]
        if missing := missing + [user for user in admins if roles.get((channel, user)) != "admin"]:
            report.leave(f"The access of {', '.join(missing)} on {channel}", "the lists that are set here stay")
    elif admins:
        draft.add(f"{channel}_admins", admins)
        draft.add(f"{channel}_allowed_users", admins + listed)
    else:  # a list of users with no list of admins would make the first of them an admin
        people.guests += [(channel, user) for user in listed]
    people.guests += [who for who in others if who not in people.listed]


def _confine(source: Source, channel: str, draft: Draft, report: Report) -> str:
    """Keeps the bot to the channels that it had. Returns why it cannot be."""
    given = items(source.option(channel, "allowed_channels"))
    if not given or "*" in given:
        return ""
    ignored = items(source.option(channel, "ignored_channels"))
    if not (chats := [one for one in _ids(source, report, channel, "allowed_channels", CHAT) if one not in ignored]):
        return "it was kept to some channels, and none of them is given by its id"
    settings = draft.settings
    if not (getattr(settings, f"{channel}_allowed_users") or getattr(settings, f"{channel}_allowed_roles", ())):
        return "with no users listed, its channels would be open to everyone in them; name an --admin on it"
    draft.add(f"{channel}_allowed_channels", chats)
    return ""


def plan_groups(source: Source, groups: Collection[Address], draft: Draft, report: Report) -> None:
    """`groups` are those that Hermes has sessions in."""
    rules: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for channel in bots(source):
        known = {group.chat for group in groups if group.channel == channel}
        for rule, chats in _group_rules(source, channel, known, report).items():
            for chat in chats:
                rules[f"{channel}:{chat}"][rule] = True
    default = draft.settings.turnkeeper_per_person
    whole = {f"{group.channel}:{group.chat}": bool(group.person) for group in groups if not group.thread}
    for group in groups:
        chat = f"{group.channel}:{group.chat}"
        if group.thread and bool(group.person) != whole.get(chat, default):
            rules[f"{chat}:{group.thread}"]["per_person"] = bool(group.person)
        elif not group.thread and whole[chat] != default:
            rules[chat]["per_person"] = whole[chat]
    for key, own in rules.items():
        draft.add_chat(key, own)


def _group_rules(source: Source, channel: str, known: set[str], report: Report) -> dict[str, list[str]]:
    chats = "chats" if channel == "telegram" else "channels"
    free, opened = _ids(source, report, channel, f"free_response_{chats}", CHAT), []
    mention = source.option(channel, "require_mention")
    if channel == "telegram":
        mention = source.get("require_mention") if mention is None else mention
        opened = _ids(source, report, channel, "group_allowed_chats", CHAT)
        only_in_groups = items(source.option(channel, "group_allowed_users"))
        opened += [one for one in only_in_groups if re.fullmatch(r"-[0-9]+", one)]  # an older way to name a chat
        if users := [one for one in only_in_groups if one not in opened]:
            report.leave(f"TELEGRAM_GROUP_ALLOWED_USERS ({', '.join(users)})", "nobody can be let into groups alone")
        if opened and _gate(source):
            report.leave(f"Access for everyone in {', '.join(opened)}", "telegram's allow_from overrules it in Hermes")
            opened = []
    allowed = [one for one in items(source.option(channel, f"allowed_{chats}")) if one != "*"]
    if not flag(mention, default=channel != "telegram"):
        free += sorted(known.union(opened, (one for one in allowed if re.fullmatch(CHAT[channel], one))))
        report.leave(f"Answering with no mention in new {channel} groups", "set free_response for each")
    if allowed and channel == "telegram":
        report.leave("TELEGRAM_ALLOWED_CHATS", "people who are let in can mention the bot in any group that it is in")
    if limits := [n for n in ("allowed_topics", "ignored_threads", "ignored_channels") if source.option(channel, n)]:
        why = "there is no such list, so people who are let in can mention it there; no chat is open or free_response"
        report.leave(f"{' and '.join(limits)} on {channel}", why)
        return {}
    rules = {"free_response": free, "open": opened}
    return {rule: [chat for chat in named if not allowed or chat in allowed] for rule, named in rules.items()}
