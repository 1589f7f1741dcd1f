"""Reads who sent an event and where, when the rest of it cannot be translated."""

import json
import re

from turnkeeper.channels.discord.api import Json
from turnkeeper.channels.discord.directory import ChannelInfo
from turnkeeper.channels.discord.translate import Translator, is_human, time_of
from turnkeeper.core.channel import Content, Incoming, Untranslated


def untranslated(translator: Translator, event: str, data: Json, error: Exception) -> Untranslated:
    try:
        outline = _outline(translator, event, data)
    except Exception:  # whatever it is, the update must still be set aside
        outline = None
    # An interaction's token would let whoever reads it post as the bot.
    kept = {key: value for key, value in data.items() if key != "token"} if isinstance(data, dict) else data
    return Untranslated(json.dumps({"t": event, "d": kept}).encode(), repr(error), outline)


def _outline(translator: Translator, event: str, post: Json) -> Incoming | None:
    if event not in ("MESSAGE_CREATE", "MESSAGE_UPDATE") or not is_human(post):
        return None  # Discord itself shows an interaction as failed
    directory = translator.directory
    channel_id = str(post["channel_id"])
    place = directory.places[channel_id] if post.get("guild_id") else ChannelInfo(channel_id)
    revision = post["edited_timestamp"] if event == "MESSAGE_UPDATE" else ""
    if revision is None or not translator.listens_to(place):
        return None
    mentioned = bool(re.search(rf"<@!?{translator.account}>", str(post.get("content"))))
    return Incoming(
        address=directory.address(place),
        platform_id=str(post["id"]),
        sender_id=str(post["author"]["id"]),
        sender_name=str(post["author"].get("username", "")),
        sent_at=time_of(post["id"]),
        content=Content(),
        revision=str(revision),
        private=not place.guild,
        addressed=mentioned or translator.is_ours(post.get("referenced_message") or {}),
        threaded=bool(place.parent),
    )
