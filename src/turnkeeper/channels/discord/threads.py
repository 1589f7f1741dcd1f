"""Finds the Discord channel that an address stands for, and makes its thread if that does not exist yet."""

import logging
from dataclasses import dataclass

from turnkeeper.channels.discord.api import DiscordApi
from turnkeeper.channels.discord.directory import Directory
from turnkeeper.channels.discord.errors import HAS_THREAD, UNKNOWN_CHANNEL, UNKNOWN_MESSAGE, Declined
from turnkeeper.core.channel import Address, TryAgain
from turnkeeper.core.text import one_line

log = logging.getLogger(__name__)

REMEMBERED = 1000  # forgetting one costs a look-up and its title


@dataclass
class _Unopened:
    title: str
    refused: bool = False


class Threads:
    def __init__(self, api: DiscordApi, directory: Directory, *, opens: bool) -> None:
        self._api = api
        self._directory = directory
        self._opens = opens
        self._unopened: dict[str, _Unopened] = {}

    def expect(self, post_id: str, text: str) -> None:
        """Notes that a thread may be wanted on that post, with a title from its text."""
        self._unopened.setdefault(post_id, _Unopened(one_line(text, 50) or "Conversation"))
        if len(self._unopened) > REMEMBERED:
            del self._unopened[next(iter(self._unopened))]

    async def current(self, address: Address) -> str:
        """Returns the id of the address's thread, or of its parent if we have not made the thread."""
        if not self._opens or address.thread in ("", address.chat) or address.thread in self._directory.places:
            return address.thread or address.chat
        if address.thread not in self._unopened:
            try:
                return (await self._directory.place(address.thread)).id
            except Declined as error:
                if error.code != UNKNOWN_CHANNEL:
                    raise
                self.expect(address.thread, "")
        return address.chat

    async def opened(self, address: Address) -> str:
        """Returns the id of the channel to post in.

        If the thread is missing, it tries to make it and then raises `TryAgain`, since Discord counts every request.
        """
        current = await self.current(address)
        if not address.thread or current == address.thread or (wanted := self._unopened[address.thread]).refused:
            return current
        ids = {"channel_id": address.chat, "message_id": address.thread}
        try:
            path = "/channels/{channel_id}/messages/{message_id}/threads"
            self._directory.learn(await self._api.call("POST", path, ids, json={"name": wanted.title}))
        except Declined as error:
            if error.code == UNKNOWN_MESSAGE:
                raise Declined("the thread, or the post that began it, was deleted", error.code) from error
            if error.code == HAS_THREAD:
                await self._directory.place(address.thread)  # raises if it is gone, or each try would ask for it again
            else:
                log.warning("Discord: no thread in channel %s, so the answer goes there: %s.", address.chat, error)
                wanted.refused = True
        if not wanted.refused:
            self._unopened.pop(address.thread, None)
        raise TryAgain("the call was spent on the thread")

    async def holding(self, address: Address, post_id: str) -> str:
        """Returns the id of the channel that holds a post. A thread's first post is outside it, except in a forum."""
        began_thread = post_id == address.thread and address.thread != address.chat
        if began_thread and not (await self._directory.place(address.chat)).is_forum:
            return address.chat
        return await self.current(address)
