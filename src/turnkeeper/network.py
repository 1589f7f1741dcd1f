"""Opens HTTP sessions that follow the environment's proxy settings."""

from contextlib import suppress
from fnmatch import fnmatch
from ipaddress import ip_address, ip_network
from platform import system
from ssl import SSLContext
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL


def session(url: str, **options: Any) -> aiohttp.ClientSession:
    """Returns a session for the server at that address. It keeps no cookies, and has no limit on connections.

    The proxy is looked up once, since aiohttp's `trust_env` would do that on a thread for every request.
    """
    proxy = proxy_for(URL(url))
    if proxy and proxy.startswith("socks"):
        from turnkeeper.socks import SocksConnector

        connector: aiohttp.TCPConnector = SocksConnector.through(proxy, limit=0, ssl=_trust())
        proxy = None
    else:
        connector = aiohttp.TCPConnector(limit=0, ssl=_trust())
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar(), proxy=proxy, **options)


def proxy_for(url: URL) -> str | None:
    """Returns the proxy through which that address is reached, if there is one."""
    proxies, host, place = getproxies(), url.host or "", url.host_port_subcomponent or ""
    for entry in proxies.get("no", "").split(","):  # urllib knows no wildcards, schemes or networks
        pattern = entry.strip().removeprefix(f"{url.scheme}://")
        with suppress(ValueError):
            if pattern == place or fnmatch(host, pattern) or ip_address(host) in ip_network(pattern, strict=False):
                return None
    proxy = None if proxy_bypass(place) else proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _trust() -> SSLContext | bool:
    if system() != "Darwin":
        return True
    import httpx2  # its context knows the keychain's certificates, which OpenSSL does not

    return httpx2.create_ssl_context()
