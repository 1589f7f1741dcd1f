"""The HTTP proxy through which all of one browser's traffic goes.

Playwright's own filters do not see where a redirect leads, so the address rules are applied here, to each connection.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass

from yarl import URL

from turnkeeper.agents.builtin.browser.connecting import Upstream, basic, connect, credentials, head
from turnkeeper.agents.builtin.browser.errors import BrowserError
from turnkeeper.core.text import one_line

USER = "turnkeeper"

_WAIT_S = 30  # for a request's head, and then for its connection
_FAULTS = 5  # that are kept to tell the model
_CHUNK = 2**16
_FOR_ONE_HOP = ("connection", "keep-alive", "proxy-authorization", "proxy-connection")
_BROKEN = (OSError, EOFError, ValueError, asyncio.LimitOverrunError)


@dataclass(frozen=True)
class _Request:
    method: str
    target: str
    lines: Sequence[str]  # its headers

    @classmethod
    def parse(cls, data: bytes) -> "_Request":
        first, *lines = data.decode("latin-1").removesuffix("\r\n\r\n").split("\r\n")
        method, target, _ = first.split(" ")
        return cls(method, target, lines)

    def header(self, name: str) -> str:
        return next((line.partition(":")[2].strip() for line in self.lines if _name(line) == name), "")

    @property
    def is_tunnel(self) -> bool:
        """Whether it asks for a tunnel, as for HTTPS and for every WebSocket."""
        return self.method == "CONNECT"

    @property
    def url(self) -> URL:
        url = URL(f"https://{self.target}" if self.is_tunnel else self.target, encoded=True)
        if not url.raw_host or not (self.is_tunnel or url.scheme == "http"):
            raise ValueError("not a request for a proxy")
        return url

    def passed_on(self, upstream: Upstream) -> bytes:
        """Returns the head of a plain HTTP request, as the site or the operator's proxy must get it."""
        lines = [line for line in self.lines if _name(line) not in _FOR_ONE_HOP]
        if upstream.proxy:
            return head(
                f"{self.method} {self.target} HTTP/1.1", *lines, *credentials(upstream.proxy), "Connection: close"
            )
        path = self.target.removeprefix("http://").partition("/")[2]
        return head(f"{self.method} /{path} HTTP/1.1", *lines, "Connection: close")


class Proxy:
    """It listens on loopback, and serves only a client that has its password, which is new at each start."""

    def __init__(self, allow: Sequence[str]) -> None:
        self._allow = allow
        self.password = secrets.token_urlsafe()
        self.port = 0
        self._faults: dict[str, None] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        try:
            yield
        finally:
            server.close()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def take_faults(self) -> list[str]:
        """Returns the first few connections that were refused or failed since this was last called."""
        faults, self._faults = list(self._faults), {}
        return faults

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._tasks.add(task := asyncio.create_task(self._serve(reader, writer)))
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(*_BROKEN):
            request = _Request.parse(await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), _WAIT_S))
            given = request.header("proxy-authorization").encode()
            if not secrets.compare_digest(given, basic(USER, self.password).encode()):
                _answer(writer, "407 Proxy Authentication Required", 'Proxy-Authenticate: Basic realm="Turnkeeper"')
            elif upstream := await self._connect(request, writer):
                with closing(upstream.writer):
                    await _relay(request, reader, writer, upstream)

    async def _connect(self, request: _Request, browser: asyncio.StreamWriter) -> Upstream | None:
        """Returns the connection for a request, or else answers the browser with an error."""
        url = request.url
        try:
            async with asyncio.timeout(_WAIT_S):
                return await connect(url, self._allow, tunnel=request.is_tunnel)
        except BrowserError as refusal:
            status, fault = "403 Forbidden", str(refusal)
        except _BROKEN as error:
            status, fault = "502 Bad Gateway", f"Cannot connect to {url.raw_host}: {str(error) or 'no answer'}."
        if len(self._faults) < _FAULTS:
            self._faults[one_line(fault, 500)] = None
        _answer(browser, status)
        return None


def _name(line: str) -> str:
    return line.partition(":")[0].lower()


def _answer(browser: asyncio.StreamWriter, status: str, *headers: str) -> None:
    browser.write(head(f"HTTP/1.1 {status}", *headers, "Content-Length: 0", "Connection: close"))


async def _relay(
    request: _Request, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, upstream: Upstream
) -> None:
    """Passes data both ways, until either side has finished."""
    if request.is_tunnel:
        writer.write(head("HTTP/1.1 200 Connection established"))
        sending = _copy(reader, upstream.writer)
    else:
        length = int(request.header("content-length") or 0)
        upstream.writer.write(request.passed_on(upstream))
        sending = _send_body(reader, upstream.writer, length)
    both = [asyncio.create_task(sending), asyncio.create_task(_copy(upstream.reader, writer))]
    try:
        await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in both:
            task.cancel()
        await asyncio.gather(*both, return_exceptions=True)


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(_CHUNK):
        writer.write(data)
        await writer.drain()


async def _send_body(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, length: int) -> None:
    """Sends one request's body, and returns when the browser hangs up or begins another request.

    That one may be for another site, so it must not go to this one. The browser sends it again on a new connection.
    """
    while length > 0 and (data := await reader.read(min(length, _CHUNK))):
        length -= len(data)
        writer.write(data)
        await writer.drain()
    await reader.read(1)
