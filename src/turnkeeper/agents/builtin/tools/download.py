"""Makes the web tools' requests, within limits. It is imported on first use, since aiohttp is slow to load."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import aiohttp
from yarl import URL

from turnkeeper.agents.builtin.tools.base import ToolError
from turnkeeper.core import links
from turnkeeper.core.text import one_line
from turnkeeper.plumbing import network
from turnkeeper.plumbing.addresses import Guard

BODY_BYTES = 10 * 2**20
TOTAL_S = 30
REDIRECTS = 5

_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Turnkeeper)", "Accept-Language": "en, *;q=0.5"}


@dataclass(frozen=True)
class Reply:
    url: URL
    status: int
    media_type: str
    charset: str
    location: str  # where it redirects to, if it does
    body: bytes


async def get(address: str, allow: Sequence[str], headers: Mapping[str, str] | None = None) -> Reply:
    """Returns what is at the address. It follows redirects, unless there are headers, which may hold a key."""
    url = URL(address.strip())
    cookies = aiohttp.CookieJar()
    with _as_tool_errors():
        async with asyncio.timeout(TOTAL_S):
            for _ in range(REDIRECTS + 1):
                reply = await _hop(url, Guard(allow), {**_HEADERS, **(headers or {})}, cookies)
                if headers or not reply.location:
                    return reply
                url = url.join(URL(reply.location))
                # Otherwise a host that needs no approval could pass on an address that does.
                if links.host(str(url)) and links.is_echo(str(url), str(URL(address.strip()))):
                    raise ToolError(f"it redirects to {one_line(str(url), 2000)}; fetch that address if you need it")
    raise ToolError(f"it redirects more than {REDIRECTS} times")


def host_of(address: str) -> str:
    """Returns the host that a request for the address would go to, with any other alphabet in its `xn--` form."""
    url = URL(address.strip())
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise ToolError(f"{one_line(str(url))} is not an address that begins with http:// or https://")
    return url.raw_host.lower().rstrip(".")


async def _hop(url: URL, guard: Guard, headers: Mapping[str, str], cookies: aiohttp.CookieJar) -> Reply:
    host = host_of(str(url))
    opening = network.guarded_session(url, guard, headers=headers, cookie_jar=cookies)
    try:
        async with opening as session, session.get(url, allow_redirects=False) as response:
            location = response.headers.get("Location", "") if response.status in (301, 302, 303, 307, 308) else ""
            body = b"" if location else await _body(response)
            return Reply(url, response.status, response.content_type, response.charset or "", location, body)
    except aiohttp.ClientConnectorError as error:
        if guard.refused:
            raise ToolError(guard.refusal(host)) from error
        hint = network.hint_on_proxy(url, guard)
        raise ToolError(f"cannot connect to {error.host}: {error.os_error}{hint and '.'}{hint}") from error


async def _body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_chunked(2**16):  # decompressed already, a little at a time
        body += chunk
        if len(body) > BODY_BYTES:
            raise ToolError(f"it is larger than {BODY_BYTES >> 20} MB")
    return bytes(body)


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise ToolError(f"it did not arrive within {TOTAL_S} s") from error
    except aiohttp.InvalidURL as error:
        raise ToolError(f"the address is not valid: {one_line(str(error))}") from error
    except aiohttp.ClientHttpProxyError as error:  # its text would show the proxy's password
        raise ToolError(f"the proxy answered HTTP {error.status}") from error
    except aiohttp.ClientError as error:
        raise ToolError(f"the download failed: {one_line(str(error)) or type(error).__name__}") from error
