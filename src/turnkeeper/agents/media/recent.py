"""Keeps the latest results of slow work."""

from collections.abc import Awaitable, Callable, Hashable

ENTRIES = 64


class Recent:
    def __init__(self, megabytes: int) -> None:
        self._room = megabytes << 20
        self._kept: dict[Hashable, bytes] = {}

    async def get(self, key: Hashable, make: Callable[[], Awaitable[bytes]]) -> bytes:
        value = self._kept.pop(key) if key in self._kept else await make()
        self._kept[key] = value  # at the end, so that it is dropped last
        while len(self._kept) > ENTRIES or sum(map(len, self._kept.values())) > self._room:
            del self._kept[next(iter(self._kept))]
        return value
