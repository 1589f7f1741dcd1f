"""Turns WhatsApp's messages into the engine's.

An update here is one message together with its poll's contacts, which hold the sender's name.
"""

import mimetypes
from dataclasses import replace
from typing import Any

from turnkeeper.channels.whatsapp.api import Json
from turnkeeper.channels.whatsapp.settings import USER_PREFIX
from turnkeeper.core import wording
from turnkeeper.core.channel import Address, Attachment, Content, Incoming

# Each kind of file, with the start of the name that it gets unless it has one, and its usual type.
_FILES = {
    "image": ("photo", "image/jpeg"),
    "audio": ("audio", "audio/ogg"),
    "video": ("video", "video/mp4"),
    "sticker": ("sticker", "image/webp"),
    "document": ("file", "application/octet-stream"),
}
_EXTENSIONS = {"audio/ogg": ".ogg", "audio/mp4": ".m4a", "audio/amr": ".amr", "image/webp": ".webp"}


def translate(update: Json, channel: str, account: str) -> Incoming | None:
    """Returns None for what asks for no answer: a reaction, or an agent's own message."""
    message = update["message"]
    if message["type"] == "reaction" or not message["from"].startswith(USER_PREFIX):
        return None
    bare = _without_content(message, channel, account)
    return replace(
        bare,
        sender_name=_name(update["contacts"], message["from"]) or bare.sender_name,
        content=_content(message),
        reply_to=str((message.get("context") or {}).get("id", "")),
    )


def outline(update: Json, channel: str, account: str) -> Incoming | None:
    """Returns who sent a message that cannot be translated, or None if not even that can be read."""
    try:
        return _without_content(update["message"], channel, account)
    except Exception:  # whatever it is, the update must still be set aside
        return None


def is_older(message: Any, moment: float) -> bool:
    try:
        return int(message["timestamp"]) < moment
    except (LookupError, TypeError, ValueError, OverflowError):
        return False  # the translation fails too, and sets it aside


def _without_content(message: Json, channel: str, account: str) -> Incoming:
    user_id = message["from"].removeprefix(USER_PREFIX)
    return Incoming(
        Address(channel, account, user_id),
        platform_id=str(message["id"]),
        sender_id=user_id,
        sender_name=user_id,  # the engine puts a name in its place once there is one
        sent_at=int(message["timestamp"]),
        content=Content(),
    )


def _name(contacts: list[Json], sender: str) -> str:
    profiles = (contact.get("profile") or {} for contact in contacts if contact.get("wa_id") == sender)
    return str(next(profiles, {}).get("name") or "")


def _content(message: Json) -> Content:
    kind = message["type"]
    if kind == "text":
        return Content(str(message["text"]["body"]))
    if kind not in _FILES:
        return Content(unreadable=wording.UNKNOWN_KIND)
    file = message[kind]
    stem, usual_type = _FILES[kind]
    media_type = (file.get("mime_type") or usual_type).partition(";")[0].strip().lower()
    extension = _EXTENSIONS.get(media_type) or mimetypes.guess_extension(media_type) or ""
    is_voice_note = bool(file.get("voice"))
    name = file.get("filename") or ("voice" if is_voice_note else stem) + extension
    speech = "voice messages" if is_voice_note else "audio files"  # unless there is a transcriber
    return Content(
        "[Sticker]" if kind == "sticker" else str(file.get("caption") or ""),
        (Attachment(str(file["id"]), str(name), media_type),),
        unreadable=speech if kind == "audio" else "",
    )
