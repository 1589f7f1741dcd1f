"""A library user's channel, as the engine takes one."""

import logging
import time
from uuid import uuid4

from turnkeeper.app.library import Channel, Message
from turnkeeper.core.channel import Address, Chunk, Content, Incoming, OutcomeUnknown, Receiver, Role, SendError

log = logging.getLogger(__name__)


class PlainChannel:
    account = "library"

    def __init__(self, theirs: Channel) -> None:
        self._theirs, self.name = theirs, f"custom-{theirs.name}"  # so that its senders are never another channel's

    async def listen(self, inbox: Receiver) -> None:
        async def receive(message: Message) -> None:
            address, role = (
                Address(self.name, self.account, str(message.chat)),
                Role.ADMIN if message.admin else Role.GUEST,
            )
            sender, content = str(message.sender), Content(message.text)
            # Not private: we cannot tell, and a guest's approvals must never be put in a group.
            await inbox.admit(
                [Incoming(address, str(message.id), sender, sender, time.time(), content, private=False, role=role)]
            )

        await self._theirs.listen(receive)

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return [Chunk(text)] if text.strip() else []

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        try:
            await self._theirs.send(address.chat, chunk.spelt_out + "\n\n(This may be a repeat.)" * repeat)
        except SendError:
            raise
        except Exception as error:
            log.exception("The channel %s failed to send.", self._theirs.name)
            raise OutcomeUnknown(repr(error)) from error
        return uuid4().hex
