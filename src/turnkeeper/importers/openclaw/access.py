"""Works out who is let in. A rule that cannot be carried over exactly is made narrower, never wider."""

from turnkeeper.core.chat_settings import EVERYONE
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.openclaw.agents import Agents
from turnkeeper.importers.openclaw.bots import Bot, user_id
from turnkeeper.importers.openclaw.source import Section, Source
from turnkeeper.importers.people import People, Who
from turnkeeper.importers.report import Report
from turnkeeper.importers.values import items


def names_owners(source: Source) -> bool:
    """Returns whether OpenClaw has owners at all. They may be on a platform that is not carried over."""
    return bool(source.config.get("commands.ownerAllowFrom"))


def owners(source: Source, bots: list[Bot]) -> list[Who]:
    """Returns those whom OpenClaw takes for its owners. An id that names no platform counts on each."""
    listed = items(source.config.get("commands.ownerAllowFrom"))
    found = (Who(bot.channel, user_id(bot.channel, entry)) for entry in listed for bot in bots)
    return [who for who in found if who.user not in ("", EVERYONE)]


def find(bots: list[Bot], agents: Agents, their_owners: list[Who], draft: Draft) -> People:
    """Returns everyone who could write to a bot in private, and gives their chats the agents that they had."""
    people = People()
    for bot in bots:
        listed, paired = _let_in(bot, draft.report)
        if EVERYONE in listed:
            people.note_open(bot.channel, draft.report)
            listed = [*(who.user for who in their_owners if who.channel == bot.channel), *listed]
        for user in dict.fromkeys(one for one in (*listed, *paired) if one != EVERYONE):
            who = Who(bot.channel, user)
            try:
                _plan_private_chat(bot, who, agents, draft, is_owner=who in their_owners)
            except ValueError as error:
                draft.report.leave(f"The access of {who}", str(error))
                continue
            people.names[who] = ""
            if user in listed:
                people.listed.add(who)
    return people


def _let_in(bot: Bot, report: Report) -> tuple[list[str], list[str]]:
    """Returns those who are listed, and those who are paired."""
    policy = bot.settings.get("dmPolicy", "dm.policy") or "pairing"
    listed = bot.users(bot.allow_from(), report)
    paired = bot.users(bot.settings.source.state.paired(bot.channel, bot.account), report)
    if policy not in ("pairing", "allowlist", "open") or bot.settings.get("dm.enabled") is False:
        report.leave(f"Private chats on {bot.channel}", "they are switched off in OpenClaw too")
        return [], []
    if policy != "pairing" and (ignored := [user for user in paired if user not in listed]):
        report.leave(f"The pairing of {', '.join(ignored)} on {bot.channel}", f"dmPolicy {policy} ignores it too")
    return listed, paired if policy == "pairing" else []


def _plan_private_chat(bot: Bot, who: Who, agents: Agents, draft: Draft, *, is_owner: bool) -> None:
    """Raises `ValueError` with the reason if the person would reach more here than they did."""
    direct = bot.settings.section("direct")
    own = direct.section(who.user) or direct.section("*")
    only = own.get("allowFrom")
    is_listed = only is None or {who.user, EVERYONE}.intersection(bot.users(only, draft.report))
    if own.get("enabled") is False or own.get("dmPolicy") == "disabled" or not is_listed:
        raise ValueError("their private chat is switched off")
    if limits_tools(own) or own.section("topics"):
        if not is_owner:
            raise ValueError("their chat has limits of its own, which it cannot have here; they can ask to pair")
        draft.report.leave(f"The limits on the chat of {who}", "an admin's chat cannot have any")
    agent = agents.answering(bot, "direct", who.user)
    if agent == BUILTIN:
        return
    if agent and bot.channel == "telegram":  # elsewhere, a private chat's id is not its person's
        draft.add_chat(str(who), {"agent": agent})
    elif is_owner:
        draft.report.leave(f"The agent of the chat of {who}", "choose it there with /agent")
    else:
        raise ValueError("their chat's agent cannot be set here, and they would reach another")


def limits_tools(chat: Section) -> bool:
    return bool(chat.get("tools") or chat.get("toolsBySender"))
