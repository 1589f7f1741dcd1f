"""Joins the rooms to which someone who is let in has invited us."""

import asyncio
import logging
from contextlib import suppress

from turnkeeper.channels.matrix.api import Declined, Json, part, path, text
from turnkeeper.channels.matrix.rooms import MEMBER
from turnkeeper.channels.matrix.session import Session
from turnkeeper.core.channel import Receiver, SendError

log = logging.getLogger(__name__)

LOOK_EVERY_S = 30  # at the invitations of strangers, who may have been let in since
STRANGERS = 100  # whose invitations are remembered


class Invitations:
    """A sync tells of an invitation only once, so each is stored until it has been accepted or withdrawn."""

    def __init__(self, session: Session, inbox: Receiver) -> None:
        self._session, self._inbox = session, inbox
        self._prefix = f"invitation {session.user} "
        self._inviters: dict[str, str] = {}  # by room
        self._news = asyncio.Event()

    async def load(self) -> None:
        stored = await self._session.vault.starting_with(self._prefix)
        self._inviters = {room_id: inviter.decode() for room_id, inviter in stored.items()}

    def follow(self, rooms: Json) -> None:
        """Takes in the rooms of a sync."""
        for room_id in self._inviters.keys() & {*part(rooms, "join"), *part(rooms, "leave")}:
            self._remove(room_id)
        for room_id in part(rooms, "invite"):
            events = map(part, part(rooms, "invite", room_id, "invite_state").get("events", ()))
            ours = [one for one in events if one.get("type") == MEMBER and one.get("state_key") == self._session.user]
            if ours:  # our homeserver puts the real one last. Those before it are only the inviter's word
                inviter = self._inviters[room_id] = text(ours[-1], "sender")
                self._session.vault.put(self._prefix + room_id, inviter.encode())
                self._news.set()

    async def keep_accepting(self) -> None:
        """Runs beside the sync, since a homeserver limits joins, and one over federation can take minutes."""
        told: set[str] = set()
        while True:
            self._news.clear()
            strangers = []
            for room_id, inviter in list(self._inviters.items()):
                if await self._inbox.is_let_in(inviter):
                    await self._join(room_id)
                else:
                    strangers.append(room_id)
                    if room_id not in told:
                        log.warning(
                            "%s has invited the bot to a room, but is not let in, so it has not joined.", inviter
                        )
            told = set(strangers)
            for room_id in strangers[:-STRANGERS]:
                self._remove(room_id)
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_EVERY_S):
                    await self._news.wait()

    async def _join(self, room_id: str) -> None:
        try:
            await self._session.api.post(path("/rooms/{}/join", room_id), {})
        except Declined as error:
            log.warning("The bot could not join %s, as %s.", room_id, error)
        except SendError as error:
            if error.after:
                await asyncio.sleep(error.after)
                self._news.set()
            return
        self._remove(room_id)

    def _remove(self, room_id: str) -> None:
        self._inviters.pop(room_id, None)
        self._session.vault.put(self._prefix + room_id, None)
