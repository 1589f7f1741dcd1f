"""Discord's posts and interactions as messages of ours."""

import re
from dataclasses import dataclass, replace
from typing import Any

from discord import InteractionType, MessageFlags, MessageReferenceType, MessageType
from discord.utils import snowflake_time

from turnkeeper.channels.discord.api import Json
from turnkeeper.channels.discord.directory import Directory, Place
from turnkeeper.core.channel import Address, Attachment, Content, Heard, Incoming, Role
from turnkeeper.core.commands import MENU

_WRITTEN = (MessageType.default.value, MessageType.reply.value)  # the rest are Discord's own notes


@dataclass(frozen=True)
class Translator:
    """Each method gives None for what is not meant for us."""

    account: str
    directory: Directory
    channels: frozenset[str]
    roles: frozenset[str]
    open_channels: bool
    auto_thread: bool

    def listens_to(self, place: Place) -> bool:
        return not (place.guild and self.channels) or self._is_listed(place)

    def post(self, post: Json, place: Place) -> Incoming | None:
        if not (is_human(post) and self.listens_to(place)):
            return None
        reply = post.get("referenced_message") or {}
        text, mentioned = self._text(post)
        command = re.match(r"[!/](\w+)(?!\S)", text)
        known = bool(command and command[1].lower() in MENU)
        if command and (known or mentioned or not place.guild):
            text = f"/{text[1:]}"
        content = self._content(post, text, reply)
        if mentioned and content == Content():
            content = Content("[A mention, with no text]")
        elif not (content.text or content.attachments or content.unreadable or content.quote):
            content = replace(content, unreadable="this kind of message")
        address = self._address(place, reply)
        return Incoming(
            address=address,
            platform_id=post["id"],
            sender_id=post["author"]["id"],
            sender_name=_name(post["author"], post.get("member")),
            sent_at=time_of(post["id"]),
            content=content,
            reply_to=reply.get("id", ""),
            part=bool(content.forwarded_from),  # its comment is a post of its own
            private=not place.guild,
            role=self._role(place, post.get("member")),
            addressed=not place.guild or mentioned or known or self.is_ours(reply),
            threaded=bool(place.parent),
            opens_thread=self.auto_thread and place.takes_threads and not address.thread,
        )

    def edit(self, post: Json, place: Place) -> Incoming | None:
        """A link's preview or a pin is an update too, but leaves the time of the last edit as it was."""
        message = self.post(post, place) if post.get("edited_timestamp") and "content" in post else None
        return message and replace(message, revision=post["edited_timestamp"])

    def deletion(self, post_id: str, place: Place) -> Incoming | None:
        if not self.listens_to(place):
            return None
        address, content = self.directory.address(place), Content(deleted=True)
        return Incoming(address, post_id, "", "", time_of(post_id), content, "deleted", private=not place.guild)

    def interaction(self, event: Json, place: Place) -> Incoming | None:
        is_press, data = event["type"] == InteractionType.component.value, event["data"]
        if is_press:
            text = data["custom_id"]
        else:
            text = " ".join([f"/{data['name']}", *(str(option["value"]) for option in data.get("options", ()))])
        if not (text.startswith("/") and self.listens_to(place)):
            return None
        member = event.get("member")
        user = member["user"] if member else event["user"]
        return Incoming(
            address=self._address(place, event.get("message") or {}),
            platform_id=f"{'press' if is_press else 'slash'}-{event['id']}",
            sender_id=user["id"],
            sender_name=_name(user, member),
            sent_at=time_of(event["id"]),
            content=Content(text),
            private=not (place.guild or is_press),
            role=self._role(place, member),
            threaded=bool(place.parent),
        )

    def heard(self, post: Json) -> Heard:
        return Heard(self._author(post), self._gist(post))

    def is_ours(self, post: Json) -> bool:
        return bool(post) and post["author"]["id"] == self.account

    def _is_listed(self, place: Place) -> bool:
        return place.id in self.channels or place.parent in self.channels

    def _role(self, place: Place, member: Json | None) -> Role | None:
        has_role = member and self.roles.intersection(member.get("roles", ()))
        return Role.GUEST if has_role or (self.open_channels and self._is_listed(place)) else None

    def _address(self, place: Place, about: Json) -> Address:
        """Where a thread was refused, our posts reply to its first post, and so tell whose conversation they are."""
        address = self.directory.address(place)
        if place.takes_threads and self.is_ours(about) and (first := about.get("message_reference")):
            return replace(address, thread=first["message_id"])
        return address

    def _text(self, post: Json) -> tuple[str, bool]:
        """And whether it mentions us."""
        ours = "|".join([f"!?{self.account}", *(f"&{role}" for role in self.directory.own_roles)])
        text, mentions = re.subn(rf"<@(?:{ours})> ?", "", post.get("content") or "")
        names = {user["id"]: f"@{_name(user, user.get('member'))}" for user in post.get("mentions", ())}
        text = re.sub(r"<@!?(\d+)>", lambda found: names.get(found[1], found[0]), text)
        return re.sub(r"<a?(:\w+:)\d+>", r"\1", text).strip(), bool(mentions)

    def _author(self, post: Json) -> str:
        return "you" if self.is_ours(post) else _name(post["author"], post.get("member"))

    def _gist(self, post: Json) -> str:
        files = " ".join(f"[{file['filename']}]" for file in post.get("attachments", ()))
        return self._text(post)[0] or files or "[no text]"

    def _content(self, post: Json, text: str, reply: Json) -> Content:
        source = ""
        if (post.get("message_reference") or {}).get("type") == MessageReferenceType.forward.value:
            post, source = post["message_snapshots"][0]["message"], "someone"  # Discord does not say who
            text = self._text(post)[0]
        files = tuple(_attachment(file) for file in post.get("attachments", ()))
        quote, quoted = (self._gist(reply), self._author(reply)) if reply else ("", "")
        readable = tuple(file for file in files if not file.media_type.startswith("video/"))
        return Content(text, readable, quote, quoted, source, _unreadable(post, files))


def is_human(post: Json) -> bool:
    return post["type"] in _WRITTEN and not (post["author"].get("bot") or post.get("webhook_id"))


def time_of(snowflake: str | int) -> float:
    return snowflake_time(int(snowflake)).timestamp()


def _name(user: Json, member: Json | None) -> str:
    return str((member or {}).get("nick") or user.get("global_name") or user["username"])


def _attachment(file: Json) -> Attachment:
    media_type = (file.get("content_type") or "application/octet-stream").partition(";")[0]
    return Attachment(file["url"], file["filename"], media_type, file["size"])


def _unreadable(post: Json, files: tuple[Attachment, ...]) -> str:
    media = {file.media_type.partition("/")[0] for file in files}
    kinds: dict[str, Any] = {
        "voice messages": post.get("flags", 0) & MessageFlags.voice.flag,
        "audio files": "audio" in media,
        "videos": "video" in media,
        "stickers": post.get("sticker_items"),
        "polls": post.get("poll"),
    }
    return next((kind for kind, present in kinds.items() if present), "")
