"""A Telegram update as a message of ours."""

import re
from zlib import crc32

from telegram import (
    CallbackQuery,
    MaybeInaccessibleMessage,
    Message,
    MessageEntity,
    MessageOrigin,
    MessageOriginChannel,
    MessageOriginChat,
    MessageOriginHiddenUser,
    MessageOriginUser,
    Update,
    User,
)
from telegramify_markdown import utf16_len

from turnkeeper.core.channel import Address, Attachment, Content, Incoming

PASTE_UNITS = 3800  # clients split a long paste at a line or a word before 4096

_UNKNOWN = "this kind of message"
_UNREADABLE = {
    "voice": "voice messages",
    "audio": "audio files",
    "video": "videos",
    "video_note": "video messages",
    "animation": "animations",
    "sticker": "stickers",
    "location": "locations",
    "contact": "contacts",
    "poll": "polls",
}
# Telegram's own notes about a chat. Nobody wrote them, so they need no reply.
_SERVICE = (
    "pinned_message",
    "message_auto_delete_timer_changed",
    "chat_background_set",
    "write_access_allowed",
    "forum_topic_created",
    "forum_topic_edited",
)


def translate(update: Update, bot: User) -> Incoming | None:
    """None for what is not meant for us."""
    if update.callback_query:
        return _press(update.callback_query, bot)
    message = update.message or update.edited_message
    if message is None or message.from_user is None or message.from_user.is_bot:
        return None
    text, private = _text(message), message.chat.type == "private"
    mention = re.search(rf"@{bot.username}\b[\s,:]*", text, re.IGNORECASE)
    if (
        mention and not mention.start() and not message.forward_origin
    ):  # so that what follows can be a command, or a yes
        text = text[mention.end() :] or text
    command = None if message.forward_origin else re.match(r"/\w+(@(\w+))?(?!\S)", text)
    if command and command[1]:
        if command[2].lower() != (bot.username or "").lower():
            return None
        text = text[: command.start(1)] + text[command.end(1) :]
    # In a topic, a message that replies to nothing is a reply to the topic's first.
    reply = message.reply_to_message if not getattr(message.reply_to_message, "forum_topic_created", None) else None
    content = _content(message, text, reply, bot)
    # Groups have many more notes of Telegram's own, and none is of a kind that we know.
    if any(getattr(message, name) for name in _SERVICE) or (content.unreadable == _UNKNOWN and not private):
        return None
    return Incoming(
        address=_address(message, bot),
        platform_id=str(message.message_id),
        sender_id=str(message.from_user.id),
        sender_name=message.from_user.full_name,
        sent_at=message.date.timestamp(),
        content=content,
        revision=_revision(message, text) if update.edited_message else "",
        reply_to=str(reply.message_id) if reply else "",
        part=bool(message.media_group_id or message.forward_origin or utf16_len(text) >= PASTE_UNITS),
        private=private,
        addressed=bool(private or command or mention or (reply and reply.from_user == bot)),
    )


def migration(update: Update) -> tuple[str, str] | None:
    """A group's old id and its new one, when it has become a supergroup. Both chats get a note of it."""
    message = update.message
    if not (message and (message.migrate_to_chat_id or message.migrate_from_chat_id)):
        return None
    return str(message.migrate_from_chat_id or message.chat.id), str(message.migrate_to_chat_id or message.chat.id)


def _address(message: MaybeInaccessibleMessage, bot: User) -> Address:
    thread = str(message.message_thread_id) if isinstance(message, Message) and message.is_topic_message else ""
    return Address("telegram", str(bot.id), str(message.chat.id), thread)


def _press(query: CallbackQuery, bot: User) -> Incoming | None:
    """A button's data is the command that it stands for."""
    if not (query.message and query.data and query.data.startswith("/")):
        return None
    sender, at = query.from_user, query.message.date.timestamp()
    address, content = _address(query.message, bot), Content(query.data)
    return Incoming(address, f"press-{query.id}", str(sender.id), sender.full_name, at, content, private=False)


def _revision(message: Message, text: str) -> str:
    """Two edits can share a second."""
    return f"{(message.edit_date or message.date).timestamp():.0f}-{crc32(ascii(text).encode()):x}"


def _text(message: Message) -> str:
    """With the addresses of its links, which Telegram keeps apart from the words."""
    entities = message.entities or message.caption_entities
    links = dict.fromkeys(e.url for e in entities if e.type == MessageEntity.TEXT_LINK)
    return "\n".join([message.text or message.caption or "", *(f"[Link: {url}]" for url in links)])


def _content(message: Message, text: str, reply: Message | None, bot: User) -> Content:
    attachments = _attachments(message)
    unreadable = next((kind for name, kind in _UNREADABLE.items() if getattr(message, name)), "")
    if not (text or attachments):
        unreadable = unreadable or _UNKNOWN
    quote, quoted = message.quote.text if message.quote else "", "a message elsewhere"
    if reply:
        quote = quote or _text(reply) or " ".join(f"[{a.name}]" for a in _attachments(reply)) or "[no text]"
        quoted = "you" if reply.from_user == bot else reply.from_user.full_name if reply.from_user else "someone"
    source = _source(message.forward_origin) if message.forward_origin else ""
    return Content(text, attachments, quote, quoted if quote else "", source, unreadable)


def _attachments(message: Message) -> tuple[Attachment, ...]:
    if message.photo:
        largest = message.photo[-1]
        return (Attachment(largest.file_id, "photo.jpg", "image/jpeg", largest.file_size or 0),)
    if sound := message.voice or message.audio:
        name = getattr(sound, "file_name", None) or ("voice.ogg" if message.voice else "audio.mp3")
        return (Attachment(sound.file_id, name, sound.mime_type or "audio/ogg", sound.file_size or 0),)
    if (file := message.document) and not message.animation:
        media_type = file.mime_type or "application/octet-stream"
        return (Attachment(file.file_id, file.file_name or "file", media_type, file.file_size or 0),)
    return ()


def _source(origin: MessageOrigin) -> str:
    match origin:
        case MessageOriginUser():
            return origin.sender_user.full_name
        case MessageOriginHiddenUser():
            return origin.sender_user_name
        case MessageOriginChat():
            return origin.sender_chat.effective_name or "a group"
        case MessageOriginChannel():
            return origin.chat.effective_name or "a channel"
    return "someone"
