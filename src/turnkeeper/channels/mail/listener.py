"""Reads new mail in order, and saves the cursor only after the engine has what lies before it."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from datetime import UTC, datetime

from turnkeeper.channels import backoff_s
from turnkeeper.channels.mail import imap
from turnkeeper.channels.mail.account import Account, LoginRefused
from turnkeeper.channels.mail.cursor import Cursor
from turnkeeper.channels.mail.imap import Connection, Fetched
from turnkeeper.channels.mail.translate import Locator
from turnkeeper.core.channel import Incoming, Receiver, Rejected, SavedValues, TryLater, Untranslated

log = logging.getLogger(__name__)

POLL_S = 15  # on a server without IDLE
IDLE_POLL_S = 60  # in case its word is lost
RENEW_S = 9 * 60  # some servers and routers drop a connection that has been idle for ten minutes
RECONNECT_CAP_S = 30
REFUSED_S = 10 * 60
BATCH = 50
LAST_AT_FIRST_START = 200  # mails whose arrival is noted
DAY_S = 24 * 3600

Read = Callable[[Receiver, Connection, Fetched], Awaitable[Sequence[Incoming] | Untranslated]]


class Listener:
    def __init__(self, account: Account, inbox: Receiver, saved: SavedValues, read: Read) -> None:
        self._account, self._inbox, self._saved, self._read = account, inbox, saved, read
        self._key = f"cursor {account.folder}"
        self._failures = 0
        self._refusals: Counter[int] = Counter()  # by a mail's number, until the cursor has passed it
        self._has_logged_in = False

    async def run(self) -> None:
        while True:
            try:
                await self._listen_for_a_while()
            except LoginRefused as error:
                if not self._has_logged_in:
                    raise
                # Some providers refuse a right password now and then. Trying often could have the mailbox locked.
                self._inbox.report(f"Mail cannot be read: {error}")
                await asyncio.sleep(REFUSED_S)
            except TryLater as error:
                if self._failures:  # servers drop a connection now and then, which is no fault
                    self._inbox.report(f"Mail cannot be read: {error}")
                await asyncio.sleep(backoff_s(self._failures, RECONNECT_CAP_S))
                self._failures += 1

    async def _listen_for_a_while(self) -> None:
        """Reads on one connection while another idles, so that no mail can arrive unannounced between two commands."""
        clock = asyncio.get_running_loop().time
        async with AsyncExitStack() as connections:
            reading = await connections.enter_async_context(imap.connect(self._account))
            self._has_logged_in = True
            await self._catch_up(reading)
            idling = None
            if await reading.can_idle():
                idling = await connections.enter_async_context(imap.connect(self._account))
                await idling.open_folder()
                await idling.idle()
            until = clock() + RENEW_S
            while clock() < until:
                await self._catch_up(reading)
                self._failures = 0
                self._inbox.report("")
                await (idling.wait_for_news(IDLE_POLL_S) if idling else asyncio.sleep(POLL_S))

    async def _catch_up(self, connection: Connection) -> None:
        validity, saved = await connection.open_folder(), await self._saved.get(self._key)
        if saved is None:
            await self._pass_over_all(connection, validity)
            return
        cursor = Cursor.read(saved)
        if cursor.validity != validity:
            await self._read_again(connection, cursor, validity)
        # "5:*" names the last mail even if its number is lower.
        uids = [uid for uid in await connection.search("UID", f"{cursor.uid + 1}:*") if uid > cursor.uid]
        for at in range(0, len(uids), BATCH):
            batch = uids[at : at + BATCH]
            await self._take(connection, await self._headers(connection, batch), cursor)
            cursor.uid = batch[-1]
            await self._save(cursor)

    async def _pass_over_all(self, connection: Connection, validity: int) -> None:
        """Sets the first cursor, so that nothing which is in the folder already is answered."""
        uids = await connection.search("ALL")
        cursor = Cursor(validity, max(uids, default=0))
        for headers in await self._headers(connection, uids[-LAST_AT_FIRST_START:]):
            cursor.note(headers)
        cursor.began = max(cursor.recent.values(), default=0)
        await self._save(cursor)

    async def _read_again(self, connection: Connection, cursor: Cursor, validity: int) -> None:
        """Finds what is new in a folder whose mails have been numbered anew. After a crash it begins again."""
        log.warning("The mail folder has a new UIDVALIDITY, so new mail is told from old by its time of arrival.")
        last = max(await connection.search("ALL"), default=0)
        # The search goes by whole days, in the server's time zone.
        day = datetime.fromtimestamp(max(cursor.since - 2 * DAY_S, DAY_S), UTC).date()
        uids = [uid for uid in await connection.search("SINCE", day) if uid <= last]
        new = [headers for headers in await self._headers(connection, uids) if not cursor.has_passed(headers)]
        await self._take(connection, sorted(new, key=lambda headers: headers.arrived_at), cursor)
        cursor.validity, cursor.uid = validity, last
        await self._save(cursor)

    async def _save(self, cursor: Cursor) -> None:
        await self._inbox.save({self._key: bytes(cursor)})
        self._refusals.clear()

    async def _headers(self, connection: Connection, uids: Sequence[int]) -> list[Fetched]:
        """Fetches their headers. A mail for which the server keeps failing is set aside, to free the rest."""
        found: list[Fetched] = []
        size = 1 if self._refusals else BATCH  # after a failure, one at a time shows which mail is to blame
        for at in range(0, len(uids), size):
            batch = uids[at : at + size]
            if self._refusals[batch[0]] == imap.TRIES:
                update = str(Locator(connection.validity, batch[0])).encode()
                await self._inbox.set_aside(update, repr(Rejected("the server keeps failing to hand a mail out")))
                self._refusals[batch[0]] += 1
            if self._refusals[batch[0]] > imap.TRIES:
                continue
            try:
                found += await connection.headers(batch)
            except TryLater:
                self._refusals[batch[0]] += 1
                raise
            self._refusals.pop(batch[0], None)
        return found

    async def _take(self, connection: Connection, mails: Sequence[Fetched], cursor: Cursor) -> None:
        for headers in mails:
            read = await self._read(self._inbox, connection, headers)
            if isinstance(read, Untranslated):
                await self._inbox.set_aside(read.update, read.cause, read.outline)
            elif read:
                await self._inbox.admit(read)
            cursor.note(headers)
