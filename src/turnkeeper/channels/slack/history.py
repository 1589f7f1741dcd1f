"""Reads Slack's history: what was missed, how a thread began, and whether a post of ours arrived."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from turnkeeper.channels.slack.api import Json, SlackApi
from turnkeeper.channels.slack.errors import Declined, repeatable
from turnkeeper.channels.slack.outline import untranslated
from turnkeeper.channels.slack.translate import Translator, is_private, thread_of
from turnkeeper.core.channel import (
    Address,
    Chunk,
    Incoming,
    Missed,
    OutcomeUnknown,
    OverheardPost,
    PlacesToRead,
    SendError,
    Untranslated,
)

log = logging.getLogger(__name__)

PAGE = 200
PAGES = 5
SCANNED = 20  # chats that are searched for new threads, at one read each of the 50 a minute
NEW_CHATS = 100
SKEW_S = 300  # between our clock and Slack's
SETTLE_S = 2  # for a post that is still on its way into the history


@dataclass(frozen=True)
class _Listing:
    items: list[Json]
    whole: bool  # False if there are more than PAGES pages


class History:
    """The half of the channel that reads. It implements `HasHistory` and `CanFindSent`."""

    def __init__(self, api: SlackApi, translator: Translator) -> None:
        self._api = api
        self._translator = translator

    async def places(self, latest: Sequence[Address], older: Sequence[Address], since: float) -> PlacesToRead:
        threads: dict[str, list[str]] = {}
        for address in latest:
            threads.setdefault(address.chat, [])
            if address.thread:
                threads[address.chat].append(address.thread)
        new = [chat for chat in await self._chats() if chat not in threads and self._translator.listens(chat)]
        chats = sorted(filter(self._translator.listens, [*threads, *new[:NEW_CHATS]]), key=is_private)
        scans = [self._scan(chat, threads.get(chat, []), since) for chat in chats[:SCANNED]]
        found = [address for scan in await asyncio.gather(*scans) for address in scan]
        found += [
            self._translator.place(chat, thread) for chat in chats[SCANNED:] for thread in ["", *threads.get(chat, [])]
        ]
        # A scan has already told whether a chat has news outside its threads.
        scanned = set(chats[:SCANNED])
        rest = [*older, *map(self._translator.place, new[NEW_CHATS:])]
        later = [one for one in rest if self._translator.listens(one.chat) and (one.thread or one.chat not in scanned)]
        return PlacesToRead(list(dict.fromkeys(found)), list(dict.fromkeys(later)))

    async def missed(self, address: Address, since: float) -> Missed:
        posts = await self._posts(address, since)
        theirs = [post for post in posts.items if thread_of(post) == address.thread and not post.get("bot_id")]
        reading = (self._translator.post(address.chat, post) for post in theirs)
        found: list[Incoming | Untranslated] = []
        for post, result in zip(theirs, await asyncio.gather(*reading, return_exceptions=True), strict=True):
            if isinstance(result, SendError):
                raise result
            if isinstance(result, BaseException):
                frame = {"payload": {"event": post | {"type": "message", "channel": address.chat}}}
                found.append(await untranslated(self._api, self._translator, frame, result))
            elif result:
                found.append(result)
        return Missed(found, posts.whole)

    async def earlier(self, address: Address, before: str, limit: int) -> Sequence[OverheardPost]:
        posts = [post for post in (await self._posts(address, 0)).items if float(post["ts"]) < float(before)]
        chosen = posts[:1] + posts[max(len(posts) - limit + 1, 1) :]
        return [heard for heard in await asyncio.gather(*map(self._translator.heard, chosen)) if heard]

    async def find(self, address: Address, chunk: Chunk, since: float) -> str | None:
        for wait in (0, SETTLE_S):
            await asyncio.sleep(wait)
            try:
                posts = await self._posts(address, since - SKEW_S)
            except Declined as error:
                raise OutcomeUnknown(f"the history cannot be read: {error}") from error
            if found := next((str(post["ts"]) for post in posts.items if chunk.key in _keys(post)), None):
                return found
        if chunk.file or not posts.whole:  # Slack shares a file in its own time
            raise OutcomeUnknown("Slack's history does not tell whether it arrived")
        return None

    async def _chats(self) -> list[str]:
        """Returns the chats that the bot is in."""
        kinds = "public_channel,private_channel,mpim,im"
        try:
            chats = await self._pages("users.conversations", "channels", types=kinds, exclude_archived=True)
        except Declined as error:
            log.warning("Only known Slack conversations are caught up on: %s", error)
            return []
        return [
            chat["id"] for chat in chats.items if not chat.get("is_user_deleted") and chat.get("user") != "USLACKBOT"
        ]

    async def _scan(self, chat: str, threads: list[str], since: float) -> list[Address]:
        """Returns the places in a chat that may have news.

        Its latest posts tell which of their threads have some. Known threads that are older than those may have too.
        """
        try:
            with repeatable():
                posts = (await self._api.call("conversations.history", channel=chat, limit=PAGE))["messages"]
        except Declined as error:
            log.warning("The Slack chat %s is not caught up on: %s", chat, error)
            return []
        seen = {post["ts"] for post in posts}
        with_news = [post["ts"] for post in reversed(posts) if float(post.get("latest_reply", 0)) >= since]
        older = [thread for thread in threads if thread not in seen]
        itself = [self._translator.place(chat)] if any(float(ts) >= since for ts in seen) else []
        return itself + [self._translator.place(chat, thread) for thread in with_news + older]

    async def _posts(self, address: Address, since: float) -> _Listing:
        """Returns the posts there since then, oldest first."""
        fields: Json = {"channel": address.chat, "include_all_metadata": True}
        if address.thread:
            fields |= {"ts": address.thread, "oldest": f"{since:.6f}" if since > 0 else None, "inclusive": True}
            posts = await self._pages("conversations.replies", "messages", **fields)
        else:  # without `oldest`, which could make the pages begin at that end
            posts = await self._pages("conversations.history", "messages", back_to=since, **fields)
        unique = {float(post["ts"]): post for post in posts.items}  # each page of a thread begins with its parent
        return _Listing([unique[at] for at in sorted(unique) if at >= since], posts.whole)

    async def _pages(self, method: str, key: str, back_to: float = 0, **fields: object) -> _Listing:
        items: list[Json] = []
        cursor = None
        for _ in range(PAGES):
            with repeatable():
                page = await self._api.call(method, limit=PAGE, cursor=cursor, **fields)
            items += page[key]
            cursor = page.get("response_metadata", {}).get("next_cursor")
            if not cursor or (back_to and items and float(items[-1]["ts"]) < back_to):
                return _Listing(items, whole=True)
        return _Listing(items, whole=False)


def _keys(post: Json) -> list[str | None]:
    """Returns the delivery keys that a post carries. A file's post takes no metadata, so its caption has the key."""
    in_blocks = [block.get("block_id") for block in post.get("blocks", ())]
    return [post.get("metadata", {}).get("event_payload", {}).get("key"), *in_blocks]
