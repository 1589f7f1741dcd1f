"""Opens the browser's connections: to permitted addresses only, and through the operator's proxy if there is one."""

import asyncio
import socket
from base64 import b64encode
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from aiohappyeyeballs import start_connection
from python_socks import ProxyError
from python_socks.async_.asyncio import Proxy
from yarl import URL

from turnkeeper.agents.builtin.browser.errors import BrowserError
from turnkeeper.plumbing import network, socks
from turnkeeper.plumbing.addresses import Guard

# A page can ask for any number of slow names, which must not hold up the gateway's other work on threads.
_LOOK_UPS = ThreadPoolExecutor(8, "browser-look-up")
_PUBLIC = Guard(())


@dataclass(frozen=True)
class Upstream:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    proxy: URL | None = None  # set if this leads to the operator's proxy, and not to the site


async def connect(url: URL, allow: Iterable[str], *, tunnel: bool) -> Upstream:
    """Connects for a tunnel, or for one plain HTTP request. Raises `BrowserError` if the address is not permitted."""
    guard = Guard(allow)
    host, port = url.raw_host or "", url.port or 0
    route = network.route_to(str(url))
    has_proxy = route != network.Route()
    if has_proxy and guard.trusts(host):
        if route.http_proxy and not tunnel:
            return await _to_proxy(URL(route.http_proxy))
        return await _through(route, host, port)

    # The name is looked up once. From here on only the numeric addresses that were checked are used.
    loop = asyncio.get_running_loop()
    found = await loop.run_in_executor(_LOOK_UPS, socket.getaddrinfo, host, port, 0, socket.SOCK_STREAM)
    permitted = [info for info in found if guard.trusts(host) or guard.permits(str(info[4][0]))]
    if not permitted:
        raise BrowserError(guard.refusal(host))
    if has_proxy and _PUBLIC.permits(numeric := str(permitted[0][4][0])):
        return await _through(route, numeric, port)
    opened = await start_connection(permitted, happy_eyeballs_delay=0.25)
    return Upstream(*await asyncio.open_connection(sock=opened))


def basic(user: str, password: str) -> str:
    return f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"


def credentials(proxy: URL) -> list[str]:
    """Returns the header that signs in to the operator's proxy, if its address has a user."""
    return [f"Proxy-Authorization: {basic(proxy.user, proxy.password or '')}"] if proxy.user else []


def head(*lines: str) -> bytes:
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


async def _to_proxy(proxy: URL) -> Upstream:
    reader, writer = await asyncio.open_connection(proxy.raw_host, proxy.port, ssl=proxy.scheme == "https")
    return Upstream(reader, writer, proxy)


async def _through(route: network.Route, host: str, port: int) -> Upstream:
    """Returns a tunnel through the operator's proxy."""
    if route.socks_proxy:
        try:
            opened = await Proxy(*socks.parameters(route.socks_proxy)).connect(host, port)
        except ProxyError as error:
            raise ConnectionError(f"through the SOCKS proxy: {error}") from None
        return Upstream(*await asyncio.open_connection(sock=opened))
    proxy = URL(route.http_proxy or "")
    upstream = await _to_proxy(proxy)
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        upstream.writer.write(head(f"CONNECT {target} HTTP/1.1", f"Host: {target}", *credentials(proxy)))
        status = (await upstream.reader.readuntil(b"\r\n\r\n"))[9:12].decode("latin-1")
        if status != "200":
            hint = "It is given a host's name only if TURNKEEPER_FETCH_ALLOW has that name, or *"
            raise ConnectionError(f"the proxy answered HTTP {status} for {target}. {hint}")
    except BaseException:
        upstream.writer.close()
        raise
    return Upstream(upstream.reader, upstream.writer)
