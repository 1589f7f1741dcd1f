"""The part of the gateway that keeps the list of web chats. It is `Gateway.chat_list`."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from turnkeeper.core.channel import Address
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import deleting, unread
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import finding, lists, lookup
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import web_chats
from turnkeeper.store.queries.conversations import ConversationRows

T = TypeVar("T")


class ChatList:
    """Lists and arranges the web chats. A method that names a chat which is not there raises `NotFound`."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._run = node.store.submit
        self._now = node.now

    async def rows(self, limit: int, opened: Address | None) -> lists.WebChats:
        """Lists that many of the latest chats, and besides them the pinned, the unread and the opened one."""
        return await self._run(lambda tx: lists.for_page(tx, limit, opened, self._now(), self._node.options.chats))

    async def search(self, query: str) -> finding.Results:
        found = await self._run(lambda tx: finding.find(tx, query, self._now()))
        return await asyncio.to_thread(finding.with_excerpts, found, self._node.options.mask)

    async def arrange(self, address: Address, *, title: str | None, pinned: bool | None) -> None:
        """Sets what is given. An empty title brings back the one that the chat's messages give it."""

        def change(rows: ConversationRows) -> None:
            if title is not None:
                rows.conversation.title = title
            if pinned is not None:
                rows.conversation.pinned = pinned

        await self._in_chat(address, change)

    async def unread(self, limit: int) -> list[lists.Unread]:
        return await self._run(lambda tx: lists.unread(tx, limit, self._now()))

    async def count_unread(self) -> int:
        return await self._run(web_chats.count_unread)

    async def mark_read(self, address: Address, through: int) -> None:
        """Notes that the chat has been seen up to that event."""
        await self._in_chat(address, lambda rows: unread.mark_read(rows.conversation, through))

    async def mark_all_read(self) -> None:
        await self._run(web_chats.mark_all_read)

    async def at_stake(self, address: Address) -> lists.AtStake:
        """Tells what deleting the chat would end."""
        return await self._in_chat(address, lists.at_stake)

    async def delete(self, address: Address) -> None:
        """Hides the chat and ends its work. A worker erases it after this has returned."""

        def begin(tx: Transaction) -> tuple[ConversationTx, None]:
            chat = self._node.open(tx, lookup.chat(tx, address, self._now()).conversation)
            deleting.begin(chat)
            return chat, None

        await self._node.commit(begin)

    async def _in_chat(self, address: Address, act: Callable[[ConversationRows], T]) -> T:
        return await self._run(lambda tx: act(lookup.chat(tx, address, self._now())))
