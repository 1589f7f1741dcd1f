"""Reads who sent an event and where, when the rest of it cannot be translated."""

import json

from turnkeeper.channels.slack.api import Json, SlackApi
from turnkeeper.channels.slack.translate import Translator, is_private, thread_of
from turnkeeper.core.channel import Content, Incoming, Untranslated


async def untranslated(api: SlackApi, translator: Translator, frame: Json, error: BaseException) -> Untranslated:
    try:
        outline = _outline(frame["payload"]["event"], (await api.bot()).id, translator)
    except Exception:  # whatever it is, the update must still be set aside
        outline = None
    return Untranslated(json.dumps(frame).encode(), repr(error), outline)


def _outline(event: Json, bot_id: str, translator: Translator) -> Incoming | None:
    chat = str(event["channel"])
    is_edit = event.get("subtype") == "message_changed"
    post = event["message"] if is_edit else event
    if post.get("bot_id") or not translator.listens(chat) or (is_edit and "edited" not in post):
        return None
    return Incoming(
        address=translator.place(chat, thread_of(post)),
        platform_id=str(post["ts"]),
        sender_id=str(post["user"]),
        sender_name=str(post["user"]),
        sent_at=float(post["ts"]),
        content=Content(),
        revision=str(event["ts"]) if is_edit else "",
        private=is_private(chat),
        addressed=f"<@{bot_id}" in str(post.get("text")) or post.get("parent_user_id") == bot_id,
        threaded=bool(thread_of(post)),
    )
