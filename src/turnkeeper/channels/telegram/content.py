"""Reads all that a Telegram message says and holds, and what it replies to."""

import logging
from dataclasses import replace

from turnkeeper.channels.telegram import media
from turnkeeper.channels.telegram.formatting import Json, markdown
from turnkeeper.channels.telegram.rich import RichMessage
from turnkeeper.core import wording
from turnkeeper.core.channel import Content

log = logging.getLogger(__name__)

_UNREADABLE = {"story": "stories", "paid_media": "paid media", "giveaway": "giveaways", "invoice": "invoices"}


def read(message: Json, bot_id: int) -> Content:
    content = _body(message)
    if origin := message.get("forward_origin"):
        content = replace(content, forwarded_from=_source(origin))
    if reply := replied_to(message):
        original = _body(reply)
        if reply.get("from", {}).get("id") == bot_id:
            author = "you"
        else:
            author = sender_name(reply)
            content = replace(content, quoted_sender=sender_id(reply) or "")
    elif external := message.get("external_reply"):  # in another chat or topic. Of its text, only a quote is sent
        author = _source(external["origin"])
        original = _body(external)
    elif "reply_to_story" in message:
        author = _chat_name(message["reply_to_story"]["chat"])
        original = Content(unreadable="stories")
    elif "quote" in message:
        author = "a message elsewhere"
        original = Content()
    else:
        return content
    quote = message.get("quote", {}).get("text") or original.text
    if not (quote or original.attachments):
        quote = f"[Something that the gateway cannot read: {original.unreadable}]"
    return replace(content, quote=quote, quoted=author, quoted_files=original.attachments)


def replied_to(message: Json) -> Json:
    """Returns the message that this one replies to, or an empty one."""
    reply: Json = message.get("reply_to_message", {})
    # In a topic, a message that replies to nothing is a reply to the topic's first.
    return {} if "forum_topic_created" in reply else reply


def sender_id(message: Json) -> str | None:
    """Returns None for a bot."""
    if "sender_chat" in message:
        # An anonymous admin, or someone who posts as their channel. "from" is then a bot that all of Telegram shares.
        return f"chat{message['sender_chat']['id']}"
    sender = message.get("from")
    return str(sender["id"]) if sender and not sender["is_bot"] else None


def sender_name(message: Json) -> str:
    if "sender_chat" in message:
        return f"{message.get('author_signature') or _chat_name(message['sender_chat'])} (anonymous)"
    return media.full_name(message["from"]) if "from" in message else "someone"


def _body(message: Json) -> Content:
    """Reads a message's own content.

    Telegram adds to its formats often, so a shape that we do not expect costs a part, and never the whole message.
    """
    try:
        return _whole_body(message)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        log.warning("Part of a Telegram message could not be read: %r", error)
        return Content(message.get("text") or message.get("caption", ""), unreadable=wording.UNKNOWN_PART)


def _whole_body(message: Json) -> Content:
    entities = message.get("entities") or message.get("caption_entities", ())
    words = markdown(message.get("text") or message.get("caption", ""), entities)
    rich = RichMessage(message.get("rich_message", {}).get("blocks", ()))
    files = (*media.files(message), *rich.files)
    description = media.description(message)
    if rich.has_unknown_parts:
        unreadable = wording.UNKNOWN_PART
    elif "voice" in message:
        unreadable = "voice messages"  # unless there is a transcriber
    elif "audio" in message:
        unreadable = "audio files"
    elif message.get("text") or rich.text or files or description:
        unreadable = ""
    else:
        unreadable = next((kind for name, kind in _UNREADABLE.items() if name in message), wording.UNKNOWN_KIND)
    return Content(wording.lines(words, rich.text, description, *_link_buttons(message)), files, unreadable=unreadable)


def _link_buttons(message: Json) -> list[str]:
    """Returns the links in a post's buttons. A forwarded post often has its link only there."""
    rows = message.get("reply_markup", {}).get("inline_keyboard", ())
    return [wording.link(button["text"], button["url"]) for row in rows for button in row if "url" in button]


def _source(origin: Json) -> str:
    match origin:
        case {"sender_user": user}:
            return media.full_name(user)
        case {"sender_user_name": str(name)}:
            return name
        case {"sender_chat": chat} | {"chat": chat}:
            return _chat_name(chat)
    return "someone"


def _chat_name(chat: Json) -> str:
    return media.full_name(chat) if "first_name" in chat else str(chat.get("title", "a chat"))
