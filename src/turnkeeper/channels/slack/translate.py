"""Translates a Slack event, or a post from the history, into a message of ours."""

import asyncio
import re
from collections.abc import Collection
from dataclasses import replace

from turnkeeper.channels.slack import blocks
from turnkeeper.channels.slack.api import Json, SlackApi
from turnkeeper.channels.slack.directory import Directory
from turnkeeper.core import wording
from turnkeeper.core.channel import Address, Attachment, Content, Incoming, OverheardPost, Role

ACCOUNT = "app"  # the bot's own id needs the network

_WRITTEN = (None, "file_share", "thread_broadcast", "me_message")
# How the subtypes begin that are Slack's own notes, or bots' posts.
_NOTES = (
    "app_conversation_",
    "assistant_app_thread",
    "bot_",
    "channel_",
    "document_mention",
    "ekm_access_denied",
    "file_comment",
    "file_mention",
    "group_",
    "huddle_thread",
    "joiner_notification",
    "message_",
    "pinned_item",
    "reminder_add",
    "sh_room_",
    "tabbed_canvas_",
    "tombstone",
    "unpinned_item",
)
_MENTION = re.compile(r"<@(\w+)(?:\|[^<>]*)?>")
_MARKUP = re.compile(r"<(?P<target>[^<>|]*)(?:\|(?P<label>[^<>]*))?>|&(?P<entity>amp|lt|gt);")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">"}


def thread_of(post: Json) -> str:
    """Returns the thread that a post is in, if any. A thread's first post names itself, but is outside it."""
    return "" if post.get("thread_ts") in (None, post.get("ts")) else str(post["thread_ts"])


def is_private(chat: str) -> bool:
    return chat.startswith("D")


