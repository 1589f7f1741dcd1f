"""The web chat and the API as a channel. It sends nothing: its replies are rows, which readers follow as events."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from turnkeeper.channels import MARKDOWN as MARKDOWN
from turnkeeper.channels import as_one_chunk
from turnkeeper.core.channel import Address, Chunk, Content, Incoming, Receiver, Role


class Web:
    account = "local"
    user_id = "owner"
    button_bytes = 2000

    def __init__(self, name: str) -> None:
        self.name = name
        self._bells: dict[Address, set[asyncio.Event]] = {}

    def address(self, chat: str) -> Address:
        return Address(self.name, self.account, chat)

    def incoming(self, chat: str, client_id: str, content: Content, at: float, revision: str = "") -> Incoming:
        """Returns a message from whoever has the token, who is an admin."""
        return Incoming(self.address(chat), client_id, self.user_id, "User", at, content, revision, role=Role.ADMIN)

    async def listen(self, inbox: Receiver) -> None:
        await asyncio.Event().wait()  # each request admits its own message

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return as_one_chunk(text, markdown=markdown)

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        """Returns a new id. Readers see a delivery only once it is settled, so even a resend is no repeat."""
        return uuid4().hex

    async def edit(self, address: Address, platform_id: str, chunk: Chunk) -> None:
        """Does nothing, since the engine has stored the new text, and readers take it from there."""

    async def delete(self, address: Address, platform_id: str) -> None:
        """Does nothing, since readers learn of a removal from its event."""

    def changed(self, address: Address) -> None:
        for bell in self._bells.get(address, ()):
            bell.set()

    @contextmanager
    def watch(self, address: Address) -> Iterator[asyncio.Event]:
        """Gives an event that is set whenever the conversation's rows may have changed."""
        bell = asyncio.Event()
        self._bells.setdefault(address, set()).add(bell)
        try:
            yield bell
        finally:
            self._bells[address].remove(bell)
            if not self._bells[address]:
                del self._bells[address]


class ApiChannel(Web):
    """The channel of the HTTP API, whose callers only wait for replies."""

    only_replies = True
    awaits_jobs = True
    button_bytes = 0
