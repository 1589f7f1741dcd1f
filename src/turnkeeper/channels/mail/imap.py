"""Talks to the IMAP server. The library blocks, so each call runs on a thread. Nothing in the mailbox is changed."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from turnkeeper.channels.mail import mime
from turnkeeper.channels.mail.account import LOGIN_FIX, TIMEOUT_S, Account, LoginRefused
from turnkeeper.channels.mail.settings import Security
from turnkeeper.core.channel import TryLater
from turnkeeper.core.errors import SetupError

T = TypeVar("T")

HEADER_BYTES = 2**18
TRIES = 8  # to fetch one mail, each on a new connection that works otherwise

_WRONG_LOGIN = ("AUTHENTICATIONFAILED", "AUTHORIZATIONFAILED", "EXPIRED")  # RFC 5530; any other refusal may pass


class Declined(TryLater):
    """The server has answered a command with a refusal."""


@dataclass(frozen=True)
class Fetched:
    """A mail, or its headers, or its beginning."""

    uid: int
    arrived_at: float
    size: int  # of all of it
    data: bytes

    def parsed(self) -> mime.Mail:
        return mime.parse(self.data)


class Connection:
    """One connection, for one task at a time. Each call may raise `TryLater`."""

    def __init__(self, client: IMAPClient, account: Account) -> None:
        self._client, self._account = client, account
        self.validity = 0  # of the folder that is open

    async def open_folder(self) -> int:
        """Opens the folder as it is now, and returns its UIDVALIDITY."""
        try:
            status = await self._call(self._client.select_folder, self._account.folder, True)
        except Declined as error:
            raise Declined(f"{error}. Check MAIL_FOLDER") from None
        self.validity = int(status[b"UIDVALIDITY"])
        return self.validity

    async def search(self, *criteria: object) -> list[int]:
        return sorted(await self._call(self._client.search, list(criteria)))

    async def headers(self, uids: Sequence[int]) -> list[Fetched]:
        """Returns the headers of those of the mails that are still there."""
        return await self._fetch(uids, f"BODY.PEEK[HEADER]<0.{HEADER_BYTES}>")

    async def mail(self, uid: int, most_bytes: int) -> Fetched | None:
        return next(iter(await self._fetch([uid], f"BODY.PEEK[]<0.{most_bytes}>")), None)

    async def _fetch(self, uids: Sequence[int], section: str) -> list[Fetched]:
        found = await self._call(self._client.fetch, list(uids), ["INTERNALDATE", "RFC822.SIZE", section])
        mails = []
        for uid in filter(found.__contains__, uids):
            items = found[uid]
            data = next((value for name, value in items.items() if name.startswith(b"BODY[")), None)
            if data is not None:  # or else it has just been deleted
                arrived = items.get(b"INTERNALDATE")
                mails.append(Fetched(uid, arrived.timestamp() if arrived else 0, items.get(b"RFC822.SIZE", 0), data))
        return mails

    async def can_idle(self) -> bool:
        return bool(await self._call(self._client.has_capability, "IDLE"))

    async def idle(self) -> None:
        """Has the server tell of new mail. From now on the connection is good only for `wait_for_news`."""
        await self._call(self._client.idle)
        self._client.socket().setblocking(False)

    async def wait_for_news(self, seconds: float) -> None:
        """Returns when the server has said anything since the last call, or after that long. It takes no thread."""
        loop, line, readable = asyncio.get_running_loop(), self._client.socket(), asyncio.Event()
        loop.add_reader(line.fileno(), readable.set)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await readable.wait()
        finally:
            loop.remove_reader(line.fileno())
        try:
            while line.recv(2**16):
                pass
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            return
        except OSError as error:
            raise _failure(self._account, error) from None
        raise TryLater(f"{self._account.imap} closed the connection")

    async def _call(self, command: Callable[..., T], *arguments: Any) -> T:
        try:
            return await asyncio.to_thread(command, *arguments)
        except (OSError, IMAPClientError) as error:
            raise _failure(self._account, error) from None


@asynccontextmanager
async def connect(account: Account) -> AsyncIterator[Connection]:
    """Logs in. Raises `TryLater`, or a `SetupError` if only the operator can help."""
    try:
        client = await asyncio.to_thread(_log_in, account)
    except (OSError, IMAPClientError) as error:
        raise _failure(account, error) from None
    try:
        yield Connection(client, account)
    finally:
        _close(client)


def _log_in(account: Account) -> IMAPClient:
    server = account.imap
    uses_tls = server.security is Security.TLS
    client = IMAPClient(server.host, server.port, ssl=uses_tls, ssl_context=account.tls, timeout=TIMEOUT_S)
    client.normalise_times = False
    try:
        if server.security is Security.STARTTLS:
            if not client.has_capability("STARTTLS"):
                raise SetupError(f"{server} offers no encryption, so it got no password. Check MAIL_IMAP_SERVER.")
            client.starttls(account.tls)
        _give_password(client, account)
    except BaseException:
        _close(client)
        raise
    return client


def _give_password(client: IMAPClient, account: Account) -> None:
    try:
        if (account.login + account.password).isascii():
            client.login(account.login, account.password)
        else:
            client.plain_login(account.login, account.password)
    except IMAPClientError as error:
        if any(f"[{code}]" in str(error).upper() for code in _WRONG_LOGIN):
            raise LoginRefused(f"{account.imap} refused the login. {LOGIN_FIX}") from None
        raise TryLater(f"{account.imap} did not let the bot log in ({error}). If that lasts: {LOGIN_FIX}") from None


def _close(client: IMAPClient) -> None:
    with suppress(OSError):
        socket.socket.shutdown(client.socket(), socket.SHUT_RDWR)  # which frees a thread that still waits for a reply
    with suppress(OSError):
        client.shutdown()


def _failure(account: Account, error: Exception) -> TryLater:
    if isinstance(error, ssl.SSLCertVerificationError):
        fix = "Check MAIL_IMAP_SERVER, or set MAIL_CA_FILE for a server of your own"
        return TryLater(f"the certificate of {account.imap} is not trusted ({error.verify_message}). {fix}")
    if isinstance(error, OSError | IMAPClientAbortError):
        return TryLater(f"{account.imap} cannot be reached ({error or type(error).__name__})")
    return Declined(f"{account.imap} answered: {error}")
