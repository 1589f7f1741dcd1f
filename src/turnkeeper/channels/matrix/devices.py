"""Knows which devices each user has, as their homeserver lists them."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from turnkeeper.channels.matrix import signing
from turnkeeper.channels.matrix.api import Json, MatrixApi, part, text

FEDERATION_MS = 10_000  # for which our homeserver waits for another


@dataclass(frozen=True)
class Device:
    user: str
    id: str
    identity_key: str  # Curve25519
    signing_key: str  # Ed25519


class Devices:
    """Holds the lists in memory only, so a change that came while we were down cannot be missed."""

    def __init__(self, api: MatrixApi) -> None:
        self._api = api
        self._known: dict[str, list[Device]] = {}
        self._wanted: set[str] = set()  # one request asks for all whom anyone is waiting for
        self._changed: set[str] = set()  # since the latest request began
        self._asking = asyncio.Lock()

    def forget(self, users: Iterable[str]) -> None:
        """Notes that those users' devices have changed."""
        for user in users:
            self._known.pop(user, None)
            self._changed.add(user)

    def forget_all(self) -> None:
        self.forget(list(self._known))

    async def of(self, users: Collection[str]) -> list[Device]:
        found = {user: self._known[user] for user in users if user in self._known}
        if missing := set(users) - found.keys():
            self._wanted |= missing
            async with self._asking:
                found |= {user: self._known[user] for user in missing if user in self._known}
                if missing := missing - found.keys():
                    found |= await self._ask(missing)
        return [device for user in users for device in found.get(user, ())]

    async def _ask(self, users: set[str]) -> dict[str, list[Device]]:
        users = users | (self._wanted - self._known.keys())
        self._wanted, self._changed = set(), set()
        request = {"device_keys": {user: [] for user in users}, "timeout": FEDERATION_MS}
        answer = await self._api.post("/keys/query", request)
        found = {user: _devices(user, part(answer, "device_keys", user)) for user in users}
        for user in users - self._changed:
            if user.partition(":")[2] not in part(answer, "failures"):
                self._known[user] = found[user]
        return found


def _devices(user: str, listed: Json) -> list[Device]:
    """Returns the devices that have signed their own keys."""
    found = []
    for device_id in listed:
        entry, keys = part(listed, device_id), part(listed, device_id, "keys")
        device = Device(user, device_id, text(keys, f"curve25519:{device_id}"), text(keys, f"ed25519:{device_id}"))
        is_theirs = (entry.get("user_id"), entry.get("device_id")) == (user, device_id)
        if is_theirs and signing.is_signed(entry, user, device_id, device.signing_key):
            found.append(device)
    return found
