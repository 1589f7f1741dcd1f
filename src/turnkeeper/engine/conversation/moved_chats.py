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
    return with_old_id(tx, chats, address).of(address)


def with_old_id(tx: Transaction, chats: SettingsByChat, address: Address) -> SettingsByChat:
    """Returns the settings as they hold for that chat, which keeps those of its old id if it has had one."""
    if not any(name.startswith(f"{address.channel}:") for name in chats.own):
        return chats
    old_id = channel_values.get(tx, address.channel, address.account, _key_of_old_id(address.chat))
    return chats.after_move(address, old_id.decode()) if old_id else chats


def _key_of_old_id(chat: str) -> str:
    return f"old id of {chat}"
