"""Calls Slack's Web API through slack-sdk, and keeps each method within its own limit."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from turnkeeper.channels.slack.errors import sorted_errors
from turnkeeper.plumbing import network

Json = dict[str, Any]

MINUTE_S = 60.1  # Slack's clock may run a little slower than ours
# What Slack promises for each method. The engine paces posts, edits, deletions and uploads.
_PER_MINUTE = {
    "reactions.add": 50,
    "reactions.remove": 20,
    "conversations.history": 50,
    "conversations.replies": 50,
    "conversations.info": 50,
    "users.conversations": 50,
    "users.info": 100,
}


@dataclass(frozen=True)
class Bot:
    id: str
    name: str
    team: str
    scopes: frozenset[str]


class SlackApi:
    def __init__(self, token: str, url: str) -> None:
        self.token = token
        self.url = url
        self._bot: Bot | None = None
        self._started_at = 0.0
        self._places = {method: asyncio.Semaphore(count) for method, count in _PER_MINUTE.items()}

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        """Opens the session for the first request, which may be a reply from before a restart."""
        return network.route_to(self.url).session(timeout=aiohttp.ClientTimeout(total=300, connect=10, sock_read=30))

    @cached_property
    def _client(self) -> AsyncWebClient:
        # By default the library posts again when a connection drops.
        client = AsyncWebClient(self.token, self.url, session=self.session, retry_handlers=[])
        client.proxy = None  # the session's, since the library does not heed NO_PROXY
        return client

    async def close(self) -> None:
        if "session" in vars(self):
            await self.session.close()

    async def call(self, method: str, **fields: Any) -> Json:
        """Returns Slack's answer, or raises a `SendError`."""
        data = (await self._request(method, fields)).data
        assert isinstance(data, dict)
        return data

    async def socket_url(self, app_token: str) -> str:
        with sorted_errors():
            return str((await self._client.apps_connections_open(app_token=app_token))["url"])

    async def bot(self, *, afresh: bool = False) -> Bot:
        if afresh or not self._bot:
            found = await self._request("auth.test", {})
            scopes = frozenset(found.headers.get("x-oauth-scopes", "").replace(",", " ").split())
            self._bot = Bot(found["user_id"], found["user"], found["team_id"], scopes)
            with suppress(ValueError):
                date = found.headers.get("Date") or found.headers.get("date", "")
                self._started_at = self._started_at or parsedate_to_datetime(date).timestamp()
        return self._bot

    async def started_at(self) -> float:
        """Returns when this process first asked who the bot is, by Slack's clock, or 0 if Slack did not say."""
        await self.bot()
        return self._started_at

    def has_room(self, method: str) -> bool:
        """Returns whether a call could leave without waiting for its method's limit."""
        return not self._places[method].locked()

    async def _request(self, method: str, fields: Json) -> AsyncSlackResponse:
        """Makes the call. It counts until a minute after its end, since it may arrive at any time before that end."""
        places = self._places.get(method)
        if places is None:
            return await self._post(method, fields)
        await places.acquire()
        try:
            return await self._post(method, fields)
        finally:
            asyncio.get_running_loop().call_later(MINUTE_S, places.release)

    async def _post(self, method: str, fields: Json) -> AsyncSlackResponse:
        # Every method takes a form; only some take JSON.
        given = {name: value for name, value in fields.items() if value not in (None, "")}
        form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}
        with sorted_errors():
            return await self._client.api_call(method, data=form)
