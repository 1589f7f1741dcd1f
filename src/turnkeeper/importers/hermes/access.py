"""Works out who is let in, and where. A rule that cannot be carried over exactly is made narrower, never wider."""

import re
from collections import defaultdict
from collections.abc import Collection

from turnkeeper.core.channel import Address
from turnkeeper.core.chat_settings import EVERYONE
from turnkeeper.core.text import one_line
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.hermes import mail, matrix
from turnkeeper.importers.hermes.source import Source
from turnkeeper.importers.people import CHAT, NO_LINKED_DEVICE, USER, People, Who, plan_users
from turnkeeper.importers.report import Report
from turnkeeper.importers.values import flag, items, mapping

_LISTS_NOT_HERE = ("allowed_topics", "ignored_threads")


class _Unsafe(Exception):
    """A bot would reach further here than it did in Hermes. The message says why."""


def bots(source: Source) -> list[str]:
    """Returns the channels on which Hermes has a bot that is switched on, and whose chats can be carried over."""
    return [name for name in CHAT if _is_on(source, name, "bot_token")]


def _is_on(source: Source, platform: str, needed: str) -> bool:
    return bool(source.option(platform, needed)) and flag(source.option(platform, "enabled"), default=True)


def find(source: Source, report: Report) -> People:
    """Returns everyone whom Hermes lets in. Nobody is admin or guest yet."""
    people = People()
    pairing_folder = "pairing" if any((source.folder / "pairing").glob("*")) else "platforms/pairing"
    channels = bots(source)
    if _is_on(source, "matrix", "homeserver"):
        channels.append("matrix")
    for channel in channels:
        users = _ids(source, report, channel, "allowed_users", USER)
        if channel != "discord":  # whose adapter turns these away first
            users += [user for user in items(source.env("GATEWAY_ALLOWED_USERS")) if re.fullmatch(USER[channel], user)]
        people.listed.update(Who(channel, user) for user in users)
        people.names |= {Who(channel, user): "" for user in users}
        paired = source.json(f"{pairing_folder}/{channel}-approved.json")
        for user, about in mapping(paired).items():
            if re.fullmatch(USER[channel], user):
                people.names[Who(channel, user)] = one_line(str(mapping(about).get("user_name") or ""), 64)
        if _open_to_all(source, channel):
            people.note_open(channel, report)
    if _is_on(source, "email", "address"):
        mail.find_people(source, people, report)
    if allow_from := _telegram_allow_from(source):
        for who in [who for who in people.names if who.channel == "telegram" and who.user not in allow_from]:
            del people.names[who]
            report.leave(str(who), "telegram's allow_from shuts them out of Hermes too")
    return people


def _telegram_allow_from(source: Source) -> list[str]:
    """Returns Telegram's allow_from, unless it is open. Hermes then hears nobody else, whatever would let them in."""
    listed = items(source.written("telegram", "allow_from"))
    return [] if "*" in listed else listed


def _open_to_all(source: Source, channel: str) -> bool:
    if channel == "telegram" and _telegram_allow_from(source):
        return False
    star = "*" in items(source.option(channel, "allowed_users")) + items(source.env("GATEWAY_ALLOWED_USERS"))
    return star or flag(source.option(channel, "allow_all_users")) or flag(source.env("GATEWAY_ALLOW_ALL_USERS"))


def _ids(source: Source, report: Report, channel: str, name: str, forms: dict[str, str]) -> list[str]:
    """Returns the ids in one of a platform's lists, and reports whatever else is in it."""
    given = items(source.option(channel, name))
    if odd := [one for one in given if not re.fullmatch(forms[channel], one)]:
        report.leave(f"{', '.join(odd)} in {channel.upper()}_{name.upper()}", "only ids can be listed")
    return [one for one in given if one not in odd]


def plan_bots(source: Source, people: People, draft: Draft, report: Report) -> None:
    """Adds each bot's settings to the draft. Its token is added only if its limits could be carried over."""
    if _is_on(source, "email", "address"):
        mail.plan(source, people, draft)
    if flag(source.option("whatsapp", "enabled")):
        report.leave("The whatsapp bot", NO_LINKED_DEVICE)
    for channel in bots(source):
        plan_users(channel, people, draft, report)
        if channel == "discord":
            draft.add("discord_allowed_roles", _ids(source, report, channel, "allowed_roles", USER))
            draft.add("discord_auto_thread", flag(source.option(channel, "auto_thread"), default=True))
        if channel != "telegram":
            try:
                _plan_allowed_channels(source, channel, draft, report)
            except _Unsafe as error:
                report.leave(f"The {channel} bot", str(error))
                continue
        if channel == "slack" and not draft.add("slack_app_token", source.env("SLACK_APP_TOKEN")):
            report.leave("The slack bot", "its SLACK_APP_TOKEN is missing, or not the one that is set here")
            continue
        is_the_same_bot = draft.add(f"{channel}_bot_token", source.option(channel, "bot_token"))
        if is_the_same_bot and channel == "telegram":
            draft.add("telegram_api_url", str(source.option(channel, "base_url") or "").removesuffix("/bot"))
    if _is_on(source, "matrix", "homeserver"):
        matrix.plan(source, people, draft)


