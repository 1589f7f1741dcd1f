"""Decides who is owed a word about a post that was not admitted.

A stranger is not, nor is anyone who was only overheard.
"""

from dataclasses import replace

from turnkeeper.core.channel import Incoming
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation import moved_chats
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import Node
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, overheard, people
from turnkeeper.store.queries.past import PastRows

# Admission's own functions are not used here. They change rows, and they may be what has just failed.


def is_let_in(node: Node, tx: Transaction, post: Incoming) -> bool:
    identity = post.address.channel, post.sender_id
    person = people.find(tx, *identity)
    listed = not post.anonymous and identity in node.options.roles
    # An outline may lack the role that the platform vouches for, which holds only in groups.
    known = person and (person.role or (person.vouched and not post.private))
    return bool(listed or known or post.role or moved_chats.settings_of(tx, node.options.chats, post.address).open)


def is_owed(node: Node, tx: Transaction, post: Incoming) -> bool:
    """Returns whether the post would have been taken as a message to us, and has not been."""
    if not is_let_in(node, tx, post) or conversations.is_stored(tx, post.key) or overheard.find(tx, post.key):
        return False
    place = moved_chats.settings_of(tx, node.options.chats, post.address)
    if post.private or post.addressed or place.free_response:
        return True
    person = people.find(tx, post.address.channel, post.sender_id)
    thread = replace(post.address, person=post.sender_id if place.per_person else "")
    conversation = conversations.find(tx, thread) if post.threaded else None
    return bool(person and conversation and PastRows(tx, conversation.id).has_heard_from(person.id, by=post.sent_at))


def chat_of(node: Node, tx: Transaction, post: Incoming) -> ConversationTx:
    """Returns the conversation in which to tell its sender. A private one becomes theirs, so that `forget` finds it."""
    conversation = conversations.find_or_add(tx, post.address)
    if post.private and conversation.person_id is None:
        identity = post.address.channel, post.sender_id
        person = people.find(tx, *identity) or people.add(tx, *identity, one_line(post.sender_name, 64))
        conversation.private, conversation.person_id = True, person.id
    return node.open(tx, conversation)
