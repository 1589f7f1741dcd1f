"""Gives a reply the post that it answers, where the platform tells only that post's id."""

from dataclasses import replace

from turnkeeper.core.channel import NamesQuotesOnly
from turnkeeper.core.rows import Message
from turnkeeper.engine.conversation.transaction import ConversationTx

_UNKNOWN = "[An earlier message, which the gateway does not have]"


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