def _plan_allowed_channels(source: Source, channel: str, draft: Draft, report: Report) -> None:
    """Keeps a Discord or Slack bot to the chats that it had, or raises `_Unsafe`."""
    given = items(source.option(channel, "allowed_channels"))
    if not given or "*" in given:
        return
    ignored = items(source.option(channel, "ignored_channels"))
    chats = [chat for chat in _ids(source, report, channel, "allowed_channels", CHAT) if chat not in ignored]
    if not chats:
        raise _Unsafe("it was kept to some channels, and none of them is given by its id")
    settings = draft.settings
    if not (getattr(settings, f"{channel}_allowed_users") or getattr(settings, f"{channel}_allowed_roles", ())):
        raise _Unsafe("with no users listed, its channels would be open to everyone in them; name an --admin on it")
    draft.add(f"{channel}_allowed_channels", chats)


def plan_groups(source: Source, groups: Collection[Address], draft: Draft, report: Report) -> None:
    """Adds the rules of single chats to the draft. `groups` are those that Hermes has sessions in."""
    rules: defaultdict[str, dict[str, object]] = defaultdict(dict)  # by the chat's key in the settings
    for channel in bots(source):
        known = {group.chat for group in groups if group.channel == channel}
        for rule, chats in _group_rules(source, channel, known, report).items():
            for chat in chats:
                rules[f"{channel}:{chat}"][rule] = True
        for chat, users in _who_is_answered(source, channel, draft, report).items():
            rules[f"{channel}:{chat}"]["users"] = users

    # A chat needs a rule if it differs from the default, and a thread if it differs from its chat.
    default = draft.settings.turnkeeper_per_person
    per_person = {f"{group.channel}:{group.chat}": bool(group.person) for group in groups if not group.thread}
    for group in groups:
        chat = f"{group.channel}:{group.chat}"
        if group.thread and bool(group.person) != per_person.get(chat, default):
            rules[f"{chat}:{group.thread}"]["per_person"] = bool(group.person)
        elif not group.thread and per_person[chat] != default:
            rules[chat]["per_person"] = per_person[chat]
    for key, own in rules.items():
        draft.add_chat(key, own)


def _who_is_answered(source: Source, channel: str, draft: Draft, report: Report) -> dict[str, list[str]]:
    """Keeps the bot out of the groups that Hermes stayed out of. Returns the `users` that single chats need for it."""
    if channel != "telegram":
        return {chat: [] for chat in _ids(source, report, channel, "ignored_channels", CHAT)}
    given = items(source.option(channel, "allowed_chats"))
    if not given or "*" in given:
        return {}
    draft.add_group_users(channel, [])
    if draft.settings.turnkeeper_group_users.get(channel):  # it has a list of its own here, which these would widen
        return {}
    return {chat: [EVERYONE] for chat in _ids(source, report, channel, "allowed_chats", CHAT)}


def _group_rules(source: Source, channel: str, known: set[str], report: Report) -> dict[str, list[str]]:
    """Returns the chats that each rule holds for, by the rule's name."""
    chats = "chats" if channel == "telegram" else "channels"  # as Hermes's settings call them
    free = _ids(source, report, channel, f"free_response_{chats}", CHAT)
    opened = _open_telegram_groups(source, report) if channel == "telegram" else []
    allowed = [one for one in items(source.option(channel, f"allowed_{chats}")) if one != "*"]
    if not _requires_mention(source, channel):
        free += sorted(known.union(opened, (one for one in allowed if re.fullmatch(CHAT[channel], one))))
        report.leave(f"Answering with no mention in new {channel} groups", "set free_response for each")
    if limits := [name for name in _LISTS_NOT_HERE if source.option(channel, name)]:
        why = "there is no such list, so people who are let in can mention it there; no chat is open or free_response"
        report.leave(f"{' and '.join(limits)} on {channel}", why)
        return {}
    ignored = items(source.option(channel, "ignored_channels"))
    free = [chat for chat in free if chat not in ignored and "*" not in ignored]
    if allowed:
        free = [chat for chat in free if chat in allowed]
        opened = [chat for chat in opened if chat in allowed]
    return {"free_response": free, "open": opened}


def _requires_mention(source: Source, channel: str) -> bool:
    setting = source.option(channel, "require_mention")
    if channel != "telegram":
        return flag(setting, default=True)
    if setting is None:
        setting = source.get("require_mention")
    return flag(setting)


def _open_telegram_groups(source: Source, report: Report) -> list[str]:
    """Returns the groups in which Hermes answers everyone."""
    opened = _ids(source, report, "telegram", "group_allowed_chats", CHAT)
    only_in_groups = items(source.option("telegram", "group_allowed_users"))
    opened += [one for one in only_in_groups if re.fullmatch(r"-[0-9]+", one)]  # an older way to name a chat
    if users := [one for one in only_in_groups if one not in opened]:
        report.leave(f"TELEGRAM_GROUP_ALLOWED_USERS ({', '.join(users)})", "nobody can be let into groups alone")
    if opened and _telegram_allow_from(source):
        report.leave(f"Access for everyone in {', '.join(opened)}", "telegram's allow_from overrules it in Hermes")
        return []
    return opened
