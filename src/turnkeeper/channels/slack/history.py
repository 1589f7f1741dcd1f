"""Reading back: what was missed, how a thread began, and whether a post of ours arrived."""

import asyncio
import logging
from collections.abc import Sequence

from turnkeeper.channels.slack.api import Api, Json
from turnkeeper.channels.slack.errors import Declined, repeatable
from turnkeeper.channels.slack.outline import untranslated
from turnkeeper.channels.slack.translate import Translator, is_private, place, thread_of
from turnkeeper.core.channel import (
    Address,
    Chunk,
    Incoming,
    Missed,
    OutcomeUnknown,
    OverheardPost,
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


class History:
    def __init__(self, api: Api, translator: Translator) -> None:
        self._api, self._translator = api, translator

    async def places(
        self, latest: Sequence[Address], older: Sequence[Address], since: float
    ) -> tuple[Sequence[Address], Sequence[Address]]:
        threads: dict[str, list[str]] = {}
        for address in latest:
            threads.setdefault(address.chat, []).extend([address.thread] if address.thread else [])
        new = [chat for chat in await self._chats() if chat not in threads and self._translator.listens(chat)]
        chats = sorted(filter(self._translator.listens, [*threads, *new[:NEW_CHATS]]), key=is_private)
        scans = [self._scan(chat, threads.get(chat, []), since) for chat in chats[:SCANNED]]
        found = [address for scan in await asyncio.gather(*scans) for address in scan]
        found += [place(chat, thread) for chat in chats[SCANNED:] for thread in ["", *threads.get(chat, [])]]
        # A scan has already told whether a chat has news outside its threads.
        scanned = set(chats[:SCANNED])
        rest = [*older, *map(place, new[NEW_CHATS:])]
        later = [one for one in rest if self._translator.listens(one.chat) and (one.thread or one.chat not in scanned)]
        return list(dict.fromkeys(found)), list(dict.fromkeys(later))

    async def missed(self, address: Address, since: float) -> Missed:
        posts, whole = await self._posts(address, since)
        theirs = [post for post in posts if thread_of(post) == address.thread and not post.get("bot_id")]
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
        return Missed(found, whole)

    async def earlier(self, address: Address, before: str, limit: int) -> Sequence[OverheardPost]:
        posts = [post for post in (await self._posts(address, 0))[0] if float(post["ts"]) < float(before)]
        chosen = posts[:1] + posts[max(len(posts) - limit + 1, 1) :]
        return [heard for heard in await asyncio.gather(*map(self._translator.heard, chosen)) if heard]

    async def find(self, address: Address, chunk: Chunk, since: float) -> str | None:
        for wait in (0, SETTLE_S):
            await asyncio.sleep(wait)
            try:
                posts, whole = await self._posts(address, since - SKEW_S)
            except Declined as error:
                raise OutcomeUnknown(f"the history cannot be read: {error}") from error
            if found := next((str(post["ts"]) for post in posts if chunk.key in _keys(post)), None):
                return found
        if chunk.file or not whole:  # Slack shares a file in its own time
            raise OutcomeUnknown("Slack's history does not tell whether it arrived")
        return None

    async def _chats(self) -> list[str]:
        """Those that the bot is in."""
        kinds = "public_channel,private_channel,mpim,im"
        try:
            chats, _ = await self._pages("users.conversations", "channels", types=kinds, exclude_archived=True)
        except Declined as error:
            log.warning("Only known Slack conversations are caught up on: %s", error)
            return []
        return [chat["id"] for chat in chats if not chat.get("is_user_deleted") and chat.get("user") != "USLACKBOT"]

    async def _scan(self, chat: str, threads: list[str], since: float) -> list[Address]:
        """A chat's latest posts tell which of their threads have news. Older known threads may have."""
        try:
            with repeatable():
                posts = (await self._api.call("conversations.history", channel=chat, limit=PAGE))["messages"]
        except Declined as error:
            log.warning("The Slack chat %s is not caught up on: %s", chat, error)
            return []
        seen = {post["ts"] for post in posts}
        stirred = [post["ts"] for post in reversed(posts) if float(post.get("latest_reply", 0)) >= since]
        top = [""] if any(float(ts) >= since for ts in seen) else []
        return [place(chat, thread) for thread in top + stirred + [ts for ts in threads if ts not in seen]]

    async def _posts(self, address: Address, since: float) -> tuple[list[Json], bool]:
        """Oldest first, and whether they are all."""
        fields: Json = {"channel": address.chat, "include_all_metadata": True}
        if address.thread:
            fields |= {"ts": address.thread, "oldest": f"{since:.6f}" if since > 0 else None, "inclusive": True}
            posts, whole = await self._pages("conversations.replies", "messages", **fields)
        else:  # without `oldest`, which could make the pages begin at that end
            posts, whole = await self._pages("conversations.history", "messages", back_to=since, **fields)
        unique = {float(post["ts"]): post for post in posts}  # each page of a thread begins with its parent
        return [unique[at] for at in sorted(unique) if at >= since], whole

    async def _pages(self, method: str, key: str, back_to: float = 0, **fields: object) -> tuple[list[Json], bool]:
        items: list[Json] = []
        cursor = None
        for _ in range(PAGES):
            with repeatable():
                page = await self._api.call(method, limit=PAGE, cursor=cursor, **fields)
            items += page[key]
            cursor = page.get("response_metadata", {}).get("next_cursor")
            if not cursor or (back_to and items and float(items[-1]["ts"]) < back_to):
                return items, True
        return items, False


def _keys(post: Json) -> list[str | None]:
    """A file's post takes no metadata, so its caption's block has the key."""
    in_blocks = [block.get("block_id") for block in post.get("blocks", ())]
    return [post.get("metadata", {}).get("event_payload", {}).get("key"), *in_blocks]
