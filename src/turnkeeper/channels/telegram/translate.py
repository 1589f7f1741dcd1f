"""Translates a Telegram update into a message of ours."""

import re
from dataclasses import dataclass, replace
from zlib import crc32

from turnkeeper.channels.telegram.api import Bot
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


@dataclass(frozen=True)
class Migration:
    """A group has become a supergroup, which has a new id."""

    old: str
    new: str


def translate(update: Json, channel: str, bot: Bot) -> Incoming | None:
    """Returns None for what is not meant for us."""
    if "callback_query" in update:
        return _press(update["callback_query"], channel, bot)
    message = update.get("message") or update.get("edited_message")
    edited = "edited_message" in update
    if message is None:
        return None
    address = _address(message, channel, bot)
    private = message["chat"]["type"] == "private"
    sender = sender_id(message)
    if sender is None or any(field.startswith(_SERVICE) for field in message):
        return None
    if edited and "live_period" in message.get("location", {}):  # it moves every few seconds
        return None
    content = read(message, bot.id)
    reply = replied_to(message)
    text = content.text
    mention = re.search(rf"@{bot.username}\b[\s,:]*", text, re.IGNORECASE)
    if mention and mention.start() == 0 and not content.forwarded_from:
        text = text[mention.end() :] or text  # so that what follows can be a command, or a yes
    command = None if content.forwarded_from else re.match(r"/\w+(?P<suffix>@(?P<bot>\w+))?(?!\S)", text)
    if command and command["suffix"]:
        if command["bot"].lower() != bot.username.lower():
            return None
        text = text[: command.start("suffix")] + text[command.end("suffix") :]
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


def migration(update: Json) -> Migration | None:
    """Returns the change of id that an update tells of, if any. Both the old chat and the new get such a note."""
    match update.get("message"):
        case {"chat": {"id": old}, "migrate_to_chat_id": new} | {"chat": {"id": new}, "migrate_from_chat_id": old}:
            return Migration(str(old), str(new))
    return None


def _address(message: Json, channel: str, bot: Bot) -> Address:
    thread = str(message["message_thread_id"]) if message.get("is_topic_message") else ""
    return Address(channel, str(bot.id), str(message["chat"]["id"]), thread)


def _may_continue(message: Json) -> bool:
    units = len(message.get("text", "").encode("utf-16-le", "surrogatepass")) // 2
    return "media_group_id" in message or "forward_origin" in message or units >= PASTE_UNITS


def _press(query: Json, channel: str, bot: Bot) -> Incoming | None:
    """Translates a button's press. The button's data is the command that it stands for."""
    if not ("message" in query and query.get("data", "").startswith("/")):
        return None
    return Incoming(
        address=_address(query["message"], channel, bot),
        platform_id=f"press-{query['id']}",
        sender_id=str(query["from"]["id"]),
        sender_name=full_name(query["from"]),
        sent_at=float(query["message"]["date"]),
        content=Content(query["data"]),
        private=False,
    )


def _revision(message: Json, content: Content) -> str:
    """Returns a name for this edit. It has a checksum of the text, since two edits can share a second."""
    return f"{message.get('edit_date', message['date'])}-{crc32(ascii(content.text).encode()):x}"
