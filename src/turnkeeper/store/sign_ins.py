"""Keeps the sign-ins to models' providers and to MCP servers, for the agents, which cannot reach the store."""

import json
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any, Self
from uuid import uuid4

from turnkeeper.core.text import Mask
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import keyring, sign_ins

TellOnce = Callable[[str, str], Awaitable[None]]  # as in `Keyring`

_SECRET_FIELDS = ("access_token", "refresh_token", "id_token", "client_secret")


async def _tell_nobody(_key: str, _text: str) -> None:
    """A command has no chats, and prints what it finds."""


class StoredSignIns:
    """Reads and writes the providers' tokens. Every token that passes through is masked from then on."""

    claim_s = sign_ins.CLAIM_S

    def __init__(self, store: Store, mask: Mask, now: Callable[[], float]) -> None:
        self._store = store
        self._mask = mask
        self._now = now
        self._name = uuid4().hex  # under which it claims a refresh

    async def read(self, provider: str) -> dict[str, str] | None:
        tokens = await self._store.submit(lambda tx: sign_ins.read(tx, provider))
        self._hide(tokens or {})
        return tokens

    async def write(self, provider: str, tokens: dict[str, str]) -> None:
        self._hide(tokens)
        await self._store.submit(lambda tx: sign_ins.write(tx, provider, tokens))

    async def claim(self, provider: str) -> bool:
        return await self._store.submit(lambda tx: sign_ins.claim(tx, provider, self._name, self._now()))

    def _hide(self, tokens: dict[str, str]) -> None:
        self._mask.add(value for name, value in tokens.items() if name.endswith("_token"))


class StoredKeyring:
    """Reads and writes the keyring. The tokens in it are masked from the start, and so is each that passes through."""

    def __init__(self, store: Store, mask: Mask, tell_once: TellOnce, values: Mapping[str, str]) -> None:
        self._store = store
        self._mask = mask
        self._tell_once = tell_once
        for key, value in values.items():
            self._hide(key, value)

    @classmethod
    async def open(cls, store: Store, mask: Mask, tell_once: TellOnce = _tell_nobody) -> Self:
        return cls(store, mask, tell_once, await store.submit(_unexpired))

    @classmethod
    def open_now(cls, store: Store, mask: Mask, tell_once: TellOnce = _tell_nobody) -> Self:
        """Does as `open` does, but blocks. It is for a store on which no engine runs yet."""
        return cls(store, mask, tell_once, store.run_now(_unexpired))

    async def get(self, key: str) -> str | None:
        value = await self._store.submit(lambda tx: keyring.get(tx, key, time.time()))
        self._hide(key, value)
        return value

    async def swap(self, key: str, expected: str | None, value: str | None, ttl_s: float | None) -> bool:
        def swap(tx: Transaction) -> bool:
            if ttl_s is not None:  # so that links which nobody opened do not pile up
                keyring.prune(tx, time.time())
            return keyring.swap(tx, key, expected, value, ttl_s, time.time())

        self._hide(key, value)
        return await self._store.submit(swap)

    async def tell_once(self, key: str, text: str) -> None:
        await self._tell_once(key, text)

    def _hide(self, key: str, value: str | None) -> None:
        if value and value.startswith("{"):  # the SDK's values are JSON objects, and ours hold no token
            self._mask.renew(key, _secrets_in(json.loads(value)))


def _unexpired(tx: Transaction) -> Mapping[str, str]:
    """Returns all that the keyring holds, after dropping what has expired."""
    return keyring.prune(tx, time.time())


def _secrets_in(fields: dict[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _secrets_in(value)
        elif name in _SECRET_FIELDS and isinstance(value, str):
            yield value
