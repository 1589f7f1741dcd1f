"""The e-mail channel. A chat is a person's address, and each thread with them is a conversation."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from copy import copy

from aiosmtplib import SMTP

from turnkeeper.channels import as_one_chunk
from turnkeeper.channels.mail import smtp, threads, writing
from turnkeeper.channels.mail.account import Account
from turnkeeper.channels.mail.listener import Listener
from turnkeeper.channels.mail.reader import Reader
from turnkeeper.channels.mail.settings import ADDRESS, MailSettings
from turnkeeper.channels.mail.translate import Locator
from turnkeeper.core.channel import (
    Address,
    Attachment,
    Chunk,
    Incoming,
    Rate,
    Receiver,
    Rejected,
    SavedValues,
    TryLater,
)

FILE_BYTES = 17 * 2**20  # in one mail. Encoded, that is under the 25 MB which most providers take
CONNECTIONS = 4  # that send at once
HOUR_S = 3600
DAY_S = 24 * HOUR_S


class Mail:
    chat_id_is_user_id = True
    confirms_by_code = True
    ignores_strangers = True
    names_what_it_answers = True

    def __init__(self, name: str, settings: MailSettings, commands: frozenset[str]) -> None:
        self.name = name
        self._account = Account.of(settings)
        self.account = self._account.address
        self.sender_rates = (
            Rate(settings.mail_daily_limit, DAY_S),
            Rate(settings.mail_thread_limit, HOUR_S, each_thread=True),
            Rate(5 * settings.mail_thread_limit, 30 * DAY_S, each_thread=True),
        )
        self.most_in_a_row = settings.mail_daily_limit
        self._reader = Reader(self._account, self, commands)
        self._connections = asyncio.Semaphore(CONNECTIONS)
        self._client: SMTP | TryLater | None = None  # in a copy from `connection`: its client, or why it has none

    def read_from(self, saved: SavedValues) -> None:
        self._saved = saved

    async def listen(self, inbox: Receiver) -> None:
        await Listener(self._account, inbox, self._saved, self._reader.read).run()

    async def translate(self, update: bytes) -> Sequence[Incoming]:
        return await self._reader.read_again(Locator.read(update))

    async def download(self, attachment: Attachment) -> bytes:
        return await self._reader.download(Locator.read(attachment.ref))

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        return as_one_chunk(text, markdown=markdown)

    def fits(self, whole: Chunk, file_bytes: int) -> bool:
        # The text always goes with the last of the files, however large that is.
        return file_bytes <= FILE_BYTES or len(whole.files) == 1

    @asynccontextmanager
    async def connection(self) -> AsyncIterator["Mail"]:
        connected = copy(self)
        async with self._connections, AsyncExitStack() as stack:
            try:
                connected._client = await stack.enter_async_context(smtp.connect(self._account))
            except TryLater as error:
                connected._client = error
            yield connected

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        return await self.send_whole(address, chunk, [], repeat=repeat)

    async def upload(self, address: Address, chunk: Chunk, data: bytes, *, repeat: bool) -> str:
        return await self._send(address, chunk, [data], repeat=repeat)

    async def send_whole(self, address: Address, whole: Chunk, files: Sequence[bytes], *, repeat: bool) -> str:
        try:
            return await self._send(address, whole, files, repeat=repeat)
        except smtp.TooLarge:
            if not files:
                raise
            return await self._send(address, whole, None, repeat=repeat)

    async def _send(self, address: Address, chunk: Chunk, files: Sequence[bytes] | None, *, repeat: bool) -> str:
        if not re.fullmatch(ADDRESS, address.chat):
            raise Rejected("the chat's name is no mail address")
        assert self._client, "a mail is sent through the channel that `connection` yields"
        if isinstance(self._client, TryLater):
            raise self._client
        mail = await asyncio.to_thread(writing.mail, self.account, address, chunk, files, repeat=repeat)
        await smtp.send(self._client, self._account, address.chat, mail)
        return threads.new_id(chunk.key, address.thread, self.account)

    async def close(self) -> None:
        """Does nothing, since each connection ends with the call that made it."""
