"""Reads who sent an update and where, when the rest of it cannot be translated."""

import re

from turnkeeper.channels.telegram.api import Bot
from turnkeeper.channels.telegram.formatting import Json
from turnkeeper.core.channel import Address, Content, Incoming


def outline(update: Json, channel: str, bot: Bot) -> Incoming | None:
    """Returns None if not even that can be read. It shares no code with the translation, which has just failed."""
    try:
        message = update.get("message") or update["edited_message"]
        sender = message["from"]
        chat = message["chat"]
        if sender["is_bot"]:  # an anonymous sender counts as one
            return None
        text = str(message.get("text") or message.get("caption") or "")
        name = re.escape(bot.username)
        replies = message.get("reply_to_message", {}).get("from", {}).get("id") == bot.id
        thread = str(message["message_thread_id"]) if message.get("is_topic_message") else ""
        return Incoming(
            address=Address(channel, str(bot.id), str(chat["id"]), thread),
            platform_id=str(message["message_id"]),
            sender_id=str(sender["id"]),
            sender_name=str(sender.get("first_name", "")),
            sent_at=float(message["date"]),
            content=Content(),
            revision=f"update-{update['update_id']}" if "edited_message" in update else "",
            private=chat["type"] == "private",
            addressed=replies or bool(re.search(rf"@{name}\b|\A/\w+(?!\S)", text, re.IGNORECASE)),
        )
    except Exception:  # whatever it is, the update must still be set aside
        return None
