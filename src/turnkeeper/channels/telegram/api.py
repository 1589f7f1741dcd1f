"""Calls Telegram's Bot API, on aiohttp.

Each method of that API is one form and one JSON answer, so no client library is used. python-telegram-bot would add
about 19 MB to the process, and its parser loses a whole batch to one update that it does not know.
"""

import asyncio
import json
from dataclasses import dataclass
from mimetypes import guess_type
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp

from turnkeeper.channels.telegram.errors import for_status
from turnkeeper.plumbing import network
from turnkeeper.plumbing.platform_calls import sorted_errors

TIMEOUT_S = 30


@dataclass(frozen=True)
class Bot:
    id: int
    username: str


@dataclass(frozen=True)
class WebhookStatus:
    url: str  # empty if the bot has no webhook
    fault: str  # why updates are waiting, if Telegram cannot deliver them


@dataclass(frozen=True)
class Upload:
    """A file, as the value of a call's field."""

    name: str
    data: bytes


class TelegramApi:
    """Each method raises a `SendError` if it fails."""

    def __init__(self, token: str, url: str) -> None:
        self._methods_url = f"{url}/bot{token}"
        self._files_url = f"{url}/file/bot{token}"
        self._route = network.route_to(url)
        self._session: aiohttp.ClientSession | None = None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def call(self, method: str, *, silence_s: float = TIMEOUT_S, **fields: Any) -> Any:
        """Returns the method's result. Fields that are None are left out. `silence_s` is how long to wait for data."""
        with sorted_errors("Telegram"):
            body = await self._request("POST", f"{self._methods_url}/{method}", _form(fields), silence_s)
            return json.loads(body.decode(errors="replace"))["result"]

    async def post(self, method: str, **fields: Any) -> str:
        """Calls a method that posts a message, and returns that message's id."""
        with sorted_errors("Telegram"):
            return str((await self.call(method, **fields))["message_id"])

    async def bot(self) -> Bot:
        with sorted_errors("Telegram"):
            me = await self.call("getMe")
            return Bot(me["id"], me["username"])

    async def webhook_status(self) -> WebhookStatus:
        with sorted_errors("Telegram"):
            info = await self.call("getWebhookInfo")
            fault = info.get("last_error_message", "") if info["pending_update_count"] else ""
            return WebhookStatus(info["url"], fault)

    async def download(self, file_id: str) -> bytes:
        with sorted_errors("Telegram"):
            path = (await self.call("getFile", file_id=file_id))["file_path"]
            local = Path(path)
            if local.is_absolute() and local.is_file():  # a self-hosted server in local mode serves no files
                return await asyncio.to_thread(local.read_bytes)
            return await self._request("GET", f"{self._files_url}/{quote(path)}", None, TIMEOUT_S)

    async def _request(self, verb: str, url: str, form: object, silence_s: float) -> bytes:
        if self._session is None:  # the first request may be a reply from before a restart, so it opens the session
            self._session = self._route.session()
        timeout = aiohttp.ClientTimeout(total=10 * silence_s, connect=10, sock_read=silence_s)
        async with self._session.request(verb, url, data=form, timeout=timeout) as response:
            if not 200 <= response.status < 300:
                raise await for_status(response)
            return await response.read()


def _form(fields: dict[str, Any]) -> aiohttp.FormData | aiohttp.BytesPayload:
    uploads = {name: value for name, value in fields.items() if isinstance(value, Upload)}
    texts = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in fields.items()
        if value is not None and name not in uploads
    }
    if not uploads:  # `FormData` would get a multipart body ready all the same
        return aiohttp.BytesPayload(urlencode(texts).encode(), content_type="application/x-www-form-urlencoded")
    form = aiohttp.FormData(texts)
    for name, upload in uploads.items():
        media_type = guess_type(upload.name, strict=False)[0] or "application/octet-stream"
        form.add_field(name, upload.data, filename=upload.name, content_type=media_type)
    return form
