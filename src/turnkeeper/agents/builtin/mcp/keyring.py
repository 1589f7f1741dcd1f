"""What the sign-ins need from the gateway, whose store no agent can reach."""

from typing import Protocol


class Keyring(Protocol):
    """Values that all nodes share. The tokens in them are masked."""

    async def get(self, key: str) -> str | None:
        """Returns the key's value, unless it has none or that has expired."""

    async def swap(self, key: str, expected: str | None, value: str | None, ttl_s: float | None) -> bool:
        """Stores the value, or deletes the key for None, if the key has the expected value. Returns whether it had."""

    async def tell_once(self, key: str, text: str) -> None:
        """Tells the admins in private and sets that key, unless it is set or no admin can be reached."""
