"""Gives the MCP servers their sign-ins, which the store holds."""

import json
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from typing import Any

from turnkeeper.agents.builtin.mcp.server import Server
from turnkeeper.agents.builtin.mcp.sign_ins import SignIns
from turnkeeper.config.mcp_entries import Entry
from turnkeeper.config.settings import Settings
from turnkeeper.core.text import Mask
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import keyring

TellOnce = Callable[[str, str], Awaitable[None]]  # as in `Keyring`

_SECRET_FIELDS = ("access_token", "refresh_token", "id_token", "client_secret")


async def _tell_nobody(_key: str, _text: str) -> None:
    """A command has no chats, and prints what it finds."""


def stored(
    entries: Mapping[str, Entry], settings: Settings, store: Store, tell_once: TellOnce = _tell_nobody, origin: str = ""
) -> SignIns:
    """Returns those servers' sign-ins. A browser returns to `origin`, or else to the gateway."""
    return SignIns(entries, open_keyring(settings, store, tell_once), origin or _gateways_origin(settings))


async def stored_while_running(entries: Mapping[str, Entry], settings: Settings, store: Store) -> SignIns:
    """Does as `stored` does, for a store on which an engine runs."""
    opened = StoredKeyring(store, settings.mask, _tell_nobody, await store.submit(held))
    return SignIns(entries, opened, _gateways_origin(settings))


def open_keyring(settings: Settings, store: Store, tell_once: TellOnce) -> "StoredKeyring":
    """Returns the keyring of a store on which no engine runs yet."""
    return StoredKeyring(store, settings.mask, tell_once, store.run_now(held))


def held(tx: Transaction) -> Mapping[str, str]:
    """Returns all that the keyring holds, after dropping what has expired."""
    return keyring.prune(tx, time.time())


def attach(servers: Iterable[Server], settings: Settings, store: Store, tell_once: TellOnce = _tell_nobody) -> SignIns:
    """Lets the servers use their sign-ins, and returns those."""
    return attach_to(open_keyring(settings, store, tell_once), servers, settings)


def attach_to(opened: "StoredKeyring", servers: Iterable[Server], settings: Settings) -> SignIns:
    servers = list(servers)
    sign_ins = SignIns({server.name: server.entry for server in servers}, opened, _gateways_origin(settings))
    for server in servers:
        server.sign_ins = sign_ins
    return sign_ins


def _gateways_origin(settings: Settings) -> str:
    """Returns where a browser may find the gateway. OAuth allows plain HTTP only to the browser's own machine."""
    if settings.turnkeeper_public_url:
        return settings.turnkeeper_public_url
    host = "[::1]" if ":" in settings.turnkeeper_host else "127.0.0.1"
    return f"http://{host}:{settings.turnkeeper_port or Settings.model_fields['turnkeeper_port'].default}"


class StoredKeyring:
    """Reads and writes the keyring. The tokens in it are masked from the start, and so is each that passes through."""

    def __init__(self, store: Store, mask: Mask, tell_once: TellOnce, values: Mapping[str, str]) -> None:
        self._store = store
        self._mask = mask
        self._tell_once = tell_once
        for key, value in values.items():
            self._hide(key, value)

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


def _secrets_in(fields: dict[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _secrets_in(value)
        elif name in _SECRET_FIELDS and isinstance(value, str):
            yield value
