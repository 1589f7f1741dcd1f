"""Keeps what we know of Discord's channels, in place of the library's caches, and maps them to addresses."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from discord import ChannelType

from turnkeeper.channels.discord.api import DiscordApi, Json
from turnkeeper.core.channel import Address

GUILDS_S = 10  # to wait for the servers that a new session announces

_THREADS = (ChannelType.public_thread.value, ChannelType.news_thread.value, ChannelType.private_thread.value)


@dataclass(frozen=True, slots=True)
class ChannelInfo:
    """A channel, a thread or a private chat."""

    id: str
    kind: int = ChannelType.private.value
    guild: str = ""
    parent: str = ""  # of a thread
    last_post: int = 0  # as of this session's start, or later

    @property
    def is_forum(self) -> bool:
        """Tells whether it holds only threads, each with its first post inside it."""
        return self.kind in (ChannelType.forum.value, ChannelType.media.value)

    @property
    def takes_threads(self) -> bool:
        return self.kind in (ChannelType.text.value, ChannelType.news.value)


class Directory:
    def __init__(self, api: DiscordApi, name: str, account: str) -> None:
        self._api = api
        self._name = name
        self._account = account
        self.places: dict[str, ChannelInfo] = {}
        self.own_roles: set[str] = set()  # each has the bot's name, so people mention it by mistake
        self.names: dict[str, str] = {}  # of channels and roles, which a post gives only by their ids
        self._awaited: set[str] = set()
        self._complete = asyncio.Event()

    def address(self, place: ChannelInfo) -> Address:
        if not place.parent:
            return Address(self._name, self._account, place.id)
        # A chat's threads share its notes and history, which a private thread must not.
        chat = place.id if place.kind == ChannelType.private_thread.value else place.parent
        return Address(self._name, self._account, chat, place.id)

    async def place(self, channel_id: str) -> ChannelInfo:
        return self.places.get(channel_id) or self.learn(
            await self._api.get("/channels/{channel_id}", channel_id=channel_id)
        )

    def learn(self, channel: Json, guild: str = "") -> ChannelInfo:
        parent = channel["parent_id"] if channel["type"] in _THREADS else ""
        known = self.places.get(channel["id"])
        last_post = max(int(channel.get("last_message_id") or 0), known.last_post if known else 0)
        place = ChannelInfo(channel["id"], channel["type"], channel.get("guild_id") or guild, parent, last_post)
        self.places[place.id] = place
        if channel.get("name"):
            self.names[place.id] = channel["name"]
        return place

    def observe(self, event: str, data: Json) -> None:
        match event:
            case "READY":
                self.places.clear()
                self.names.clear()
                self._awaited = {guild["id"] for guild in data["guilds"]}
                self._complete.clear()
            case "GUILD_CREATE":
                for channel in (*data.get("channels", ()), *data.get("threads", ())):
                    self.learn(channel, data["id"])
                roles = data.get("roles", ())
                self.own_roles |= {role["id"] for role in roles if role.get("tags", {}).get("bot_id") == self._account}
                self.names |= {role["id"]: role["name"] for role in roles if "name" in role}
                self._awaited.discard(data["id"])
            case "THREAD_LIST_SYNC":
                for thread in data["threads"]:
                    self.learn(thread, data["guild_id"])
            case "CHANNEL_CREATE" | "CHANNEL_UPDATE" | "THREAD_CREATE" | "THREAD_UPDATE":
                self.learn(data)
        if not self._awaited:
            self._complete.set()

    async def complete(self) -> None:
        """Waits until every server that the session announced has told its channels, or GUILDS_S have passed."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._complete.wait(), GUILDS_S)