class Translator:
    """Each translating method returns None for what is not meant for us."""

    def __init__(
        self, name: str, api: SlackApi, commands: Collection[str], channels: frozenset[str], open_channels: bool
    ) -> None:
        self._name = name
        self._api = api
        self._directory = Directory(api)
        self._commands = commands
        self._channels = channels
        self._open_channels = open_channels

    def place(self, chat: str, thread: str = "") -> Address:
        return Address(self._name, ACCOUNT, chat, thread)

    def listens(self, chat: str) -> bool:
        return is_private(chat) or not self._channels or chat in self._channels

    async def envelope(self, payload: Json) -> Incoming | None:
        if payload.get("type") == "block_actions":
            return await self._press(payload)
        event = payload.get("event", {})
        if event.get("type") not in ("message", "app_mention") or not self.listens(chat := event["channel"]):
            return None
        if event.get("subtype") in ("message_changed", "message_deleted"):
            return await self._change(chat, event)
        if event["type"] == "app_mention" and "files" not in event:  # its twin, which has them, may come second
            stored = await self._directory.post(chat, event["ts"])
            event = {field: stored[field] for field in ("files", "attachments") if field in stored} | event
        return await self.post(chat, event, event.get("channel_type"))

    async def post(self, chat: str, post: Json, chat_type: str | None = None) -> Incoming | None:
        if not (self.listens(chat) and await self._is_a_persons(post)):
            return None
        bot = await self._api.bot()
        private = is_private(chat)
        thread = thread_of(post)
        raw = blocks.markup(post)
        mentioned = bot.id in _MENTION.findall(raw)
        if post.get("subtype") not in _WRITTEN and not (private or mentioned):  # most likely a newer kind of note
            return None
        raw = re.sub(rf"<@{bot.id}(?:\|[^<>]*)?>[,:]? ?", "", raw)
        name, text, in_channel, names_a_bot = await asyncio.gather(
            self._directory.name(post["user"]),
            self._text(raw),
            self._is_channel(chat, chat_type),
            self._begins_with_a_bots_mention(raw),
        )
        for_another_bot = names_a_bot and not (private or mentioned)
        word = re.match(r"[!/](/?\w[\w:-]*)(?!\S)", text)
        command = bool(word and word[1].lower() in self._commands)
        if word and (command or private or mentioned):
            text = "/" + text[1:]  # Slack keeps a typed slash for itself
        if command:
            text = text.partition(f"\n{blocks.PREVIEW}")[0]
        content = await self._content(post, text)
        if post.get("subtype") not in _WRITTEN and not mentioned:  # its text may be Slack's, and not the sender's
            content = Content(unreadable=wording.UNKNOWN_KIND)
        elif not (text or content.attachments or content.quoted or content.unreadable):
            content = Content(f"@{bot.name}") if mentioned else Content(unreadable=wording.UNKNOWN_KIND)
        replies = bool(thread) and post.get("parent_user_id") == bot.id
        return Incoming(
            address=self.place(chat, thread),
            platform_id=post["ts"],
            sender_id=post["user"],
            sender_name=name,
            sent_at=float(post["ts"]),
            content=content,
            reply_to=thread if replies else "",
            private=private,
            role=self._role(chat),
            addressed=private or mentioned or command or (replies and not for_another_bot),
            threaded=bool(thread) and not for_another_bot,  # an earlier mention of us does not stand for this
            opens_thread=in_channel and not thread and not command,  # a command is for the conversation that it is in
        )

    async def heard(self, post: Json) -> OverheardPost | None:
        """Translates a post as context, where an alert that began a thread matters as much as a person's post."""
        if post.get("subtype") not in (*_WRITTEN, "bot_message"):
            return None
        is_ours = post.get("user") == (await self._api.bot()).id
        if is_ours:
            name = "you"
        elif post.get("bot_id"):
            name = post.get("username") or post.get("bot_profile", {}).get("name") or "an app"
        else:
            name = await self._directory.name(post["user"])
        content = await self._content(post, await self._text(blocks.markup(post)))
        shared = f"[Shared from {content.quoted}] {content.quote}" if content.quoted else ""
        text = wording.lines(content.gist, shared)
        sender = "" if is_ours else post.get("user") or post["bot_id"]
        return OverheardPost(name, text, content.attachments + content.quoted_files, sender) if text else None

    async def _change(self, chat: str, event: Json) -> Incoming | None:
        before = event.get("previous_message") or {}
        after = event.get("message") or {}
        if event["subtype"] == "message_deleted" or after.get("subtype") == "tombstone":  # its replies remain
            if before and not await self._is_a_persons(before):
                return None
            ts = event.get("deleted_ts") or after["ts"]
            sender = before.get("user", "")
            gone = Incoming(self.place(chat, thread_of(before)), ts, sender, sender, float(ts), Content(deleted=True))
            return replace(gone, revision="deleted", private=is_private(chat), role=self._role(chat))
        if "edited" not in after or after["edited"] == before.get("edited"):  # a link preview, or a count of replies
            return None
        edited = await self.post(chat, after, event.get("channel_type"))
        return replace(edited, revision=event["ts"]) if edited else None

    async def _press(self, payload: Json) -> Incoming | None:
        """Translates a button's press. The button's value is the command that it stands for."""
        action = payload["actions"][0]
        chat = payload["channel"]["id"]
        user = payload["user"]["id"]
        if not (action.get("value", "").startswith("/") and self.listens(chat)):
            return None
        thread = thread_of(payload["message"])
        at = action["action_ts"]
        name = await self._directory.name(user)
        content = Content(action["value"])
        press = Incoming(self.place(chat, thread), f"press-{user}-{at}", user, name, float(at), content)
        return replace(press, private=False, role=self._role(chat), threaded=bool(thread))

    def _role(self, chat: str) -> Role | None:
        return Role.GUEST if self._open_channels and chat in self._channels else None

    async def _is_a_persons(self, post: Json) -> bool:
        nobody = (None, "USLACKBOT", (await self._api.bot()).id)
        is_note = (post.get("subtype") or "").startswith(_NOTES)
        return not is_note and not post.get("bot_id") and post.get("user") not in nobody

    async def _is_channel(self, chat: str, chat_type: str | None) -> bool:
        if is_private(chat):
            return False
        if chat_type:
            return chat_type != "mpim"
        return not await self._directory.is_group_dm(chat)

    async def _content(self, post: Json, text: str) -> Content:
        files = post.get("files", ())
        attachments = tuple(map(_attachment, files))
        unreadable = ""
        if any(file.media_type.startswith("audio/") for file in attachments):
            unreadable = "voice messages" if any(map(_is_voice, files)) else "audio files"
        elif blocks.UNREADABLE in text:
            unreadable = wording.UNKNOWN_PART
        content = Content(text, attachments, unreadable=unreadable)
        for card in filter(blocks.is_shared_message, post.get("attachments", ())):
            author = card.get("author_name") or "someone"
            words = await self._text(blocks.shared_markup(card))
            if content.quoted:  # a second shared message
                words = wording.lines(content.quote, f"[And from {author}]", words)
            else:
                content = replace(content, quoted_sender=card.get("author_id") or "")
            shared_files = content.quoted_files + tuple(map(_attachment, card.get("files", ())))
            content = replace(content, quote=words, quoted=content.quoted or author, quoted_files=shared_files)
        return content

    async def _begins_with_a_bots_mention(self, raw: str) -> bool:
        first = _MENTION.match(raw.lstrip())
        return first is not None and await self._directory.is_bot(first[1])

    async def _text(self, raw: str) -> str:
        users = list(set(_MENTION.findall(raw)))
        names = dict(zip(users, await asyncio.gather(*map(self._directory.name, users)), strict=True))
        return _plain(raw, names).strip()


def _plain(raw: str, names: dict[str, str]) -> str:
    """Turns Slack's markup into words. It takes one pass, so that what a person typed is never taken for markup."""

    def shown(found: re.Match[str]) -> str:
        if found["entity"]:
            return _ENTITIES[found["entity"]]
        target = _plain(found["target"], {})
        label = _plain(found["label"] or "", {})
        match target[:1]:
            case "@":
                return "@" + names.get(target[1:], target[1:])
            case "#":
                return "#" + (label or target[1:])
            case "!":
                return label or "@" + target[1:]
        typed = re.sub(r"^(https?://|mailto:|tel:)", "", target) == label  # Slack links "main.py" by itself
        if typed:
            return label
        return f"{label} ({target})" if label and label != target else target

    return _MARKUP.sub(shown, raw)


def _is_voice(file: Json) -> bool:
    return file.get("subtype") == "slack_audio"


def _attachment(file: Json) -> Attachment:
    media_type = file.get("mimetype") or "application/octet-stream"
    if _is_voice(file):
        media_type = media_type.replace("video/", "audio/")
    return Attachment(file.get("url_private", ""), file.get("name") or "file", media_type, file.get("size", 0))
