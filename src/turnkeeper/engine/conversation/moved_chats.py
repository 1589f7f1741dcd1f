"""Follows a chat to which its platform has given a new id, as Telegram does when a group becomes a supergroup."""

import logging
from dataclasses import replace

from turnkeeper.core.channel import Address
from turnkeeper.core.chat_settings import ChatSettings, SettingsByChat
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import channel_values, conversations, jobs, notes

log = logging.getLogger(__name__)


def follow(tx: Transaction, address: Address, to: str) -> bool:
    """Gives its conversations the new id. Returns False if that id has conversations of its own already.

    The settings that name the old id hold for the new one in either case.
    """
    channel_values.save(tx, address.channel, address.account, {_key_of_old_id(to): address.chat.encode()})
    topics = notes.conversations_of_chat(tx, address)
    if not topics or notes.conversations_of_chat(tx, replace(address, chat=to)):
        return False
    of_jobs = [conversations.lock(tx, job.conversation_id) for one in topics for job in jobs.running_in(tx, one.id)]
    for topic in (*topics, *of_jobs):
        topic.chat, topic.preview_id = to, None  # the posts from before cannot be edited
    log.warning(
        "The %s chat %s is now %s. Change any hook or program that names it.", address.channel, address.chat, to
    )
    return True


def settings_of(tx: Transaction, chats: SettingsByChat, address: Address) -> ChatSettings:
    return chats.of(as_in_settings(tx, chats, address))


def as_in_settings(tx: Transaction, chats: SettingsByChat, address: Address) -> Address:
    """Returns the address with its chat's old id, if it has had one and the settings do not name its new one."""
    named = {tuple(name.split(":")[:2]) for name in chats.own}
    if (address.channel, address.chat) in named or all(channel != address.channel for channel, _ in named):
        return address
    old_id = channel_values.get(tx, address.channel, address.account, _key_of_old_id(address.chat))
    return replace(address, chat=old_id.decode()) if old_id else address


def _key_of_old_id(chat: str) -> str:
    return f"old id of {chat}"
