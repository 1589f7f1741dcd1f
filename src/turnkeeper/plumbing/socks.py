"""Connects through a SOCKS proxy, which aiohttp cannot do by itself."""

from asyncio import IncompleteReadError
from typing import Any, Self

import aiohttp
from aiohttp.connector import Connection
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError, ProxyType
from yarl import URL

PORT = 1080


def parameters(proxy: str) -> tuple[ProxyType, str, int, str | None, str | None, bool]:
    """Reads a `socks5://`, `socks5h://`, `socks4://` or `socks4a://` address, as `python_socks` takes it."""
    url = URL(proxy)
    kind = ProxyType.SOCKS4 if url.scheme.startswith("socks4") else ProxyType.SOCKS5
    # The proxy looks names up where it can: a machine that needs one often cannot.
    remote_names = url.scheme != "socks4"
    return kind, url.host or "", url.port or PORT, url.user, url.password, remote_names


class SocksConnector(ProxyConnector):
    @classmethod
    def through(cls, proxy: str, **options: Any) -> Self:
        kind, host, port, user, password, remote_names = parameters(proxy)
        return cls(host, port, kind, user, password, remote_names, **options)

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> Connection:
        """Raises aiohttp's own error, by which every caller knows that nothing was sent."""
        try:
            return await super().connect(req, *args, **kwargs)
        except (ProxyError, ProxyConnectionError, ProxyTimeoutError, IncompleteReadError) as error:
            cause = OSError(None, f"through the SOCKS proxy: {error}")
            raise aiohttp.ClientProxyConnectionError(req.connection_key, cause) from None
