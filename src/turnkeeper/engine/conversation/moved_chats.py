"""Follows a chat to which its platform has given a new id, as Telegram does when a group becomes a supergroup."""

import logging
from dataclasses import replace

from turnkeeper.core.channel import Address
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, jobs, notes

log = logging.getLogger(__name__)


def follow(tx: Transaction, address: Address, to: str) -> bool:
    """Gives its conversations the new id. Returns False if that id has conversations of its own already."""
    topics = notes.conversations_of_chat(tx, address)
    if not topics or notes.conversations_of_chat(tx, replace(address, chat=to)):
        return False
    of_jobs = [conversations.lock(tx, job.conversation_id) for one in topics for job in jobs.running_in(tx, one.id)]
    for topic in (*topics, *of_jobs):
        topic.chat, topic.preview_id = to, None  # the posts from before cannot be edited
    log.warning("The %s chat %s is now %s. Change any setting that names it.", address.channel, address.chat, to)
    return True
