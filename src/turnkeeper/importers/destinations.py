"""Finds the conversation here that one of another gateway's chats goes on in."""

import re
from dataclasses import dataclass
from typing import Any

from turnkeeper.core.channel import Address
from turnkeeper.core.errors import SetupError
from turnkeeper.core.rows import Conversation, Person
from turnkeeper.core.text import one_line
from turnkeeper.importers.people import CHAT, USER, Who
from turnkeeper.importers.report import Report
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, people


@dataclass(frozen=True)
class Destination:
    """The conversation here that a session or a job goes to."""

    address: Address
    user: str = ""  # whose private chat it is; empty for a group
    name: str = ""  # of who speaks there, if only one does


def account_of(channel: str, token: str, report: Report) -> str | None:
    """Returns the account that the bot with that token has in our addresses, if the token tells it."""
    if channel == "discord":
        from turnkeeper.channels.discord.channel import bot_id

        try:
            return bot_id(token)
        except SetupError as error:
            report.leave("The chats on discord", str(error))
            return None
    if channel == "slack":
        from turnkeeper.channels.slack.translate import ACCOUNT

        return ACCOUNT
    bot = re.match(r"[0-9]+(?=:)", token)
    return bot[0] if bot else None


def locate(accounts: dict[str, str], channel: str, chat: str, thread: str, origin: dict[str, Any]) -> Destination:
    """Returns where a chat is here. Raises `ValueError`, with the reason, if that cannot be told.

    `origin` has what is known of it: `chat_type`, `user_id`, `user_name`, `parent_chat_id` and `auto_thread_created`.
    """
    if channel not in CHAT:
        raise ValueError(f"chats on {channel} are not carried over")
    if channel not in accounts:
        raise ValueError(f"there is no {channel} bot here")
    if channel == "discord" and thread:
        # Under its channel, a private thread's history could be searched from there. The kind is not noted.
        chat = str(origin.get("parent_chat_id") or thread) if origin.get("auto_thread_created") else thread
    if not (re.fullmatch(CHAT[channel], chat) and re.fullmatch(r"[0-9.]*", thread)):
        raise ValueError(f"the id of the {channel} chat is not known")
    if not _is_private(channel, chat, origin):
        if channel == "telegram" and thread == "1":  # their name for a forum's general topic
            thread = ""
        return Destination(Address(channel, accounts[channel], chat, thread))
    user = chat if channel == "telegram" else str(origin.get("user_id") or "")
    if not re.fullmatch(USER[channel], user):
        raise ValueError(f"it is not known whose {channel} chat it is")
    name = one_line(str(origin.get("user_name") or user), 64)
    return Destination(Address(channel, accounts[channel], chat, thread), user, name)


def _is_private(channel: str, chat: str, origin: dict[str, Any]) -> bool:
    if channel == "telegram":
        return not chat.startswith("-")
    if channel == "slack":
        return chat.startswith("D")
    return origin.get("chat_type") == "dm"


def find_or_add_person(tx: Transaction, who: Who, name: str = "") -> Person:
    return people.find(tx, who.channel, who.user) or people.add(tx, who.channel, who.user, name or who.user)


def conversation_at(tx: Transaction, destination: Destination) -> Conversation:
    """Locks and returns the conversation at that destination, which is added if there is none."""
    conversation = conversations.find_or_add(tx, destination.address)
    if destination.user and not conversation.person_id:
        who = Who(destination.address.channel, destination.user)
        conversation.private = True
        conversation.person_id = find_or_add_person(tx, who, destination.name).id
    return conversation
