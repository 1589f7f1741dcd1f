"""Asks the homeserver for news, again and again, and saves how far it has got.

Each round commits the keys that it has brought before the next one begins, since the next one makes the homeserver
delete them. The token that is saved never lies past a message that has not been admitted.
"""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import astuple, replace
from typing import TypeVar

from turnkeeper.channels import backoff_s
from turnkeeper.channels.matrix.api import BadToken, Declined, Json, as_bytes, part
from turnkeeper.channels.matrix.history import FirstStart
from turnkeeper.channels.matrix.invitations import Invitations
from turnkeeper.channels.matrix.locked import Locked
from turnkeeper.channels.matrix.login import BAD_TOKEN
from turnkeeper.channels.matrix.megolm import ENCRYPTED
from turnkeeper.channels.matrix.own_device import ONE_TIME
from turnkeeper.channels.matrix.progress import Progress
from turnkeeper.channels.matrix.timelines import Timelines
from turnkeeper.channels.matrix.translate import Translator
from turnkeeper.core.channel import Receiver, SendError
from turnkeeper.core.errors import SetupError

log = logging.getLogger(__name__)

T = TypeVar("T")

POLL_MS = 30_000
SHORT_POLL_MS = 1000  # while a room is waiting
BACKOFF_CAP_S = 15
TIMELINE = 50  # events of one room in one sync. Any before them are read from its history

_NOTHING = {"not_types": ["*"]}


def _filter(**room: Json) -> str:
    rooms = {"ephemeral": _NOTHING, "account_data": _NOTHING, **room}
    return as_bytes({"presence": _NOTHING, "account_data": _NOTHING, "room": rooms}).decode()


_NEWS = _filter(timeline={"limit": TIMELINE})
_ONLY_INVITATIONS = _filter(timeline={"limit": 1}, state=_NOTHING)


async def patiently(inbox: Receiver, call: Callable[[], Awaitable[T]]) -> T:
    """Returns what the call gives, through any outage."""
    failures = 0
    while True:
        try:
            return await call()
        except BadToken:
            raise SetupError(BAD_TOKEN) from None
        except SendError as error:
            inbox.report(f"Nothing can be received just now: {error}.")
            await asyncio.sleep(error.after or backoff_s(failures, BACKOFF_CAP_S))
            failures += 1


class Listener:
    def __init__(self, translator: Translator, inbox: Receiver) -> None:
        self._translator, self._inbox, self._session = translator, inbox, translator.session
        self._invitations = Invitations(self._session, inbox)
        self._progress = Progress(self._session, inbox)
        self._locked = Locked(translator, self._progress, inbox)
        self._first_key, self._since_key = f"first {self._session.user}", f"since {self._session.user}"
        self._since = self._saved = ""  # without a token, each room is read back to its bookmark
        self._wait_ms = 0

    async def prepare(self) -> None:
        """Reads where we had got to. A first start takes the present, and so answers nothing old."""
        vault = self._session.vault
        await self._invitations.load()
        await self._locked.load()
        await self._progress.load()
        if (first := await vault.get(self._first_key)) is None:
            news = await self._session.api.get("/sync", {"filter": _ONLY_INVITATIONS, "timeout": 0})
            self._invitations.follow(part(news, "rooms"))
            for room_id, room in part(news, "rooms", "join").items():
                self._progress.move_bookmark(room_id, part(room, "timeline"))
            first = as_bytes([news["next_batch"], int(time.time() * 1000)])
            vault.put(self._first_key, first)
            vault.put(self._since_key, news["next_batch"].encode())
            await vault.commit()
        self._begin_timelines(FirstStart(*json.loads(first)))
        self._since = self._saved = (await vault.get(self._since_key) or b"").decode()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._invitations.keep_accepting())
                while True:
                    await patiently(self._inbox, self._round)
        except ExceptionGroup as group:
            error: Exception = group
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            raise error from None

    def _begin_timelines(self, first: FirstStart) -> None:
        self._first = first
        self._timelines = Timelines(self._translator, self._locked, self._progress, self._inbox, first)

    async def _round(self) -> None:
        try:
            news = await self._sync()
        except SendError:
            self._forget_readers()
            raise
        session, timelines = self._session, self._timelines
        await self._take_in(news)
        with suppress(SendError):  # the next round tries again
            await self._locked.try_again()
        fault = await timelines.admit()
        with suppress(SendError):  # the next round tries again
            await session.spare_keys.trim(self._inbox)
        unfinished = timelines.unfinished_since
        if unfinished is None:
            self._progress.forget_chats(but_for=self._locked)
        if (token := self._since if unfinished is None else unfinished) != self._saved:
            session.vault.put(self._since_key, token.encode())
            self._saved = token
        await session.vault.commit()
        await session.own.restock(
            one_time_keys=part(news, "device_one_time_keys_count").get(ONE_TIME, 0),
            has_fallback=ONE_TIME in news.get("device_unused_fallback_key_types", [ONE_TIME]),
        )
        await session.olm.mend()
        self._inbox.report(fault)
        self._wait_ms = POLL_MS if unfinished is None else SHORT_POLL_MS

    async def _sync(self) -> Json:
        """Returns the news. If the homeserver rejects our token and answers without one, we go on from there."""
        api = self._session.api
        # Until one round has gone well, the next does not wait for news, so the end of a fault is reported at once.
        wait_ms, self._wait_ms = self._wait_ms, 0
        if self._since:
            with suppress(Declined):
                return part(await api.get("/sync", {"filter": _NEWS, "since": self._since, "timeout": wait_ms}))
        news = part(await api.get("/sync", {"filter": _NEWS, "timeout": 0}))
        if self._since:
            log.warning("The homeserver rejected our place in its stream, so each room is read back by itself.")
            self._since = ""
            self._begin_timelines(replace(self._first, token=""))
            self._session.vault.put(self._first_key, as_bytes(astuple(self._first)))
            self._forget_readers()
        return news

    def _forget_readers(self) -> None:
        """Has the next post ask who can read its room, and whether it is encrypted, since no sync has told us."""
        self._session.rooms.forget_all()
        self._session.devices.forget_all()

    async def _take_in(self, news: Json) -> None:
        session, joined = self._session, part(news, "rooms", "join")
        for change in ("changed", "left"):
            session.devices.forget(part(news, "device_lists").get(change, ()))
        for event in part(news, "to_device").get("events", ()):
            if event.get("type") == ENCRYPTED:
                await session.olm.receive(event, self._take_key)
        for room_id in part(news, "rooms", "leave"):
            session.rooms.forget(room_id)
            if room_id not in joined and room_id not in part(news, "rooms", "invite"):
                await session.megolm.forget_room(room_id)
        for room_id, room in joined.items():
            events = [event for name in ("state", "timeline") for event in part(room, name).get("events", ())]
            await session.rooms.follow(room_id, events)
        self._invitations.follow(part(news, "rooms"))
        self._timelines.add(self._since, {room_id: part(room, "timeline") for room_id, room in joined.items()})
        self._since = news["next_batch"]

    async def _take_key(self, sender: str, payload: Json) -> None:
        if payload.get("type") == "m.dummy":  # a device says so that it could not decrypt something of ours
            self._session.megolm.share_again(sender)
        elif key := await self._session.megolm.take_key(sender, payload):
            self._locked.key_came(key)
