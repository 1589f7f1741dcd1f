"""Reads Discord's history: to catch up, to join a thread, and to look for a post whose response was lost."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from turnkeeper.channels.discord import render
from turnkeeper.channels.discord.api import DiscordApi, Json
from turnkeeper.channels.discord.errors import Declined
from turnkeeper.channels.discord.outline import untranslated
from turnkeeper.channels.discord.threads import Threads
from turnkeeper.channels.discord.translate import Translator, is_human, time_of
from turnkeeper.core.channel import (
    Address,
    Chunk,
    Incoming,
    Missed,
    OutcomeUnknown,
    OverheardPost,
    PlacesToRead,
    Untranslated,
)

PAGE = 100
PAGES = 10
NONCE_S = 60  # Discord promises only "a few minutes"
SKEW_S = 1  # between its clock and ours


class History:
    """The half of the channel that reads. It implements `HasHistory` and `CanFindSent`."""

    def __init__(self, api: DiscordApi, translator: Translator, threads: Threads) -> None:
        self._api = api
        self._translator = translator
        self._threads = threads
        self._directory = translator.directory

    async def places(self, latest: Sequence[Address], older: Sequence[Address], since: float) -> PlacesToRead:
        directory = self._directory
        await directory.complete()
        await self._learn_archived_threads([*latest, *older])
        listed = {place.id: place for place in directory.places.values() if place.guild}
        with_news = [
            directory.address(place)
            for place in listed.values()
            if time_of(place.last_post) >= since and not place.is_forum and self._translator.listens_to(place)
        ]
        # The rest are direct chats, and nothing tells which of those have news.
        soon = [address for address in latest if address.chat not in listed]
        later = [address for address in older if address.chat not in listed]
        return PlacesToRead(soon + with_news, later)

    async def missed(self, address: Address, since: float) -> Missed:
        place = await self._directory.place(address.thread or address.chat)
        if not self._translator.listens_to(place):
            return Missed()
        read: list[Json] = []
        async for post in self._backwards(place.id):
            if time_of(post["id"]) < since:
                break
            read.append(post)
        posts = [post for post in reversed(read) if is_human(post)]
        members: dict[str, Json] = {}
        if place.guild and self._translator.roles:  # which posts in the history do not carry
            for user in {post["author"]["id"] for post in posts}:
                with suppress(Declined):  # they have left
                    path = "/guilds/{guild_id}/members/{user}"
                    members[user] = await self._api.get(path, guild_id=place.guild, user=user)
        found: list[Incoming | Untranslated | None] = []
        for post in posts:
            event = post | {
                "channel_id": place.id,
                "guild_id": place.guild,
                "member": members.get(post["author"]["id"]),
            }
            try:
                found.append(self._translator.post(event, place))
            except Exception as error:
                found.append(untranslated(self._translator, "MESSAGE_CREATE", event, error))
        return Missed([one for one in found if one], whole=len(read) < PAGE * PAGES)

    async def earlier(self, address: Address, before: str, limit: int) -> Sequence[OverheardPost]:
        if not address.thread or before == address.thread or await self._threads.current(address) != address.thread:
            return []
        page = await self._page(address.thread, min(limit, PAGE), before.rpartition("-")[2])
        posts = [post for post in reversed(page) if is_human(post) or self._translator.is_ours(post)]
        first = []
        with suppress(Declined):  # not every thread began with a post
            first.append(await self._read_post(await self._threads.holding(address, address.thread), address.thread))
        said = (post for post in posts if post["id"] != address.thread)
        return [self._translator.heard(post) for post in (*first, *said)]

    async def find(self, address: Address, chunk: Chunk, since: float) -> str | None:
        now = await self._api.now()
        if chunk.key and now is not None and now - since < NONCE_S:
            return None  # Discord itself would drop a resend, by its nonce
        try:
            channel_id = await self._threads.current(address)
            seen = 0
            async for post in self._backwards(channel_id):
                if time_of(post["id"]) < since - SKEW_S:
                    return None
                if self._translator.is_ours(post) and _shows(post, chunk):
                    return str(post["id"])
                seen += 1
        except Declined as error:
            raise OutcomeUnknown(f"the history cannot be read: {error}") from error
        if seen in (0, PAGE * PAGES):  # without the permission, a history reads as empty
            raise OutcomeUnknown("the history cannot be read that far back")
        return None

    async def _learn_archived_threads(self, known: Sequence[Address]) -> None:
        """Looks for the known threads that a session did not start with. Those are archived, or gone."""
        listed = self._directory.places
        chats = {address.chat for address in known if address.thread and address.thread not in listed}
        for chat in chats & listed.keys():
            with suppress(Declined):
                path = "/channels/{channel_id}/threads/archived/public"
                archive = await self._api.call("GET", path, {"channel_id": chat}, params={"limit": PAGE})
                for thread in archive["threads"]:
                    self._directory.learn(thread)

    async def _read_post(self, channel_id: str, post_id: str) -> Json:
        path = "/channels/{channel_id}/messages/{message_id}"
        return dict(await self._api.get(path, channel_id=channel_id, message_id=post_id))

    async def _backwards(self, channel_id: str) -> AsyncIterator[Json]:
        before = ""
        for _ in range(PAGES):
            page = await self._page(channel_id, PAGE, before)
            for post in page:
                yield post
            if len(page) < PAGE:
                return
            before = page[-1]["id"]

    async def _page(self, channel_id: str, limit: int, before: str) -> list[Json]:
        """Returns one page of posts, newest first."""
        query: Json = {"limit": limit, "before": before} if before else {"limit": limit}
        path = "/channels/{channel_id}/messages"
        return list(await self._api.call("GET", path, {"channel_id": channel_id}, params=query))


def _shows(post: Json, chunk: Chunk) -> bool:
    if post.get("nonce"):
        return bool(post["nonce"] == chunk.key)
    texts = (render.content(chunk, repeat=repeat) for repeat in (False, True))
    # Discord may change a file's name.
    return bool(post["attachments"]) == bool(chunk.file) and post["content"] in texts
