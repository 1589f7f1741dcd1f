"""Fetches a mail whose headers show that a person wrote it, and finds it again when its files are wanted."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from turnkeeper.channels.mail import bounces, imap, parts, screening, threads, translate
from turnkeeper.channels.mail.account import Account
from turnkeeper.channels.mail.imap import Connection, Fetched
from turnkeeper.channels.mail.translate import LARGEST_BYTES, Locator
from turnkeeper.core.channel import Address, Channel, Incoming, Receiver, Rejected, TryLater, Untranslated
from turnkeeper.core.errors import SetupError

log = logging.getLogger(__name__)

BEGINNING_BYTES = 2**20  # that are read of a mail which is too large
STRANGERS_BYTES = 2**15  # that are read of a stranger's mail, which matters only if it is the first admin's code
KEEP_FILES_S = 10  # so that a mail is fetched once for all of its files
COPIES = 5  # mails with one id that are looked at


class Reader:
    def __init__(self, account: Account, channel: Channel, commands: frozenset[str]) -> None:
        self._account, self._channel, self._commands = account, channel, commands
        self._failures: Counter[str] = Counter()  # by a mail's key
        self._files: dict[str, bytes] = {}  # of the mail that was last looked in, by their digests
        self._one_download = asyncio.Lock()  # servers allow an account only a few connections

    async def read(
        self, inbox: Receiver, connection: Connection, headers: Fetched
    ) -> Sequence[Incoming] | Untranslated:
        """Returns the mail's messages, of which a forged mail or a program's has none. It may raise `TryLater`."""
        if len(headers.data) >= imap.HEADER_BYTES:
            log.warning("Mail number %d gets no reply, since its headers are too long to check.", headers.uid)
            return []
        try:
            outline = await asyncio.to_thread(self._outline, headers)
        except Exception as error:
            return Untranslated(str(Locator(connection.validity, headers.uid)).encode(), repr(error))
        if outline is None:
            await self._note_bounce(inbox, connection, headers)
            return []
        most_bytes = _worth_reading(headers) if await inbox.is_let_in(outline.sender_id) else STRANGERS_BYTES
        try:
            self._count_try(outline.key)
            messages = await self._translate(connection, headers.uid, most_bytes)
            del self._failures[outline.key]
            return messages
        except TryLater:
            raise
        except Exception as error:
            locator = Locator(connection.validity, headers.uid, outline.platform_id, outline.sender_id)
            return Untranslated(str(locator).encode(), repr(error), outline)

    async def _note_bounce(self, inbox: Receiver, connection: Connection, headers: Fetched) -> None:
        """Tells the engine if the mail says that one of ours did not arrive."""
        key, bounce = str(Locator(connection.validity, headers.uid)), None
        try:
            if await asyncio.to_thread(bounces.may_be_one, headers.data):
                self._count_try(key)
                fetched = await connection.mail(headers.uid, bounces.READ_BYTES)
                bounce = await asyncio.to_thread(bounces.read, fetched.data) if fetched else None
        except TryLater:
            raise
        except Exception as error:  # anyone can send a report, so one that cannot be read must hold nothing up
            log.warning("Mail number %d may be a bounce, but cannot be read: %r", headers.uid, error)
        del self._failures[key]
        if bounce:
            await inbox.bounced(bounce.message_id, bounce.cause)

    def _count_try(self, key: str) -> None:
        if self._failures[key] >= imap.TRIES:  # one more try could break the connection for the next mail
            raise Rejected("the server keeps failing to hand the mail out")
        self._failures[key] += 1

    def _outline(self, fetched: Fetched) -> Incoming | None:
        mail = fetched.parsed()
        try:
            screening.check_header_lines(fetched.data)
            author = screening.author(mail, self._account)
        except screening.PassedOver as reason:
            level = logging.WARNING if isinstance(reason, screening.Unproven) else logging.INFO
            log.log(level, "Mail number %d gets no reply, since %s.", fetched.uid, reason)
            return None
        chat = Address(self._channel.name, self._channel.account, author.address)
        return translate.outline(mail, author, chat, fetched.arrived_at)

    async def _translate(self, connection: Connection, uid: int, most_bytes: int) -> list[Incoming]:
        fetched = await connection.mail(uid, most_bytes)
        return await asyncio.to_thread(self._messages, fetched, connection.validity, most_bytes) if fetched else []

    def _messages(self, fetched: Fetched, validity: int, most_bytes: int) -> list[Incoming]:
        if (outline := self._outline(fetched)) is None:  # one that is replayed may not have been screened yet
            return []
        return translate.messages(
            fetched.parsed(),
            outline,
            Locator(validity, fetched.uid, outline.platform_id, outline.sender_id),
            our_address=self._account.address,
            commands=self._commands,
            is_whole=fetched.size <= most_bytes,
        )

    async def read_again(self, locator: Locator) -> list[Incoming]:
        """Translates a mail that was set aside."""
        async with imap.connect(self._account) as connection, aclosing(_copies(connection, locator)) as copies:
            async for headers in copies:
                return await self._translate(connection, headers.uid, _worth_reading(headers))
        raise Rejected("the mail is no longer in the folder")

    async def download(self, locator: Locator) -> bytes:
        async with self._one_download:
            if locator.digest not in self._files:
                try:
                    self._files = await self._files_of(locator)
                except SetupError as error:
                    raise Rejected(str(error).removesuffix(".")) from None
                asyncio.get_running_loop().call_later(KEEP_FILES_S, self._files.clear)
            return self._files[locator.digest]

    async def _files_of(self, locator: Locator) -> dict[str, bytes]:
        async with imap.connect(self._account) as connection, aclosing(_copies(connection, locator)) as copies:
            async for headers in copies:
                fetched = await connection.mail(headers.uid, LARGEST_BYTES)
                if fetched and locator.digest in (files := await asyncio.to_thread(_files_in, fetched)):
                    return files
        raise Rejected("its mail is no longer in the folder")


def _worth_reading(headers: Fetched) -> int:
    return LARGEST_BYTES if headers.size <= LARGEST_BYTES else BEGINNING_BYTES


async def _copies(connection: Connection, locator: Locator) -> AsyncGenerator[Fetched, None]:
    """Yields the headers of the mail under its old number, and then under any other that it has been given."""
    if await connection.open_folder() == locator.validity:
        for headers in await connection.headers([locator.uid]):
            yield headers
    if threads.MESSAGE_ID.fullmatch(locator.message_id):
        uids = await connection.search("HEADER", "Message-ID", locator.message_id)
        for headers in await connection.headers(uids[:COPIES]):
            yield headers


def _files_in(fetched: Fetched) -> dict[str, bytes]:
    return {file.digest: file.data for file in parts.of(fetched.parsed()).files}
