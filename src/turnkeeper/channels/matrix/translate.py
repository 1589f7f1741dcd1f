"""Translates a room's events into messages of ours."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from turnkeeper.channels.matrix import content as reading
from turnkeeper.channels.matrix import history
from turnkeeper.channels.matrix.api import Json, as_bytes, part, text
from turnkeeper.channels.matrix.megolm import ENCRYPTED, RELATION, NoKey
from turnkeeper.channels.matrix.render import ANSWERS, FROM_A_BOT
from turnkeeper.channels.matrix.rooms import Room, private_chat
from turnkeeper.channels.matrix.session import Session
from turnkeeper.core import wording
from turnkeeper.core.channel import Address, Content, Incoming, OverheardPost, Receiver, SendError
from turnkeeper.core.errors import SetupError, StoreError

REDACTION = "m.room.redaction"

_IN_THE_CLEAR = Content(
    unreadable="a message that was sent without encryption in an encrypted room",
    advice="Please send it again from a client that encrypts.",
)
_MATTERS = (ENCRYPTED, REDACTION, "m.reaction", *reading.MESSAGES)


@dataclass(frozen=True)
class Translator:
    """Each translating method returns None for what is not meant for us, and may raise a `SendError`."""

    session: Session
    channel: str
    account: str
    commands: Collection[str]

    def may_matter(self, event: Json) -> bool:
        return event.get("type") in _MATTERS and "state_key" not in event and event.get("sender") != self.session.user

    async def translate(self, room: Room, event: Json) -> Incoming | None:
        """Translates an event of any kind. Raises `NoKey`."""
        if event["type"] == REDACTION:
            return await self._deletion(room, event)
        lacks_encryption = event["type"] != ENCRYPTED and room.was_encrypted_at(event["origin_server_ts"])
        event = await self.session.megolm.decrypt(room.id, event)
        content = part(event, "content")
        if event["type"] == "m.reaction":
            return await self._reaction(room, event)
        # Bots send notices, and must not answer them.
        if event["type"] not in reading.MESSAGES or not content or content.get("msgtype") == "m.notice":
            return None
        if content.get(FROM_A_BOT):
            return None
        if part(content, RELATION).get("rel_type") == "m.replace":
            return None if lacks_encryption else await self._edit(room, event)
        message = await self._message(room, event)
        return replace(message, content=_IN_THE_CLEAR) if lacks_encryption else message

    async def translate_or_set_aside(self, room: Room, event: Json, inbox: Receiver) -> Incoming | None:
        try:
            return await self.translate(room, event)
        except (NoKey, SendError, SetupError, StoreError):
            raise
        except Exception as error:
            await inbox.set_aside(
                as_bytes({"room_id": room.id, "event": event}), repr(error), self.outline(room, event)
            )
            return None

    def outline(self, room: Room, event: Json) -> Incoming:
        """Returns who sent an event and where, which can be read without its key."""
        sender, thread = event["sender"], _thread_of(event)
        private = room.is_private(self.session.user, sender)
        return Incoming(
            address=Address(self.channel, self.account, private_chat(room.id, sender) if private else room.id, thread),
            platform_id=event["event_id"],
            sender_id=sender,
            sender_name=room.name_of(sender),
            sent_at=event["origin_server_ts"] / 1000,
            content=Content(),
            private=private,
            addressed=private or reading.mentions(part(event, "content"), self.session.user),
            threaded=bool(thread),
        )

    async def heard(self, room: Room, event: Json) -> OverheardPost:
        shown = await history.as_shown(self.session, room.id, event)
        body = reading.read(shown) if part(shown, "content") else Content("[deleted, or encrypted without our key]")
        sender = text(event, "sender")
        if sender == self.session.user:
            return OverheardPost("you", body.gist or "[no text]", body.attachments)
        return OverheardPost(room.name_of(sender), body.gist or "[no text]", body.attachments, sender)

    async def _message(self, room: Room, event: Json) -> Incoming:
        message, content, us = self.outline(room, event), reading.read(event), self.session.user
        words = reading.without_mention(content.text, event["content"], us)
        command = re.match(r"[!/](\w+)(?!\S)", words)
        known = bool(command and command[1].lower() in self.commands)
        content = replace(content, text=f"/{words[1:]}" if command and (known or message.addressed) else words)
        if content == Content():
            mentioned = reading.mentions(event["content"], us)
            content = Content("[A mention, with no text]") if mentioned else Content(unreadable=wording.UNKNOWN_KIND)
        addressed = message.addressed or known
        if reply_to := _replied_to(event):
            original = await history.fetch(self.session.api, room.id, reply_to)
            content = await self._with_quote(room, content, original)
            addressed = addressed or original.get("sender") == us
        if message.threaded and not addressed:  # a post in a thread under one of ours is a reply to that
            addressed = (await history.fetch(self.session.api, room.id, message.address.thread)).get("sender") == us
        return replace(message, content=content, reply_to=reply_to, addressed=addressed)

    async def _with_quote(self, room: Room, content: Content, original: Json) -> Content:
        shown = await history.as_shown(self.session, room.id, original)
        if not part(shown, "content"):
            return replace(content, quote="[a post that was deleted, or could not be read]", quoted="someone")
        body, sender = reading.read(shown), text(original, "sender")
        is_ours = sender == self.session.user
        return replace(
            content,
            quote=body.text if body.gist else "[no text]",
            quoted="you" if is_ours else room.name_of(sender),
            quoted_sender="" if is_ours else sender,
            quoted_files=body.attachments,
        )

    async def _edit(self, room: Room, edit: Json) -> Incoming | None:
        """A homeserver takes anyone's edit of any message, so we check that it is the sender's own."""
        original = await history.fetch(self.session.api, room.id, text(part(edit, "content", RELATION), "event_id"))
        if original.get("sender") != edit["sender"] or not part(edit, "content", "m.new_content"):
            return None
        return replace(await self._message(room, history.with_edit(original, edit)), revision=edit["event_id"])

    async def _deletion(self, room: Room, event: Json) -> Incoming | None:
        """Someone else's redaction counts only if the homeserver has carried it out, as it does a moderator's."""
        # Where it names its target depends on the room's version.
        target = text(event, "redacts") or text(part(event, "content"), "redacts")
        original = await history.fetch(self.session.api, room.id, target)
        if original.get("sender") != event["sender"] and part(original, "content"):
            return None
        deletion = replace(self.outline(room, event), content=Content(deleted=True), revision="deleted")
        return replace(deletion, platform_id=target) if target else None

    async def _reaction(self, room: Room, event: Json) -> Incoming | None:
        """Translates a thumb on one of our requests into the command that answers it."""
        relation = part(event, "content", RELATION)
        thumb = text(relation, "key")[:1]  # without its skin tone
        if thumb not in ("👍", "👎"):
            return None
        post = await history.fetch(self.session.api, room.id, text(relation, "event_id"))
        if post.get("sender") != self.session.user:
            return None
        command = text(part(await history.as_shown(self.session, room.id, post), "content", ANSWERS), thumb)
        in_its_thread = self.outline(room, event | {"content": {RELATION: part(post, "content", RELATION)}})
        return replace(in_its_thread, content=Content(command), addressed=True) if command else None


def _thread_of(event: Json) -> str:
    relation = part(event, "content", RELATION)
    root = text(relation, "event_id") if relation.get("rel_type") == "m.thread" else ""
    return root if re.fullmatch(r"\$[!-~]{1,254}", root) else ""


def _replied_to(event: Json) -> str:
    """Returns the id of the event that it replies to. A thread's post names one only for clients without threads."""
    relation = part(event, "content", RELATION)
    return "" if relation.get("is_falling_back") else text(part(relation, "m.in_reply_to"), "event_id")
