"""Decides what in a group is said to us, in which conversation, and what is only overheard, on every platform."""

from collections.abc import Sequence
from dataclasses import replace

from turnkeeper.core import limits, speakers
from turnkeeper.core.channel import Address, Attachment, Incoming, OverheardPost
from turnkeeper.core.channel_abilities import ReadsThreads
from turnkeeper.core.rows import Message, Overheard
from turnkeeper.core.text import clip
from turnkeeper.engine.commands import registry
from turnkeeper.engine.conversation import moved_chats
from turnkeeper.engine.conversation.access import Sender
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import Node
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, overheard
from turnkeeper.store.queries.conversations import ConversationRows

PARTS_APART_S = 3  # by the platform's clock, which may count whole seconds
OVERHEARD_FILES = 10  # that go with one message: as many as an album holds
OVERHEARD_FILES_S = 600.0


def address_for(node: Node, tx: Transaction, incoming: Incoming, sender: Sender | None) -> Address | None:
    """Returns the conversation that a post in a group belongs to, or None if the post is not for us."""
    if sender is None:
        return None
    address = incoming.address
    chats = moved_chats.with_old_id(tx, node.options.chats, address)
    place, is_answered = chats.of(address), chats.answers(address, incoming.sender_id)
    if (place.per_person or not is_answered) and not _is_private(tx, address):
        if not is_answered:
            return None
        address = replace(address, person=incoming.sender_id)
    if place.free_response:
        return address if incoming.addressed or not incoming.content.unreadable or incoming.content.is_speech else None
    if incoming.addressed:
        opens = incoming.opens_thread and not registry.parse(incoming.content.text)
        return replace(address, thread=incoming.platform_id) if opens else address
    conversation = conversations.find(tx, address)
    rows = ConversationRows(tx, conversation, node.now()) if conversation else None
    return address if rows and _needs_no_mention(rows, incoming, sender) else None


def _is_private(tx: Transaction, address: Address) -> bool:
    """Returns whether the chat is known as a private one. The press of a button does not say so."""
    found = conversations.find(tx, address)
    return bool(found and found.private)


def _needs_no_mention(rows: ConversationRows, incoming: Incoming, sender: Sender) -> bool:
    """Returns whether a post without a mention goes on from something that its sender did say to us."""
    if incoming.threaded:
        return rows.past.has_heard_from(sender.person.id, by=incoming.sent_at)
    theirs = [message for message in rows.inbox if message.sender_id == sender.person.id]
    if incoming.content.forwarded_from and theirs and abs(incoming.sent_at - theirs[-1].sent_at) <= PARTS_APART_S:
        return True  # the mention is in its comment, which Telegram sends first
    # Only one part of an album or a long paste has one.
    return any(message.held_until > rows.now for message in theirs)


def overhear(tx: Transaction, incoming: Incoming) -> None:
    """Keeps a post that was not for us.

    Of a stranger's private message only the key is kept, so that it stays unread if they are let in.
    """
    text = "" if incoming.private or registry.parse(incoming.content.text) else _gist(incoming)
    post = Overheard(
        key=incoming.key,
        place=_place(incoming.address),
        name=incoming.sender_name if text else "",
        text=text,
        at=incoming.sent_at,
        files=incoming.content.attachments if text else (),
        sender=incoming.sender_id if text else "",
    )
    if not overheard.is_older(tx, post):
        overheard.add(tx, post)


def amend(tx: Transaction, change: Incoming) -> None:
    """Applies an edit or a deletion to a post that was overheard."""
    if (post := overheard.find(tx, replace(change, revision="").key)) and post.text:
        post.text, post.files = _gist(change), change.content.attachments


def add_context(chat: ConversationTx, message: Message, incoming: Incoming, said_at: Address) -> None:
    """Gives a message what was overheard since the last one. For the first in a thread, the thread is read instead."""
    joins_thread = (
        incoming.threaded and isinstance(chat.channel, ReadsThreads) and chat.rows.past.is_first_text(message)
    )
    if joins_thread:
        message.content = replace(message.content, joins_thread=True)
    if incoming.private:
        return
    posts = overheard.after(chat.tx, _place(said_at), 0)
    new = [post for post in posts if post.id > chat.conversation.heard]
    if new:
        chat.conversation.heard = new[-1].id
    if joins_thread:
        return
    replied_key = replace(incoming, platform_id=incoming.reply_to).key
    album = _album(posts, replied_key)
    heard = []
    for post in posts:
        if post in album and post.key != replied_key:
            heard.append(OverheardPost(post.name, post.text, post.files, post.sender))
        elif post in new and post.text and post.at > message.sent_at - limits.OVERHEARD_S:
            # The files of the post that it replies to come with the quote.
            brings_files = post.key != replied_key and post.at >= message.sent_at - OVERHEARD_FILES_S
            files = _files_meant(post.sender, post.files, message) if brings_files else ()
            heard.append(OverheardPost(post.name, post.text, files, post.sender))
    if heard:
        message.content = replace(message.content, overheard=_with_latest_files(heard, OVERHEARD_FILES))


def with_thread_files(posts: Sequence[OverheardPost], message: Message) -> tuple[OverheardPost, ...]:
    """Returns a thread's earlier posts with the files that go along: the first's, then the latest of the rest."""
    if not posts:
        return ()
    first = replace(posts[0], files=posts[0].files[:OVERHEARD_FILES])
    rest = [replace(post, files=_files_meant(post.sender, post.files, message)) for post in posts[1:]]
    return first, *_with_latest_files(rest, OVERHEARD_FILES - len(first.files))


def _with_latest_files(posts: Sequence[OverheardPost], room: int) -> tuple[OverheardPost, ...]:
    """Returns the posts with no more than that many files. The rest are still named in their texts."""
    kept = []
    for post in reversed(posts):
        kept.append(replace(post, files=post.files[:room]))
        room -= len(kept[-1].files)
    return tuple(reversed(kept))


def _album(posts: Sequence[Overheard], key: str) -> list[Overheard]:
    """Returns the posts whose files were sent together with that post's. A reply names only one part of an album."""
    part = next((post for post in posts if post.key == key and post.files), None)
    if part is None:
        return []
    theirs = (post for post in posts if post.files and post.sender == part.sender)
    return [post for post in theirs if abs(post.at - part.at) <= PARTS_APART_S]


def _files_meant(poster_id: str, files: Sequence[Attachment], message: Message) -> tuple[Attachment, ...]:
    """Returns the files that a message may well be about: anyone's pictures, and all of its own sender's."""
    unquoted = [file for file in files if file not in message.content.quoted_files]
    is_own = speakers.tag(poster_id) == message.content.tag
    return tuple(file for file in unquoted if is_own or file.media_type.startswith("image/"))


def _gist(incoming: Incoming) -> str:
    content = incoming.content
    source = f"[Forwarded from {content.forwarded_from}] " if content.forwarded_from else ""
    return clip(source + content.gist, limits.OVERHEARD_CHARS)


def _place(address: Address) -> str:
    return f"{address.channel}:{address.account}:{address.chat}:{address.thread}"
