"""Adapts a library user's channel to the engine's interface."""

import logging
import time
from uuid import uuid4

from turnkeeper.app.library import public
from turnkeeper.core.channel import Address, Chunk, Content, Incoming, OutcomeUnknown, Receiver, Role, SendError

log = logging.getLogger(__name__)


class LibraryChannel:
    account = "library"

    def __init__(self, theirs: public.Channel) -> None:
        self._theirs = theirs
        self.name = f"custom-{theirs.name}"  # so that its senders are never another channel's

    async def listen(self, inbox: Receiver) -> None:
        async def receive(message: public.Message) -> None:
            await inbox.admit([self._incoming(message)])

        await self._theirs.listen(receive)

    def _incoming(self, message: public.Message) -> Incoming:
        return Incoming(
            address=Address(self.name, self.account, str(message.chat)),
            platform_id=str(message.id),
            sender_id=str(message.sender),
            sender_name=str(message.sender),
            sent_at=time.time(),
            content=Content(message.text),
            private=False,  # we cannot tell, and a guest's approvals must never be put in a group
            role=Role.ADMIN if message.admin else Role.GUEST,
        )

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return [Chunk(text)] if text.strip() else []

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        text = chunk.spelt_out
        if repeat:
            text += "\n\n(This may be a repeat.)"
        try:
            await self._theirs.send(address.chat, text)
        except SendError:
            raise
        except Exception as error:
            log.exception("The channel %s failed to send.", self._theirs.name)
            raise OutcomeUnknown(repr(error)) from error
        return uuid4().hex
