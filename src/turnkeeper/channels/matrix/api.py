"""Calls a homeserver's Client-Server API, and sorts its failures by what they tell about a call's effect."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp
from yarl import URL

from turnkeeper.core.channel import OutcomeUnknown, Rejected, SendError, ServerFault, TryLater
from turnkeeper.core.text import one_line
from turnkeeper.plumbing import network
from turnkeeper.plumbing.platform_calls import NEVER_CONNECTED, read_attachment

Json = dict[str, Any]

CLIENT = "/_matrix/client/v3"
SILENCE_S = 60  # longer than a sync waits for news

_BAD_TOKEN = ("M_UNKNOWN_TOKEN", "M_MISSING_TOKEN", "M_USER_LOCKED")
_MEDIA_ADDRESS = re.compile(r"mxc://([\w\[][\w.:\[\]-]*)/([\w-]+)", re.ASCII)


class BadToken(TryLater):
    """The access token is wrong or revoked. Deliveries wait for one that works."""


class TooFast(TryLater):
    """The homeserver's rate limit was met."""


class Declined(Rejected):
    """The homeserver refused the call, with a code for the reason."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(f"the homeserver refused it: {reason} ({code})")
        self.code = code


def path(template: str, *ids: str) -> str:
    """Puts the ids into a path. They are other people's text, so none can add a segment to it."""
    return template.format(*(quote(one, safe="", errors="replace") for one in ids))


def as_bytes(value: object) -> bytes:
    """Returns canonical JSON, which is the form that Matrix signs."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode(errors="replace")


def part(value: object, *names: str) -> Json:
    """Returns the object that lies under those names, or an empty one. An event's sender can put anything there."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def text(value: Json, name: str) -> str:
    """Returns the text under that name, or an empty one."""
    found = value.get(name)
    return found if isinstance(found, str) else ""


@contextmanager
def repeatable() -> Iterator[None]:
    """Wraps calls that show nobody anything, so that a lost response only means trying again."""
    try:
        yield
    except OutcomeUnknown as error:
        raise TryLater(str(error)) from error


class MatrixApi:
    """Each call raises a `SendError` if it fails, and is never tried again here."""

    def __init__(self, homeserver: str, token: str = "") -> None:
        self.homeserver = homeserver
        self.token = token

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        timeout = aiohttp.ClientTimeout(total=300, connect=10, sock_read=SILENCE_S)
        return network.route_to(self.homeserver).session(timeout=timeout)

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()

    async def get(self, where: str, query: Mapping[str, str | int] | None = None, *, base: str = CLIENT) -> Any:
        with repeatable():
            return await self._json("GET", base + where, query or {})

    async def post(self, where: str, body: Json) -> Json:
        with repeatable():
            return part(await self._json("POST", CLIENT + where, {}, as_bytes(body)))

    async def put(self, where: str, body: Json) -> Json:
        return part(await self._json("PUT", CLIENT + where, {}, as_bytes(body)))

    async def upload(self, data: bytes, media_type: str) -> str:
        """Returns the file's address, which begins with mxc://."""
        with repeatable():
            return str((await self._json("POST", "/_matrix/media/v3/upload", {}, data, media_type))["content_uri"])

    async def download(self, address: str) -> bytes:
        """Fetches a file through the homeserver, which is the only host that a message can make us ask."""
        if not (found := _MEDIA_ADDRESS.fullmatch(address)):
            raise Rejected("its address is not one of Matrix's")
        async with self._request("GET", path("/_matrix/client/v1/media/download/{}/{}", *found.groups()), {}) as reply:
            return await read_attachment(reply)

    async def _json(
        self,
        method: str,
        where: str,
        query: Mapping[str, str | int],
        data: bytes | None = None,
        media_type: str = "application/json",
    ) -> Any:
        async with self._request(method, where, query, data, media_type) as response:
            body = await response.read()
        try:
            return json.loads(body)
        except ValueError:
            raise OutcomeUnknown("the homeserver's answer was not JSON") from None

    @asynccontextmanager
    async def _request(
        self,
        method: str,
        where: str,
        query: Mapping[str, str | int],
        data: bytes | None = None,
        media_type: str = "",
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        url = URL(f"{self.homeserver}{where}?{urlencode(query)}".removesuffix("?"), encoded=True)
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        if data is not None:
            headers["Content-Type"] = media_type
        try:
            # A file may be served from another host, and aiohttp then drops the token. It would pass a body on, and
            # a login's body holds the password.
            request = self._session.request(method, url, data=data, headers=headers, allow_redirects=data is None)
            async with request as response:
                if response.status != 200:
                    raise _refusal(response, await response.read())
                yield response
        except NEVER_CONNECTED as error:
            raise TryLater(f"cannot connect to the homeserver: {getattr(error, 'os_error', 'timed out')}") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise OutcomeUnknown(f"the homeserver's response was lost ({type(error).__name__})") from error


def _refusal(response: aiohttp.ClientResponse, data: bytes) -> SendError:
    try:
        body = part(json.loads(data))
    except ValueError:
        body = {}
    status, code = response.status, text(body, "errcode")
    if status == 429:
        return TooFast("the homeserver's rate limit", _wait_s(response, body))
    if code in _BAD_TOKEN:
        return BadToken(f"the homeserver rejected the access token ({code})")
    if status >= 500:
        return ServerFault(f"the homeserver answered {status}")
    if status == 413:
        return Declined("M_TOO_LARGE", "it is too large")
    if "flows" in body:
        return Declined("M_UNAUTHORIZED", "it wants the account's owner to confirm this")
    if not code:  # a proxy has answered in its place
        return TryLater(f"the homeserver's address answered {status}")
    return Declined(code, one_line(text(body, "error"), 200))


def _wait_s(response: aiohttp.ClientResponse, body: Json) -> float | None:
    """Returns how long a rate limit lasts. The header is the newer way to say so, but counts only whole seconds."""
    if isinstance(milliseconds := body.get("retry_after_ms"), int) and milliseconds >= 0:
        return max(milliseconds, 1) / 1000  # Synapse rounds down, and a wait of 0 would be taken for an unknown one
    header = response.headers.get("Retry-After", "")
    return int(header) if header.isdecimal() else None


def now() -> float:
    return asyncio.get_running_loop().time()
