"""Admits each room's events in their order. A room that waits for a key or for its history holds up no other."""

import asyncio
import logging
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from turnkeeper.channels.matrix import history
from turnkeeper.channels.matrix.api import Declined, Json, now
from turnkeeper.channels.matrix.locked import Locked
from turnkeeper.channels.matrix.megolm import NoKey, key_needed
from turnkeeper.channels.matrix.progress import Progress
from turnkeeper.channels.matrix.rooms import came_later, newcomer
from turnkeeper.channels.matrix.translate import Translator
from turnkeeper.core.channel import Incoming, Receiver, SendError

log = logging.getLogger(__name__)

KEY_WAIT_S = 10.0  # for which a message and those behind it wait for its key
ROOMS_AT_ONCE = 10


@dataclass
class _Batch:
    """What one sync has brought of one room."""

    number: int  # of that sync
    since: str  # the token that would bring it again, or nothing if the sync had none
    timeline: Json
    came_at: float = field(default_factory=now)
    events: deque[Json] | None = None  # those that are left, once any gap before the timeline has been read
    came_later: dict[str, set[str]] = field(default_factory=dict)  # the members who were not there yet, by event
    keys_asked_for: set[str] = field(default_factory=set)


class Timelines:
    """Nothing here is stored. The saved token stays behind whatever is waiting, so a restart reads that again."""

    def __init__(
        self, translator: Translator, locked: Locked, progress: Progress, inbox: Receiver, first: history.FirstStart
    ) -> None:
        self._translator, self._locked, self._progress = translator, locked, progress
        self._inbox, self._first = inbox, first
        self._session = translator.session
        self._waiting: dict[str, deque[_Batch]] = {}
        self._syncs = 0
        self._places = asyncio.Semaphore(ROOMS_AT_ONCE)

    @property
    def unfinished_since(self) -> str | None:
        """Returns the latest token before all that is not admitted yet, or None if all is."""
        oldest = min((batches[0] for batches in self._waiting.values()), key=lambda one: one.number, default=None)
        return oldest.since if oldest else None

    def add(self, since: str, timelines: dict[str, Json]) -> None:
        self._syncs += 1
        for room_id, timeline in timelines.items():
            if timeline.get("events") or timeline.get("limited"):
                self._waiting.setdefault(room_id, deque()).append(_Batch(self._syncs, since, timeline))

    async def admit(self) -> str:
        """Admits all that can be. Returns the fault that keeps a room waiting, if there is one."""
        async with asyncio.TaskGroup() as tasks:
            rooms = [tasks.create_task(self._admit_room(room_id)) for room_id in self._waiting]
        self._waiting = {room_id: batches for room_id, batches in self._waiting.items() if batches}
        return next((fault for room in rooms if (fault := room.result())), "")

    async def _admit_room(self, room_id: str) -> str:
        batches, fault = self._waiting[room_id], ""
        messages: list[Incoming] = []
        finished: list[_Batch] = []
        try:
            async with self._places:
                while batches and await self._read(room_id, batches[0], messages):
                    finished.append(batches.popleft())
        except Declined as error:
            log.warning("What was said in %s cannot be read, as %s. The bot may have been removed.", room_id, error)
            batches.clear()
        except SendError as error:
            fault = f"The room {room_id} cannot be read just now: {error}."
        if messages:
            await self._progress.admit(messages)
        for batch in finished:
            self._progress.move_bookmark(room_id, batch.timeline)
        return fault

    async def _read(self, room_id: str, batch: _Batch, messages: list[Incoming]) -> bool:
        """Translates the batch's events into `messages`. Returns False if it has stopped at one to wait for its key."""
        if batch.events is None:
            events = await self._events_of(room_id, batch)
            batch.events, batch.came_later = deque(filter(self._translator.may_matter, events)), came_later(events)
        while batch.events:
            event = batch.events[0]
            room = (await self._session.rooms.get(room_id)).without(self._not_there_yet(room_id, batch, event))
            try:
                message = await self._translator.translate_or_set_aside(room, event, self._inbox)
            except NoKey:
                if await self._waits_for_key(room_id, batch, event):
                    return False
                message = self._locked.add(room, event)
            messages += [message] if message else []
            batch.events.popleft()
        return True

    def _not_there_yet(self, room_id: str, batch: _Batch, event: Json) -> set[str]:
        """Returns who came into the room after the event. What was said in private stays so, whoever comes later."""
        later_batches = islice(self._waiting[room_id], 1, None)
        in_those = {newcomer(one) for later in later_batches for one in later.timeline.get("events", ())}
        return batch.came_later[event["event_id"]] | in_those

    async def _events_of(self, room_id: str, batch: _Batch) -> list[Json]:
        if batch.since:
            return await history.new_events(self._session, room_id, batch.timeline, batch.since, self._first)
        bookmark = await self._progress.bookmark(room_id)
        return await history.unread_events(self._session, room_id, batch.timeline, bookmark, self._first)

    async def _waits_for_key(self, room_id: str, batch: _Batch, event: Json) -> bool:
        key = key_needed(room_id, event)
        if self._locked.awaits(key):  # it has been waited for in vain before
            return False
        if key not in batch.keys_asked_for:
            batch.keys_asked_for.add(key)
            with suppress(SendError):
                await self._session.megolm.ask_for_key(room_id, event)
        return now() - batch.came_at < KEY_WAIT_S
