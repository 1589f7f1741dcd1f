"""Fits our transport to `httpx`, which Groq's SDK requires in place of `httpx2`."""

from collections.abc import AsyncIterator

import httpx
import httpx2


def client(transport: httpx2.AsyncBaseTransport) -> httpx.AsyncClient:
    return httpx.AsyncClient(transport=_Transport(transport), timeout=None, follow_redirects=True)


class _Transport(httpx.AsyncBaseTransport):
    def __init__(self, inner: httpx2.AsyncBaseTransport) -> None:
        self._inner = inner

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        copy = httpx2.Request(request.method, str(request.url), headers=request.headers.raw, content=request.content)
        response = await self._inner.handle_async_request(copy)
        return httpx.Response(response.status_code, headers=response.headers.raw, stream=_Body(response))


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.aiter_raw()

    async def aclose(self) -> None:
        await self._response.aclose()
