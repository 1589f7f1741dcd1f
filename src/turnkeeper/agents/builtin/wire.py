"""HTTP to one model server. Both APIs are a POST that is answered with events, so an SDK would only add its cost."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from fnmatch import fnmatch
from ipaddress import ip_address, ip_network
from platform import system
from ssl import SSLContext
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from turnkeeper.agents.builtin.provider import Endpoint, Json, cut_off, disconnected
from turnkeeper.agents.classify import classify
from turnkeeper.core.failure import Failed
from turnkeeper.core.text import as_json

CONNECT_S = 15
PIECE_BYTES = 2**24  # of one event, or of a body that is no stream
DRAIN_S = 0.1  # for the end of a stream that has said all, so that its connection can be used again

_HEADERS = {"User-Agent": "turnkeeper", "Content-Type": "application/json"}


class Wire:
    """It raises only `Failed`, and never retries."""

    def __init__(self, endpoint: Endpoint, now: Callable[[], float], headers: Mapping[str, str]) -> None:
        self._url, self._now = URL(endpoint.url), now
        # A password in the address goes in the same header.
        key = {} if self._url.user or self._url.password else {"Authorization": f"Bearer {endpoint.key or 'none'}"}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=_trust()),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={name.title(): value for name, value in (_HEADERS | key | {**headers, **endpoint.headers}).items()},
            middlewares=[self._keep_key] if key and (self._url.scheme, self._url.port) == ("http", 80) else [],
            proxy=_proxy(self._url),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_S),
        )

    async def close(self) -> None:
        await self._session.close()

    def failed(self, status: int, body: object, headers: Mapping[str, str] | None = None) -> Failed:
        return Failed(classify(status, headers or {}, body, self._now()))

    async def get(self, path: str, **query: int) -> Any:
        async with self._request("GET", path, params=query) as response:
            with suppress(ValueError):
                return json.loads(await _text(response))
            return None

    async def events(self, path: str, body: Json) -> AsyncGenerator[Json]:
        async with self._request("POST", path, data=as_json(body).encode()) as response:
            if response.headers.get("content-type", "").startswith(("application/json", "text/html")):
                text = await _text(response)  # no stream: an error, or the whole answer at once
                if '"choices"' not in text:
                    raise self.failed(200, text)
                yield _parsed(text.encode())
                return
            async for name, data in _events(response.content):
                if name == b"error":
                    raise self.failed(200, data.decode(errors="replace"))
                if name != b"ping":
                    yield _parsed(data)

    @asynccontextmanager
    async def _request(self, method: str, path: str, **more: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        url = (self._url / path).with_query(self._url.query)
        try:
            async with self._session.request(method, url, **more) as response:
                if response.status >= 300:
                    raise self.failed(response.status, await _text(response), response.headers)
                yield response
        except aiohttp.ClientPayloadError as error:
            raise cut_off() from error
        except (aiohttp.ClientError, HttpProcessingError) as error:
            raise disconnected(error) from error

    async def _keep_key(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """aiohttp drops it on a redirect to any other origin, even from HTTP to HTTPS on the same host."""
        if (request.url.scheme, request.url.host, request.url.port) == ("https", self._url.host, 443):
            request.headers.setdefault("Authorization", self._session.headers["Authorization"])
        return await send(request)


def _trust() -> SSLContext | bool:
    if system() != "Darwin":
        return True
    import httpx2  # its context knows the keychain's certificates, which OpenSSL does not

    return httpx2.create_ssl_context()


def _proxy(url: URL) -> str | None:
    """Looked up once: aiohttp's `trust_env` would do it on a thread for every request."""
    proxies, host, place = getproxies(), url.host or "", url.host_port_subcomponent or ""
    for entry in proxies.get("no", "").split(","):  # urllib knows no wildcards, schemes or networks
        pattern = entry.strip().removeprefix(f"{url.scheme}://")
        with suppress(ValueError):
            if pattern == place or fnmatch(host, pattern) or ip_address(host) in ip_network(pattern, strict=False):
                return None
    proxy = None if proxy_bypass(place) else proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


async def _text(response: aiohttp.ClientResponse) -> str:
    body = bytearray()
    while len(body) < PIECE_BYTES and (chunk := await response.content.readany()):
        body += chunk
    return body.decode(errors="replace")


async def _events(stream: aiohttp.StreamReader) -> AsyncIterator[tuple[bytes, bytes]]:
    """The name and the data of each server-sent event. Comments, which keep a connection alive, are passed over."""
    name, data, rest, after_cr = b"", bytearray(), b"", False
    while chunk := await stream.readany():
        # A line ends with CR, LF or both, and the two may arrive apart.
        lines = chunk.removeprefix(b"\n" * after_cr).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        lines[0] = rest + lines[0]
        rest, after_cr = lines.pop(), chunk.endswith(b"\r")
        for line in lines:
            field, _, value = line.partition(b":")
            if field == b"data":
                data += value + b"\n"
            elif field == b"event":
                name = value.strip()
            elif not line.strip():
                if (whole := bytes(data).strip()).startswith(b"[DONE]"):
                    with suppress(TimeoutError, aiohttp.ClientError):
                        async with asyncio.timeout(DRAIN_S):
                            await stream.wait_eof()
                    return
                if whole:
                    yield name, whole
                name, data = b"", bytearray()
        if len(data) + len(rest) > PIECE_BYTES:
            raise cut_off()


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise cut_off() from error
