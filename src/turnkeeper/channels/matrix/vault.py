"""Keeps the channel's keys and its cursor in the gateway's store."""

import asyncio

from turnkeeper.core.channel import Receiver, SavedValues, TryLater

# vodozemac encrypts whatever it serialises. The store is what guards these keys, as it does the messages' text.
PICKLE_KEY = bytes(32)


class Vault:
    """Collects changes, and commits them together. So changes with no `await` between them are never parted."""

    def __init__(self, saved: SavedValues, inbox: Receiver) -> None:
        self._saved = saved
        self._inbox = inbox
        self._changes: dict[str, bytes | None] = {}
        self._committing = asyncio.Lock()
        self._closed = False

    async def get(self, key: str) -> bytes | None:
        return self._changes[key] if key in self._changes else await self._saved.get(key)

    async def starting_with(self, prefix: str) -> dict[str, bytes]:
        """Returns the values whose keys begin so, each under the rest of its key."""
        async with self._committing:
            found = {**await self._saved.starting_with(prefix), **self._changes}
        ours = ((key, value) for key, value in found.items() if key.startswith(prefix))
        return {key.removeprefix(prefix): value for key, value in ours if value is not None}

    def put(self, key: str, value: bytes | None) -> None:
        """Notes a change for the next commit. None deletes the key."""
        self._changes[key] = value

    async def commit(self) -> None:
        """Returns once every change so far is stored. Call it before anything that depends on one is sent."""
        async with self._committing:
            if self._closed:
                raise TryLater("the bot is logging in again")
            if changes := dict(self._changes):
                await self._inbox.save(changes)
                self._changes = {
                    key: value for key, value in self._changes.items() if key not in changes or changes[key] != value
                }

    async def close(self) -> None:
        """Commits nothing more. The saved token lies before whatever that loses, so the homeserver gives it again."""
        async with self._committing:
            self._closed = True
