"""Calls Discord through discord.py's HTTP client, with its pacing of each route and without its retries."""

import asyncio
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import discord
from discord.http import Route

from turnkeeper.channels.discord.errors import sort
from turnkeeper.core.channel import OutcomeUnknown, Rejected, TryLater
from turnkeeper.plumbing import network
from turnkeeper.plumbing.platform_calls import read_attachment

Json = dict[str, Any]

_TIMEOUT = aiohttp.ClientTimeout(total=300, connect=10, sock_read=30)
_CDN = {
    ("https", "cdn.discordapp.com"),
    ("https", "media.discordapp.net"),
    ("https", "images-ext-1.discordapp.net"),  # Discord's copies of the pictures in embeds
    ("https", "images-ext-2.discordapp.net"),
}
_INTENTS = discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=True)


class DiscordApi:
    def __init__(self, token: str, url: str) -> None:
        self._token = token
        self._url = url
        self._origin = urlsplit(url)
        self._network = network.route_to(url)
        self._opening = asyncio.Lock()
        self._clock_offset: float | None = None
        trace = aiohttp.TraceConfig()
        trace.on_request_end.append(self._answered)
        trace.on_request_exception.append(self._failed)
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        self.client = discord.Client(
            intents=_INTENTS,
            max_messages=None,
            proxy=self._network.http_proxy,
            http_trace=trace,
            max_ratelimit_timeout=30,
        )

    async def close(self) -> None:
        await self.client.http.close()

    async def once(self, method: str, path: str, ids: Json, **request: Any) -> Any:
        """Makes a call that must not be repeated blindly, so a lost response raises `OutcomeUnknown`."""
        await self._open()
        try:
            answer = await self.client.http.request(self._route(method, path, ids), timeout=_TIMEOUT, **request)
        except Exception as error:
            raise sort(error) from error
        if answer and isinstance(answer, str):
            raise OutcomeUnknown("the answer was not Discord's")
        return answer

    async def call(self, method: str, path: str, ids: Json, **request: Any) -> Any:
        """Makes a call that can be repeated safely, so a lost response raises `TryLater`."""
        try:
            return await self.once(method, path, ids, **request)
        except OutcomeUnknown as error:
            raise TryLater(str(error)) from error

    async def get(self, path: str, **ids: str) -> Any:
        return await self.call("GET", path, ids)

    async def now(self) -> float | None:
        """Returns the time by Discord's clock, or None if Discord has not answered yet."""
        await self._open()
        return None if self._clock_offset is None else asyncio.get_running_loop().time() + self._clock_offset

    async def download(self, url: str) -> bytes:
        """Fetches an attachment. Its address is signed, so no token goes with it."""
        if urlsplit(url)[:2] not in {*_CDN, self._origin[:2]}:
            raise Rejected("it is not on Discord's own servers")
        try:
            async with (
                self._network.session(timeout=_TIMEOUT) as session,
                session.get(url, allow_redirects=False) as response,
            ):
                if response.status == 429 or response.status >= 500:
                    raise TryLater(f"Discord answered {response.status}")
                if response.status != 200:
                    raise Rejected("it was deleted, or its link has expired")
                return await read_attachment(response)
        except (aiohttp.ClientError, OSError) as error:
            raise TryLater(str(sort(error))) from error

    def _route(self, method: str, path: str, ids: Json) -> Route:
        Route.BASE = self._url  # the library has no setting for it
        return Route(method, path, **ids)

    async def _open(self) -> None:
        """Opens the library's session, which only a login does. If that fails, the call that follows tells why."""
        async with self._opening:
            if self.client.http.token is None:
                self.client.loop = asyncio.get_running_loop()
                Route.BASE = self._url
                self.client.http.connector = self._network.connector()
                with suppress(Exception):
                    async with asyncio.timeout(10):
                        await self.client.http.static_login(self._token)
                self.client.http.token = self._token

    async def _answered(self, _: object, __: object, end: aiohttp.TraceRequestEndParams) -> None:
        """Raises before the library sees a status on which it would try again."""
        response = end.response
        with suppress(KeyError, ValueError):
            at = parsedate_to_datetime(response.headers["Date"]).timestamp()
            self._clock_offset = at - asyncio.get_running_loop().time()
        if response.status == 429:
            after = response.headers.get("Retry-After", "")
            with suppress(aiohttp.ClientError, ValueError, LookupError, TypeError):  # Cloudflare's has no JSON
                after = str((await response.json())["retry_after"])
            response.release()
            raise TryLater("Discord's rate limit", float(after) if after.replace(".", "", 1).isdecimal() else None)
        if response.status >= 500:
            response.release()
            cause = f"Discord answered {response.status}"
            raise TryLater(cause) if response.status == 503 else OutcomeUnknown(cause)

    async def _failed(self, _: object, __: object, failure: aiohttp.TraceRequestExceptionParams) -> None:
        """Raises before the library sees a reset, after which it would try again on macOS and Windows."""
        if isinstance(failure.exception, OSError):
            raise sort(failure.exception) from failure.exception
