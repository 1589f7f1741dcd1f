"""Translates Discord's posts and interactions into messages of ours."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from discord import InteractionType, MessageFlags, MessageReferenceType, MessageType
from discord.utils import snowflake_time

from turnkeeper.channels.discord import cards
from turnkeeper.channels.discord.api import Json
from turnkeeper.channels.discord.directory import ChannelInfo, Directory
from turnkeeper.core import wording
from turnkeeper.core.channel import Address, Attachment, Content, Incoming, OverheardPost, Role

_WRITTEN = (MessageType.default.value, MessageType.reply.value)
_NOTES = {kind.value for kind in MessageType if kind.value not in _WRITTEN}  # Discord's own


@dataclass(frozen=True)
class Translator:
    """Each translating method returns None for what is not meant for us."""

    account: str
    directory: Directory
    commands: Collection[str]
    channels: frozenset[str]
    roles: frozenset[str]
    open_channels: bool
    auto_thread: bool

    def listens_to(self, place: ChannelInfo) -> bool:
        return not place.guild or not self.channels or self._is_listed(place)

    def post(self, post: Json, place: ChannelInfo) -> Incoming | None:
        if not (is_human(post) and self.listens_to(place)):
            return None
        reply = post.get("referenced_message") or {}
        text = self._text(post)
        mentioned = bool(self._mention_of_us().search(post.get("content") or ""))
        command = re.match(r"[!/](\w+)(?!\S)", text)
        known = bool(command and command[1].lower() in self.commands)
        for_another_bot = not mentioned and _begins_with_a_bots_mention(post)
        addressed = not place.guild or mentioned or known or (self.is_ours(reply) and not for_another_bot)
        if post["type"] not in _WRITTEN and not addressed:  # a newer kind, and most likely another note
            return None
        content = self._content(post, reply)
        if command and (known or mentioned or not place.guild):
            content = replace(content, text=f"/{text[1:]}")  # without the previews of its links
        if mentioned and content == Content():
            content = Content("[A mention, with no text]")
        elif not (content.text or content.attachments or content.unreadable or (mentioned and content.quoted)):
            content = replace(content, unreadable=wording.UNKNOWN_KIND)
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
            addressed=addressed,
            threaded=bool(place.parent) and not for_another_bot,  # an earlier mention of us does not stand for this
            opens_thread=self.auto_thread and place.takes_threads and not address.thread,
        )

    def edit(self, post: Json, place: ChannelInfo) -> Incoming | None:
        """Translates an edit. A link's preview or a pin is an update too, but leaves the time of the edit as it was."""
        message = self.post(post, place) if post.get("edited_timestamp") and "content" in post else None
        return replace(message, revision=post["edited_timestamp"]) if message else None

    def deletion(self, post_id: str, place: ChannelInfo) -> Incoming | None:
        if not self.listens_to(place):
            return None
        address = self.directory.address(place)
        content = Content(deleted=True)
        return Incoming(address, post_id, "", "", time_of(post_id), content, "deleted", private=not place.guild)

    def interaction(self, event: Json, place: ChannelInfo) -> Incoming | None:
        is_press = event["type"] == InteractionType.component.value
        data = event["data"]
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

    def heard(self, post: Json) -> OverheardPost:
        body = self._body(post)
        return OverheardPost(self._author(post), body.gist or "[no text]", body.attachments, self._author_id(post))

    def is_ours(self, post: Json) -> bool:
        return bool(post) and post["author"]["id"] == self.account

    def _is_listed(self, place: ChannelInfo) -> bool:
        return place.id in self.channels or place.parent in self.channels

    def _role(self, place: ChannelInfo, member: Json | None) -> Role | None:
        has_role = member and self.roles.intersection(member.get("roles", ()))
        return Role.GUEST if has_role or (self.open_channels and self._is_listed(place)) else None

    def _address(self, place: ChannelInfo, about: Json) -> Address:
        """Returns the address of a post or a press that is about another post.

        Where a thread was refused, our posts reply to its first post, and so tell whose conversation they belong to.
        """
        address = self.directory.address(place)
        if place.takes_threads and self.is_ours(about) and (first := about.get("message_reference")):
            return replace(address, thread=first["message_id"])
        return address

    def _mention_of_us(self) -> re.Pattern[str]:
        ours = "|".join([f"!?{self.account}", *(f"&{role}" for role in self.directory.own_roles)])
        return re.compile(rf"<@(?:{ours})> ?")

    def _text(self, post: Json) -> str:
        """Returns a post's text without its mentions of us, and with words in place of Discord's other markup."""
        text = self._mention_of_us().sub("", post.get("content") or "")
        names = {user["id"]: f"@{_name(user, user.get('member'))}" for user in post.get("mentions", ())}
        text = re.sub(r"<@!?(\d+)>", lambda found: names.get(found[1], found[0]), text)
        text = re.sub(r"<(#|@&)(\d+)>", self._channel_or_role, text)
        text = re.sub(r"<t:(\d{1,11})(?::\w)?>", lambda found: wording.instant(int(found[1])), text)
        return re.sub(r"<a?(:\w+:)\d+>", r"\1", text).strip()

    def _author(self, post: Json) -> str:
        return "you" if self.is_ours(post) else _name(post["author"], post.get("member"))

    def _author_id(self, post: Json) -> str:
        return "" if self.is_ours(post) else str(post["author"]["id"])

    def _channel_or_role(self, mention: re.Match[str]) -> str:
        name = self.directory.names.get(mention[2])
        return mention[1].removesuffix("&") + name if name else mention[0]

    def _content(self, post: Json, reply: Json) -> Content:
        content = self._body(post)
        if reply:
            original = self._body(reply)
            quote = original.text if original.gist else "[no text]"
            content = replace(content, quoted=self._author(reply), quoted_sender=self._author_id(reply))
            return replace(content, quote=quote, quoted_files=original.attachments)
        if post["type"] == MessageType.reply.value:
            return replace(content, quote="[a post that was deleted, or could not be fetched]", quoted="someone")
        return content

    def _body(self, post: Json) -> Content:
        """Returns all that a post shows, or that the post which it forwards does."""
        source = ""
        reference = post.get("message_reference") or {}
        if reference.get("type") == MessageReferenceType.forward.value and post.get("message_snapshots"):
            post = post["message_snapshots"][0]["message"]
            source = "someone"  # Discord does not say who
        files = (*map(_attachment, post.get("attachments", ())), *cards.pictures(post))
        text = wording.lines(self._text(post), self._text(post | {"content": cards.description(post)}))
        return Content(text, files, forwarded_from=source, unreadable=_speech(post, files))


def _begins_with_a_bots_mention(post: Json) -> bool:
    first = re.match(r"\s*<@!?(\d+)>", post.get("content") or "")
    return bool(first and any(user["id"] == first[1] and user.get("bot") for user in post.get("mentions", ())))


def is_human(post: Json) -> bool:
    return post["type"] not in _NOTES and not (post["author"].get("bot") or post.get("webhook_id"))


def time_of(snowflake: str | int) -> float:
    return snowflake_time(int(snowflake)).timestamp()


def _name(user: Json, member: Json | None) -> str:
    return str((member or {}).get("nick") or user.get("global_name") or user["username"])


def _attachment(file: Json) -> Attachment:
    media_type = (file.get("content_type") or "application/octet-stream").partition(";")[0]
    return Attachment(file["url"], file["filename"], media_type, file["size"])


def _speech(post: Json, files: tuple[Attachment, ...]) -> str:
    """Returns the kind of its audio, which cannot be read without a transcriber."""
    if post.get("flags", 0) & MessageFlags.voice.flag:
        return "voice messages"
    return "audio files" if any(file.media_type.startswith("audio/") for file in files) else ""
