"""A Telegram update as a message of ours. It is read as JSON, since the library lags behind the Bot API."""

import re
from dataclasses import replace
from zlib import crc32

from telegram import User

from turnkeeper.channels.telegram.content import read, replied_to, sender_id, sender_name
from turnkeeper.channels.telegram.formatting import Json
from turnkeeper.channels.telegram.media import full_name
from turnkeeper.core.channel import Address, Content, Incoming

PASTE_UNITS = 3800  # clients split a long paste at a line or a word before 4096

# How the fields begin that hold Telegram's own notes about a chat. Nobody wrote them, so they need no reply.
_SERVICE = (
    "boost_added",
    "chat_background_set",
    "chat_owner_",
    "checklist_tasks_",
    "community_chat_",
    "connected_website",
    "delete_chat_photo",
    "forum_topic_",
    "general_forum_topic_",
    "giveaway_completed",
    "giveaway_created",
    "group_chat_created",
    "left_chat_member",
    "message_auto_delete_timer_changed",
    "new_chat_",
    "paid_message_price_changed",
    "pinned_message",
    "poll_option_",
    "proximity_alert_triggered",
    "supergroup_chat_created",
    "video_chat_",
    "write_access_allowed",
)


def translate(update: Json, bot: User) -> Incoming | None:
    """Returns None for what is not meant for us."""
    if "callback_query" in update:
        return _press(update["callback_query"], bot)
    message, edited = update.get("message") or update.get("edited_message"), "edited_message" in update
    if message is None:
        return None
    address, private = _address(message, bot), message["chat"]["type"] == "private"
    sender = sender_id(message)
    if sender is None or any(field.startswith(_SERVICE) for field in message):
        return None
    if edited and "live_period" in message.get("location", {}):  # it moves every few seconds
        return None
    content, reply = read(message, bot.id), replied_to(message)
    text = content.text
    mention = re.search(rf"@{bot.username}\b[\s,:]*", text, re.IGNORECASE)
    if mention and mention.start() == 0 and not content.forwarded_from:
        text = text[mention.end() :] or text  # so that what follows can be a command, or a yes
    command = None if content.forwarded_from else re.match(r"/\w+(@(\w+))?(?!\S)", text)
    if command and command[1]:
        if command[2].lower() != (bot.username or "").lower():
            return None
        text = text[: command.start(1)] + text[command.end(1) :]
    content = replace(content, text=text)
    return Incoming(
        address=address,
        platform_id=str(message["message_id"]),
        sender_id=sender,
        sender_name=sender_name(message),
        sent_at=float(message["date"]),
        content=content,
        revision=_revision(message, content) if edited else "",
        reply_to=str(reply.get("message_id", "")),
        part=_may_continue(message),
        private=private,
        addressed=bool(private or command or mention or reply.get("from", {}).get("id") == bot.id),
        anonymous="sender_chat" in message,
    )


def migration(update: Json) -> tuple[str, str] | None:
    """Returns a group's old id and its new one, when it has become a supergroup. Both chats get a note of it."""
    match update.get("message"):
        case {"chat": {"id": old}, "migrate_to_chat_id": new} | {"chat": {"id": new}, "migrate_from_chat_id": old}:
            return str(old), str(new)
    return None


def _address(message: Json, bot: User) -> Address:
    thread = str(message["message_thread_id"]) if message.get("is_topic_message") else ""
    return Address("telegram", str(bot.id), str(message["chat"]["id"]), thread)


def _may_continue(message: Json) -> bool:
    units = len(message.get("text", "").encode("utf-16-le", "surrogatepass")) // 2
    return "media_group_id" in message or "forward_origin" in message or units >= PASTE_UNITS


def _press(query: Json, bot: User) -> Incoming | None:
    """A button's data is the command that it stands for."""
    if not ("message" in query and query.get("data", "").startswith("/")):
        return None
    sender, at = query["from"], float(query["message"]["date"])
    address, content = _address(query["message"], bot), Content(query["data"])
    return Incoming(address, f"press-{query['id']}", str(sender["id"]), full_name(sender), at, content, private=False)


def _revision(message: Json, content: Content) -> str:
    """Two edits can share a second."""
    return f"{message.get('edit_date', message['date'])}-{crc32(ascii(content.text).encode()):x}"
