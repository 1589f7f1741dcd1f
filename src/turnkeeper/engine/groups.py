"""Groups, the same on every platform: what is said to us, in which conversation, and what is only overheard."""

import logging
from dataclasses import replace

from turnkeeper.core import commands, limits
from turnkeeper.core.channel import Address, Heard, Incoming, Recalls
from turnkeeper.core.rows import Message, Overheard
from turnkeeper.core.text import clip
from turnkeeper.engine.access import Sender
from turnkeeper.engine.chat import Chat
from turnkeeper.engine.node import Node
from turnkeeper.store import ledger, notes, overheard
from turnkeeper.store.ledger import Ledger
from turnkeeper.store.transaction import Transaction

log = logging.getLogger(__name__)


def address_for(node: Node, tx: Transaction, incoming: Incoming, sender: Sender | None) -> Address | None:
    """None if it is not for us."""
    if sender is None:
        return None
    place, address = node.options.places.of(incoming.address), incoming.address
    if place.per_person and not ((found := ledger.find(tx, address)) and found.private):  # a button in a private chat
        address = replace(address, person=incoming.sender_id)
    if place.free_response:
        return address if incoming.addressed or not incoming.content.unreadable or incoming.content.is_speech else None
    if incoming.addressed:
        opens = incoming.opens_thread and not commands.parse(incoming.content.text)
        return replace(address, thread=incoming.platform_id) if opens else address
    conversation = ledger.find(tx, address)
    book = Ledger(tx, conversation, node.now()) if conversation else None
    return address if book and _needs_no_mention(book, incoming, sender) else None


def _needs_no_mention(book: Ledger, incoming: Incoming, sender: Sender) -> bool:
    if incoming.threaded:
        return book.has_heard_from(sender.person.id, by=incoming.sent_at)
    # Only the first part of an album or a long paste has one.
    return any(message.sender_id == sender.person.id and message.held_until > book.now for message in book.inbox)


def overhear(tx: Transaction, incoming: Incoming) -> None:
    """Of a stranger's private message only the key is kept, so that it stays unread if they are let in."""
    text = "" if incoming.private or commands.parse(incoming.content.text) else _gist(incoming)
    post = Overheard(
        key=incoming.key,
        place=_place(incoming.address),
        name=incoming.sender_name if text else "",
        text=text,
        at=incoming.sent_at,
    )
    if not overheard.is_older(tx, post):
        overheard.add(tx, post)


def amend(tx: Transaction, change: Incoming) -> None:
    if (post := overheard.find(tx, replace(change, revision="").key)) and post.text:
        post.text = _gist(change)


def add_context(chat: Chat, message: Message, said_at: Address, *, threaded: bool) -> None:
    """What was overheard since the conversation's last message goes with this one."""
    posts = overheard.after(chat.tx, _place(said_at), chat.conversation.heard)
    chat.conversation.heard = posts[-1].id if posts else chat.conversation.heard
    if threaded and isinstance(chat.channel, Recalls) and chat.is_first_text(message):
        message.content = replace(message.content, joins_thread=True)
    elif recent := [post for post in posts if post.text and post.at > message.sent_at - limits.OVERHEARD_S]:
        message.content = replace(message.content, overheard=tuple(Heard(post.name, post.text) for post in recent))


def move(tx: Transaction, address: Address, to: str) -> bool:
    """False if the new id has conversations of its own already."""
    topics = notes.topics(tx, address)
    if not topics or notes.topics(tx, replace(address, chat=to)):
        return False
    for topic in topics:
        topic.chat, topic.preview_id = to, None  # the posts from before cannot be edited
    log.warning("The %s chat %s is now %s. Change any setting that names it.", address.channel, address.chat, to)
    return True


def _gist(incoming: Incoming) -> str:
    files = (f"[{attachment.name}]" for attachment in incoming.content.attachments)
    return clip(" ".join([incoming.content.text, *files]).strip(), limits.OVERHEARD_CHARS)


def _place(address: Address) -> str:
    return f"{address.channel}:{address.account}:{address.chat}:{address.thread}"
