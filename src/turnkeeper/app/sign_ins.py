"""Gives the model clients the sign-ins that the store holds."""

from collections.abc import Callable
from uuid import uuid4

from turnkeeper.core.text import Mask
from turnkeeper.store.db.store import Store
from turnkeeper.store.queries import sign_ins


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
