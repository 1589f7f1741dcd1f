"""Lets a channel read what it has saved."""

from turnkeeper.store.db.store import Store
from turnkeeper.store.queries import channel_values


class StoredValues:
    """The engine's side of `core.channel.SavedValues`, for one channel account."""

    def __init__(self, store: Store, channel: str, account: str) -> None:
        self._store, self._account = store, (channel, account)

    async def get(self, key: str) -> bytes | None:
        return await self._store.submit(lambda tx: channel_values.get(tx, *self._account, key))

    async def starting_with(self, prefix: str) -> dict[str, bytes]:
        return await self._store.submit(lambda tx: channel_values.starting_with(tx, *self._account, prefix))
