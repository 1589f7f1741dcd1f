"""The part of the gateway that keeps the list of web chats. It is `Gateway.chat_list`."""

from turnkeeper.core.channel import Address
from turnkeeper.engine.features import unread
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import lists, lookup
from turnkeeper.store.queries import web_chats


class ChatList:
    """Lists and arranges the web chats. A method that names a chat which is not there raises `NotFound`."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._run = node.store.submit
        self._now = node.now

    async def unread(self, limit: int) -> list[lists.Unread]:
        return await self._run(lambda tx: lists.unread(tx, limit, self._now()))

    async def mark_read(self, address: Address, through: int) -> None:
        """Notes that the chat has been seen up to that event."""
        await self._run(lambda tx: unread.mark_read(lookup.chat(tx, address, self._now()).conversation, through))

    async def mark_all_read(self) -> None:
        await self._run(web_chats.mark_all_read)
