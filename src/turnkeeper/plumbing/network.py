"""Opens HTTP connections that follow the environment's proxy settings."""

from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from ipaddress import ip_address, ip_network
from platform import system
from ssl import SSLContext
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from turnkeeper.plumbing.addresses import Guard


@dataclass(frozen=True)
class Route:
    """The way to one server, which is direct unless one of the proxies is set."""

    http_proxy: str | None = None
    socks_proxy: str | None = None

    def connector(self) -> aiohttp.TCPConnector:
        """Returns a connector with no limit on connections. An HTTP proxy must be given to the session instead."""
        if self.socks_proxy:
            from turnkeeper.plumbing.socks import SocksConnector

            return SocksConnector.through(self.socks_proxy, limit=0, ssl=_ssl_setting())
        return aiohttp.TCPConnector(limit=0, ssl=_ssl_setting())

    def session(self, **options: Any) -> aiohttp.ClientSession:
        """Returns a session that keeps no cookies, unless it is given a jar."""
        options.setdefault("cookie_jar", aiohttp.DummyCookieJar())
        return aiohttp.ClientSession(connector=self.connector(), proxy=self.http_proxy, **options)


def route_to(address: str, *, all_proxy: bool = False) -> Route:
    """Looks the route up, which aiohttp's `trust_env` would do on a thread for every request.

    `all_proxy` says whether ALL_PROXY counts too, beside HTTPS_PROXY and HTTP_PROXY.
    """
    url = URL(address)
    proxies = getproxies()
    proxy = proxies.get(url.scheme)
    if not proxy and all_proxy:
        proxy = proxies.get("all")
    if not proxy or _is_exempt(url, proxies.get("no", "")):
        return Route()
    if proxy.startswith("socks") and "://" in proxy:
        return Route(socks_proxy=proxy)
    return Route(http_proxy=proxy if "://" in proxy else f"http://{proxy}")


def guarded_session(url: URL, guard: Guard, **options: Any) -> aiohttp.ClientSession:
    """Returns a session for that address, which connects only where the guard allows.

    A proxy hides the address that it connects to, so only hosts that need no check go through one.
    """
    if guard.trusts(url.raw_host or ""):
        return route_to(str(url)).session(**options)
    resolver = aiohttp.ThreadedResolver()
    connector = aiohttp.TCPConnector(resolver=resolver, socket_factory=guard.open_socket, ssl=_ssl_setting())
    return aiohttp.ClientSession(connector=connector, **options)


def hint_on_proxy(url: URL, guard: Guard) -> str:
    """Returns a space and a sentence if a guarded session for that address passes over a proxy, and else nothing."""
    if guard.trusts(url.raw_host or "") or route_to(str(url)) == Route():
        return ""
    return " The proxy is used only for hosts named in TURNKEEPER_FETCH_ALLOW."


def _is_exempt(url: URL, no_proxy: str) -> bool:
    host = url.host or ""
    netloc = url.host_port_subcomponent or ""
    for entry in no_proxy.split(","):  # urllib knows no wildcards, schemes or networks
        pattern = entry.strip().removeprefix(f"{url.scheme}://")
        with suppress(ValueError):
            if pattern == netloc or fnmatch(host, pattern) or ip_address(host) in ip_network(pattern, strict=False):
                return True
    return bool(proxy_bypass(netloc))


def _ssl_setting() -> SSLContext | bool:
    """Returns aiohttp's `ssl` argument, for which True means its own default checks."""
    if system() != "Darwin":
        return True
    import httpx2  # its context knows the keychain's certificates, which OpenSSL does not

    return httpx2.create_ssl_context()
