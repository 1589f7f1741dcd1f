"""HTTP to one model server. Both APIs are a POST that is answered with events, so an SDK would only add its cost."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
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
LINE_BYTES = 2**24
DRAIN_S = 0.1  # for the end of a stream that has said all, so that its connection can be used again

_HEADERS = {"User-Agent": "turnkeeper", "Content-Type": "application/json"}


class Wire:
    """It raises only `Failed`, and never retries."""

    def __init__(self, endpoint: Endpoint, now: Callable[[], float], headers: Mapping[str, str]) -> None:
        self._url, self._now = URL(endpoint.url), now
        # A password in the address goes in the same header.
        key = {} if self._url.user or self._url.password else {"Authorization": f"Bearer {endpoint.key or 'none'}"}
        # Looked up once: aiohttp's `trust_env` would do it on a thread for every request.
        proxy = None if proxy_bypass(self._url.host_port_subcomponent or "") else getproxies().get(self._url.scheme)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={name.title(): value for name, value in (_HEADERS | key | {**headers, **endpoint.headers}).items()},
            proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy,
            timeout=aiohttp.ClientTimeout(connect=CONNECT_S),
        )

    async def close(self) -> None:
        await self._session.close()

    def failed(self, status: int, body: object, headers: Mapping[str, str] | None = None) -> Failed:
        return Failed(classify(status, headers or {}, body, self._now()))

    async def get(self, path: str, **query: int) -> Any:
        async with self._request("GET", path, params=query) as response:
            with suppress(ValueError):
                return json.loads(await response.read())
            return None

    async def events(self, path: str, body: Json) -> AsyncGenerator[Json]:
        async with self._request("POST", path, data=as_json(body).encode()) as response:
            if response.headers.get("content-type", "").startswith(("application/json", "text/html")):
                text = await response.text(errors="replace")  # no stream: an error, or the whole answer at once
                if '"choices"' not in text:
                    raise self.failed(200, text)
                yield _parsed(text.encode())
                return
            async for name, data in _events(response.content):
                if name == b"error":
                    raise self.failed(200, data.decode(errors="replace"))
                yield _parsed(data)

    @asynccontextmanager
    async def _request(self, method: str, path: str, **more: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self._session.request(method, self._url / path, **more) as response:
                if response.status >= 300:
                    raise self.failed(response.status, await response.text(errors="replace"), response.headers)
                yield response
        except aiohttp.ClientPayloadError as error:
            raise cut_off() from error
        except (aiohttp.ClientError, HttpProcessingError) as error:
            raise disconnected(error) from error


async def _events(stream: aiohttp.StreamReader) -> AsyncIterator[tuple[bytes, bytes]]:
    """The name and the data of each server-sent event. Comments, which keep a connection alive, are passed over."""
    name, data = b"", b""
    while line := await stream.readline(max_line_length=LINE_BYTES):
        field, _, value = line.partition(b":")
        if field == b"data":
            data += value
        elif field == b"event":
            name = value.strip()
        elif line.isspace():
            if data.strip() == b"[DONE]":
                with suppress(TimeoutError, aiohttp.ClientError):
                    async with asyncio.timeout(DRAIN_S):
                        await stream.wait_eof()
                return
            if data.strip():
                yield name, data.strip()
            name, data = b"", b""


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except ValueError as error:
        raise cut_off() from error
