"""Bounds the keys that strangers can have us store, since anyone on any homeserver can send us one.

A key comes before its message, so we cannot tell at once whether it is needed. A room's key is spare until it has
opened a message, and the Olm sessions with a device always are, since new ones can be begun.
"""

import json
import time
from collections import defaultdict

from turnkeeper.channels.matrix.api import MatrixApi, as_bytes
from turnkeeper.channels.matrix.rooms import Rooms
from turnkeeper.channels.matrix.vault import Vault
from turnkeeper.core.channel import Receiver

KEPT = 500  # for each member of our rooms, and as many for everyone else together

_PREFIX = "spare "


class SpareKeys:
    def __init__(self, api: MatrixApi, vault: Vault, rooms: Rooms) -> None:
        self._api, self._vault, self._rooms = api, vault, rooms
        self._owners: dict[str, str] = {}  # by the name under which a key is stored, oldest first
        self._has_grown = True

    async def load(self) -> None:
        stored = await self._vault.starting_with(_PREFIX)
        notes = sorted((*json.loads(note), name) for name, note in stored.items())
        self._owners = {name: owner for _, owner, name in notes}

    def add(self, name: str, owner: str) -> None:
        """Notes the key as the latest spare one. The note is committed with it."""
        if self._owners.pop(name, None) is None:
            self._has_grown = True
        self._owners[name] = owner
        self._vault.put(_PREFIX + name, as_bytes([time.time_ns(), owner]))

    def remove(self, name: str) -> None:
        """Takes the key off the list, so that `trim` never deletes it."""
        if self._owners.pop(name, None) is not None:
            self._vault.put(_PREFIX + name, None)

    async def trim(self, inbox: Receiver) -> None:
        """Deletes the oldest that are over the bound, but none of someone who is let in. It may raise a `SendError`."""
        if not self._has_grown or len(self._owners) <= KEPT:
            return
        members: set[str] = set()
        for room_id in (await self._api.get("/joined_rooms"))["joined_rooms"]:
            members.update((await self._rooms.get(room_id)).members)
        self._has_grown = False
        # Each member has a share of their own, so that nobody else's flood costs them a key.
        shares: defaultdict[str | None, list[tuple[str, str]]] = defaultdict(list)
        for name, owner in self._owners.items():
            shares[owner if owner in members else None].append((name, owner))
        excess = [key for share in shares.values() for key in share[:-KEPT]]
        let_in = {owner for owner in {owner for _, owner in excess} if await inbox.is_let_in(owner)}
        for name, owner in excess:
            if owner not in let_in and name in self._owners:  # it may have opened a message meanwhile
                self._vault.put(name, None)
            self.remove(name)
