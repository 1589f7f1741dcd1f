"""Looks up what an event leaves out. A message never waits long for that, and does without near Slack's limit."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from turnkeeper.channels.slack.api import Json, SlackApi
from turnkeeper.core.channel import SendError

LOOKUP_S = 1  # an envelope must be acknowledged within three
KEPT = 2000
KEPT_S = 6 * 3600  # people change their names


@dataclass(frozen=True)
class _Lookup:
    expires_at: float
    answer: asyncio.Future[Json]  # empty if Slack gave none

    def is_usable(self, now: float) -> bool:
        failed = self.answer.done() and not self.answer.result()
        return now <= self.expires_at and not failed


class Directory:
    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._known: dict[str, _Lookup] = {}

    async def name(self, user: str) -> str:
        found = (await self._recall(user, lambda: self._ask("users.info", user=user))).get("user", {})
        profile = found.get("profile", {})
        return str(profile.get("display_name") or profile.get("real_name") or found.get("name") or user)

    async def is_bot(self, user: str) -> bool:
        found = await self._recall(user, lambda: self._ask("users.info", user=user))
        return bool(found.get("user", {}).get("is_bot"))

    async def is_group_dm(self, chat: str) -> bool:
        """Tells whether a chat is a group DM. Its id looks like a channel's, and only `message` events say which."""
        found = await self._recall(chat, lambda: self._ask("conversations.info", channel=chat))
        return bool(found.get("channel", {}).get("is_mpim"))

    async def post(self, chat: str, ts: str) -> Json:
        """Returns a post as the history has it, with what its event may have left out. Empty if it is not found."""
        found = await self._ask("conversations.replies", channel=chat, ts=ts, oldest=ts, latest=ts, inclusive=True)
        return next((post for post in found.get("messages", ()) if post["ts"] == ts), {})

    async def _recall(self, key: str, ask: Callable[[], Awaitable[Json]]) -> Json:
        """Returns a kept answer, or asks. A burst of messages from one person shares one look-up."""
        now = asyncio.get_running_loop().time()
        lookup = self._known.pop(key, None)
        if not (lookup and lookup.is_usable(now)):
            lookup = _Lookup(now + KEPT_S, asyncio.ensure_future(ask()))
        self._known[key] = lookup
        if len(self._known) > KEPT:
            del self._known[next(iter(self._known))]
        return await asyncio.shield(lookup.answer)

    async def _ask(self, method: str, **fields: Any) -> Json:
        if self._api.has_room(method):
            with suppress(SendError, TimeoutError):
                async with asyncio.timeout(LOOKUP_S):
                    return await self._api.call(method, **fields)
        return {}
