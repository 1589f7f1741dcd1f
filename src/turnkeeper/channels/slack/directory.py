"""What an event leaves out. A message never waits long for it, and does without when Slack's limit is near."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from turnkeeper.channels.slack.api import Api, Json
from turnkeeper.core.channel import SendError

LOOKUP_S = 1  # an envelope must be acknowledged within three
KEPT = 2000
KEPT_S = 6 * 3600  # people change their names


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[str, tuple[float, asyncio.Future[Json]]] = {}

    async def name(self, user: str) -> str:
        found = (await self._recall(user, lambda: self._ask("users.info", user=user))).get("user", {})
        profile = found.get("profile", {})
        return str(profile.get("display_name") or profile.get("real_name") or found.get("name") or user)

    async def is_group_dm(self, chat: str) -> bool:
        """Its id looks like a channel's, and only `message` events tell the two apart."""
        found = await self._recall(chat, lambda: self._ask("conversations.info", channel=chat))
        return bool(found.get("channel", {}).get("is_mpim"))

    async def post(self, chat: str, ts: str) -> Json:
        """Returns a post as the history has it, with what its event may have left out. Empty if it is not found."""
        found = await self._ask("conversations.replies", channel=chat, ts=ts, oldest=ts, latest=ts, inclusive=True)
        return next((post for post in found.get("messages", ()) if post["ts"] == ts), {})

    async def _recall(self, key: str, ask: Callable[[], Awaitable[Json]]) -> Json:
        """A burst from one person shares one lookup."""
        now = asyncio.get_running_loop().time()
        entry = self._known.pop(key, None)
        if not entry or entry[0] < now or (entry[1].done() and not entry[1].result()):
            entry = now + KEPT_S, asyncio.ensure_future(ask())
        self._known[key] = entry
        if len(self._known) > KEPT:
            del self._known[next(iter(self._known))]
        return await asyncio.shield(entry[1])

    async def _ask(self, method: str, **fields: Any) -> Json:
        if not self._api.wait(method):
            with suppress(SendError, TimeoutError):
                async with asyncio.timeout(LOOKUP_S):
                    return await self._api.call(method, **fields)
        return {}
