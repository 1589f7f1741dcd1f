"""Carries the SDKs' requests over our own kind of session.

So they follow the same proxy settings and bounds as our other client, and we see two things that the SDKs hide: a
model's signs of life while it thinks, and whether a stream reached its end.
"""

import json
import re
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field

import aiohttp
import httpx2
from yarl import URL

from turnkeeper.agents.builtin.models import wire
from turnkeeper.agents.builtin.models.patience import Patience
from turnkeeper.agents.builtin.models.provider import Json, cut_off
from turnkeeper.agents.classify import classify
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.failure import Failed
from turnkeeper.core.text import as_json

_DONE = re.compile(rb"[\r\n]data: ?\[DONE\]")
_OVERLAP = 16  # bytes, so that a marker is found across two chunks
_LEFT_TO_AIOHTTP = ("host", "content-length", "accept-encoding", "content-encoding")


@dataclass
class Watch:
    """What the transport is told about one request, and what it sees of the response."""

    patience: Patience
    fields: Json = field(default_factory=dict)  # to add to the body
    answered: bool = False  # a response has begun
    saw_done: bool = False
    unused_bytes: int = 0  # received since the model last wrote something


WATCH: ContextVar[Watch] = ContextVar("watch")


class Transport(httpx2.AsyncBaseTransport):
    """Sends what an SDK addresses to `root` to the endpoint's address instead. It raises `Failed`."""

    def __init__(self, endpoint: Endpoint, root: str, now: Callable[[], float]) -> None:
        self._endpoint = endpoint
        self._root = root
        self._now = now
        self._session: aiohttp.ClientSession | None = None

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        watch = WATCH.get()
        url = URL(str(request.url), encoded=True)
        body = await request.aread()
        headers = {name: value for name, value in request.headers.items() if name not in _LEFT_TO_AIOHTTP}
        if not str(url).startswith(f"{self._root}/"):  # a sign-in's refresh, or a redirect
            return _as_httpx(await self._send(request.method, url, headers, body), watch)
        url = self._at_endpoint(url)
        headers |= {name.lower(): value for name, value in self._endpoint.headers.items()}
        if url.user or url.password:
            headers.pop("authorization", None)  # the password goes in the same header
        if watch.fields:
            body = as_json(_merged(json.loads(body), watch.fields)).encode()
        response = await self._send(request.method, url, headers, body)
        if response.status == 200 and not wire.is_stream(response):  # an error, or some other site's page
            with wire.connection_faults():
                async with response:
                    raise Failed(classify(200, {}, await wire.text_of(response), self._now()))
        watch.answered = True
        return _as_httpx(response, watch)

    def _at_endpoint(self, url: URL) -> URL:
        base = URL(self._endpoint.url)
        path = str(url.with_query(None)).removeprefix(f"{self._root}/")
        return base.joinpath(path, encoded=True).with_query({**base.query, **url.query})

    async def _send(self, method: str, url: URL, headers: dict[str, str], body: bytes) -> aiohttp.ClientResponse:
        if self._session is None:  # it must be made on the event loop
            self._session = wire.session_to(self._endpoint)
        with wire.connection_faults():
            return await wire.send(self._session, method, url, headers=headers, data=body, allow_redirects=False)


class Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse, watch: Watch) -> None:
        self._response = response
        self._watch = watch

    async def __aiter__(self) -> AsyncIterator[bytes]:
        watch = self._watch
        before = b""  # the end of the chunks so far
        with wire.connection_faults():
            while chunk := await self._response.content.readany():
                watch.patience.received(chunk)
                watch.saw_done = watch.saw_done or bool(_DONE.search(before + chunk))
                before = (before + chunk)[-_OVERLAP:]
                watch.unused_bytes += len(chunk)
                if watch.unused_bytes > wire.PIECE_BYTES:
                    raise cut_off()
                yield chunk

    async def aclose(self) -> None:
        try:
            if self._watch.saw_done:
                await wire.drain(self._response)
        finally:
            self._response.release()


def _as_httpx(response: aiohttp.ClientResponse, watch: Watch) -> httpx2.Response:
    headers = [(name, value) for name, value in response.raw_headers if name.lower() != b"content-encoding"]
    return httpx2.Response(response.status, headers=headers, stream=Body(response, watch))


def _merged(body: Json, fields: Json) -> Json:
    """Returns the body with those fields. A table is merged into the table of the same name."""
    for name, value in fields.items():
        both_tables = isinstance(value, dict) and isinstance(body.get(name), dict)
        body[name] = _merged(body[name], value) if both_tables else value
    return body
