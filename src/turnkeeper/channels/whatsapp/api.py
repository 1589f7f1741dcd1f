"""Calls Meta's WhatsApp Agent Platform, on aiohttp."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from turnkeeper.channels.whatsapp.allowance import Allowance
from turnkeeper.channels.whatsapp.errors import Malformed, for_status
from turnkeeper.channels.whatsapp.settings import USER_PREFIX, WhatsAppSettings
from turnkeeper.core.channel import OutcomeUnknown, Rejected, TryLater
from turnkeeper.plumbing import network
from turnkeeper.plumbing.platform_calls import read_attachment, sorted_errors

Json = dict[str, Any]

TIMEOUT_S = 30
STATUS_TIMEOUT_S = 3
UPDATES_PER_POLL = 100

_PRODUCT = {"messaging_product": "whatsapp"}


@dataclass(frozen=True)
class Page:
    """What one poll has brought. Receipts for our own posts are left out."""

    answered_at: float  # by WhatsApp's clock
    next_offset: int | None = None  # None if there was nothing new
    agent: str = ""  # its id
    messages: list[Any] = field(default_factory=list)
    contacts: list[Any] = field(default_factory=list)


class WhatsAppApi:
    """Each method raises a `SendError` if it fails. The engine paces the posts, and the poller the polls."""

    def __init__(self, settings: WhatsAppSettings) -> None:
        self._url = settings.whatsapp_api_url
        self._authorization = {"Authorization": f"Bearer {settings.whatsapp_agent_key.get_secret_value()}"}
        addresses = settings.whatsapp_api_url, settings.whatsapp_media_url
        self._routes = {_origin(address): network.route_to(address) for address in addresses}
        self._sessions: dict[str, aiohttp.ClientSession] = {}
        self._statuses, self._uploads, self._lookups = Allowance(), Allowance(), Allowance()

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def poll(self, offset: int, wait_s: int) -> Page:
        query = {"offset": offset, "limit": UPDATES_PER_POLL, "timeout": wait_s}
        async with self._request("GET", f"{self._url}/updates", silence_s=wait_s + 10, params=query) as response:
            if response.status == 204:
                return Page(_date(response))
            body = await _json(response)
            values = [change["value"] for entry in body["entry"] for change in entry["changes"]]
            return Page(
                _date(response),
                int(body["next_offset"]),
                next((str(entry.get("id", "")) for entry in body["entry"]), ""),
                [message for value in values for message in value.get("messages") or ()],
                [contact for value in values for contact in value.get("contacts") or ()],
            )

    async def post(self, user_id: str, kind: str, payload: Json) -> str:
        """Sends a message, and returns its id."""
        message = _PRODUCT | {"to": USER_PREFIX + user_id, "type": kind, kind: payload}
        async with self._request("POST", f"{self._url}/messages", json=message) as response:
            return str((await _json(response))["messages"][0]["id"])

    async def mark_read(self, message_id: str, *, typing: bool = False) -> None:
        status: Json = _PRODUCT | {"status": "read", "message_id": message_id}
        if typing:
            status["typing_indicator"] = {"type": "text"}
        with self._statuses.spending():
            async with self._request(
                "POST", f"{self._url}/statuses", silence_s=STATUS_TIMEOUT_S, json=status
            ) as response:
                await response.read()

    async def upload(self, name: str, media_type: str, data: bytes) -> str:
        """Stores a file with WhatsApp, and returns the id by which a message can carry it."""
        form = aiohttp.FormData(_PRODUCT | {"type": media_type})
        form.add_field("file", data, filename=name, content_type=media_type)
        try:
            with self._uploads.spending():
                async with self._request("POST", f"{self._url}/media", data=form) as response:
                    return str((await _json(response))["id"])
        except OutcomeUnknown as error:  # whatever became of the file, the chat shows nothing yet
            raise TryLater(str(error)) from error

    async def download(self, media_id: str) -> bytes:
        with self._lookups.spending():
            async with self._request(
                "GET", f"{self._url}/media/{quote(media_id, safe='')}", names_a_file=True
            ) as response:
                url = str((await _json(response))["url"])
        async with self._request("GET", url, names_a_file=True) as response:
            return await read_attachment(response)

    async def check_key(self) -> None:
        """Makes an upload with no file, which is refused as malformed only if the key is good.

        No method says who the agent is, and a poll would cut off the one that a running gateway has open.
        """
        form = aiohttp.FormData(_PRODUCT, default_to_multipart=True)
        with suppress(Malformed):
            async with self._request("POST", f"{self._url}/media", data=form):
                raise Rejected("the answer was not WhatsApp's")

    @asynccontextmanager
    async def _request(
        self, verb: str, url: str, *, silence_s: float = TIMEOUT_S, names_a_file: bool = False, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yields a successful response. The key goes only to the addresses in the settings, and follows no redirect."""
        with sorted_errors("WhatsApp"):
            origin = _origin(url)
            if origin not in self._routes:
                raise Rejected(f"it is at {origin}, which is sent the key only if WHATSAPP_MEDIA_URL names it")
            if origin not in self._sessions:
                self._sessions[origin] = self._routes[origin].session()
            timeout = aiohttp.ClientTimeout(total=10 * silence_s, connect=min(silence_s, 10), sock_read=silence_s)
            async with self._sessions[origin].request(
                verb, url, headers=self._authorization, timeout=timeout, allow_redirects=False, **options
            ) as response:
                if not 200 <= response.status < 300:
                    raise await for_status(response, names_a_file=names_a_file)
                yield response


def _origin(url: str) -> str:
    parsed = URL(url)
    return f"{parsed.scheme}://{parsed.host_port_subcomponent}"


async def _json(response: aiohttp.ClientResponse) -> Any:
    return json.loads((await response.read()).decode(errors="replace"))


def _date(response: aiohttp.ClientResponse) -> float:
    try:
        return parsedate_to_datetime(response.headers["Date"]).timestamp()
    except (KeyError, ValueError):
        return time.time()
