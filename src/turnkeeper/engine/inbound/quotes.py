"""Gives a reply the post that it answers, where the platform tells only that post's id or hands back a copy of it."""

import re
from collections import Counter
from dataclasses import replace

from turnkeeper.core import sign_in
from turnkeeper.core.channel import Chunk, Incoming
from turnkeeper.core.channel_abilities import NamesQuotesOnly
from turnkeeper.core.rows import Message
from turnkeeper.engine.conversation.transaction import ConversationTx

_UNKNOWN = "[An earlier message, which the gateway does not have]"
_WRITTEN_INTO = "you, perhaps with the sender's answers written into it"
# Programs rewrite links and number lists as they copy a post.
_NOT_COMPARED = re.compile(r"(?:https?://|mailto:)[^\s>)]+|^[ \t>]*\d+\.(?= )", re.MULTILINE)


def add_quote(chat: ConversationTx, message: Message) -> None:
    if not (message.reply_to and isinstance(chat.channel, NamesQuotesOnly)):
        return
    content, past = message.content, chat.rows.past
    if post := past.delivery_with_platform_id(message.reply_to):
        content = replace(content, quote=post.chunk.text, quoted="you")
    elif (earlier := past.message_with_platform_id(message.reply_to)) and earlier.content.gist:
        said = earlier.content
        content = replace(content, quote=said.text, quoted=earlier.sender_name, quoted_files=said.attachments)
    else:
        content = replace(content, quote=_UNKNOWN, quoted="someone")
    message.content = content


def without_copy(chat: ConversationTx, incoming: Incoming) -> Incoming:
    """Drops the message's copy of our post, which the agent has. One with other words in it becomes its quote."""
    if not (copy := incoming.content.copy):
        return incoming
    content = replace(incoming.content, copy="")
    post = chat.rows.past.delivery_with_platform_id(incoming.reply_to) if incoming.reply_to else None
    if post is None or _words(copy) - _words(_shown(post.chunk)):
        content = replace(content, quote=sign_in.without_addresses(copy), quoted=_WRITTEN_INTO)
    return replace(incoming, content=content)


def _shown(chunk: Chunk) -> str:
    captions = (part.caption for part in chunk.parts or (chunk,))
    return "\n".join([chunk.text, *captions, *(f"{button.command} {button.label}" for button in chunk.buttons)])


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", _NOT_COMPARED.sub("", text)))
