"""aiohttp under python-telegram-bot: a fraction of httpx's CPU per call, and the model clients load it anyway."""

from typing import Any
from urllib.parse import urlencode

import aiohttp
from telegram.request import BaseRequest, RequestData

from turnkeeper.channels.telegram.errors import ServerError
from turnkeeper.plumbing import network

TIMEOUT_S = 30


class Transport(BaseRequest):
    def __init__(self, api_url: str) -> None:
        self._session: aiohttp.ClientSession | None = None
        self._route = network.route_to(api_url)

    @property
    def read_timeout(self) -> float:
        return TIMEOUT_S

    async def initialize(self) -> None:
        """The session opens with the first request, which may be a reply from before a restart."""

    async def shutdown(self) -> None:
        if self._session:
            await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = None,
        *_: Any,
        **__: Any,
    ) -> tuple[int, bytes]:
        self._session = self._session or self._route.session()
        seconds = read_timeout if isinstance(read_timeout, int | float) else TIMEOUT_S
        timeout = aiohttp.ClientTimeout(total=10 * seconds, connect=10, sock_read=seconds)
        form = _form(request_data) if request_data else None
        async with self._session.request(method, url, data=form, timeout=timeout) as response:
            if response.status >= 500:
                raise ServerError(f"{response.reason} ({response.status})")
            # The library would report these as network errors, which we would retry for a day.
            return 400 if response.status in (413, 414, 415, 422) else response.status, await response.read()


def _form(request: RequestData) -> aiohttp.FormData | aiohttp.BytesPayload:
    if not request.contains_files:  # `FormData` would get a multipart body ready all the same
        form = urlencode(request.json_parameters).encode()
        return aiohttp.BytesPayload(form, content_type="application/x-www-form-urlencoded")
    fields = aiohttp.FormData(request.json_parameters)
    for name, (file_name, content, media_type) in request.multipart_data.items():
        fields.add_field(name, content, filename=file_name, content_type=media_type)
    return fields
