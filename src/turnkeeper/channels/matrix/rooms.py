"""Knows who is in each room and whether it is encrypted, and says which conversation a room is."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from turnkeeper.channels.matrix.api import Json, MatrixApi, part, path, text

MEMBER = "m.room.member"

_INSIDE = ("join", "invite")
_PRIVATE_WITH = "/@"  # in a private chat's id, between the room's id and the person's


@dataclass
class Room:
    id: str
    members: dict[str, Json] = field(default_factory=dict)  # those who have joined or are invited
    encryption: Json | None = None
    encrypted_since_ms: int = 0
    join_rule: str = "invite"
    history: str = "shared"

    def apply(self, event: Json) -> None:
        """Takes in an event, if it changes the room's state."""
        kind, key, content = event.get("type"), event.get("state_key"), part(event, "content")
        if kind == MEMBER and isinstance(key, str):
            if content.get("membership") in _INSIDE:
                self.members[key] = content
            else:
                self.members.pop(key, None)
        elif kind == "m.room.encryption" and key == "":
            if self.encryption is None:
                self.encrypted_since_ms = event.get("origin_server_ts", 0)
            self.encryption = content if "algorithm" in content else self.encryption or {}  # it is never switched off
        elif kind == "m.room.join_rules" and key == "":
            self.join_rule = text(content, "join_rule")
        elif kind == "m.room.history_visibility" and key == "":
            self.history = text(content, "history_visibility")

    @property
    def readers(self) -> set[str]:
        """Returns the users who may read what is said now."""
        members = self.members.items()
        return {user for user, member in members if member["membership"] == "join" or self.history != "joined"}

    def is_private(self, bot: str, person: str) -> bool:
        """Tells whether nobody but those two can read the room."""
        is_closed = self.join_rule == "invite" and self.history != "world_readable"
        return is_closed and self.members.keys() <= {bot, person}

    def without(self, users: set[str]) -> "Room":
        """Returns the room as it was before those came."""
        if users.isdisjoint(self.members):
            return self
        return replace(self, members={user: member for user, member in self.members.items() if user not in users})

    def was_encrypted_at(self, sent_ms: int) -> bool:
        return self.encryption is not None and sent_ms >= self.encrypted_since_ms

    def name_of(self, user: str) -> str:
        return text(self.members.get(user, {}), "displayname") or user


def newcomer(event: Json) -> str:
    """Returns the user whom the event brings into its room, or nothing."""
    before, after = (part(event, *where).get("membership") for where in (("unsigned", "prev_content"), ("content",)))
    return (
        text(event, "state_key") if event.get("type") == MEMBER and after in _INSIDE and before not in _INSIDE else ""
    )


def came_later(events: Sequence[Json]) -> dict[str, set[str]]:
    """Returns for each event's id the users who were not in the room then, and whom one of the later events brings."""
    found: dict[str, set[str]] = {}
    absent: set[str] = set()
    for event in reversed(events):
        found[event["event_id"]] = absent
        if user := newcomer(event):
            absent = absent | {user}
        elif event.get("type") == MEMBER and part(event, "unsigned", "prev_content").get("membership") in _INSIDE:
            absent = absent - {text(event, "state_key")}  # they were there, and left before they came back
    return found


def private_chat(room_id: str, person: str) -> str:
    """Returns the id of a room's chat while one person is alone there with the bot.

    Anyone can be invited later. The room is then a group, whose chat has the room's own id. So nothing that the agent
    knows from the private chat, and nothing that is scheduled there, reaches the newcomer.
    """
    return room_id + _PRIVATE_WITH + person.removeprefix("@")


def room_and_person(chat: str) -> tuple[str, str]:
    """Returns a chat's room, and its person if it is a private one."""
    room_id, is_private, person = chat.partition(_PRIVATE_WITH)
    return room_id, f"@{person}" if is_private else ""


class Rooms:
    """Reads a room's state when it is first needed, and follows it from then on."""

    def __init__(self, api: MatrixApi) -> None:
        self._api = api
        self._known: dict[str, Room] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, room_id: str) -> Room:
        async with self._locks[room_id]:
            if room_id not in self._known:
                room = Room(room_id)
                for event in await self._api.get(path("/rooms/{}/state", room_id)):
                    room.apply(event)
                self._known[room_id] = room
            return self._known[room_id]

    async def follow(self, room_id: str, events: Sequence[Json]) -> None:
        """Takes in the events of a sync. One that holds the room's creation holds all of its state."""
        async with self._locks[room_id]:
            if any(event.get("type") == "m.room.create" and event.get("state_key") == "" for event in events):
                self._known.setdefault(room_id, Room(room_id))
            if room := self._known.get(room_id):
                for event in events:
                    room.apply(event)

    def forget(self, room_id: str) -> None:
        self._known.pop(room_id, None)

    def forget_all(self) -> None:
        self._known.clear()
