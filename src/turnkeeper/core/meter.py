"""How an agent tells the ledger what its requests to models have used, however they end."""

from typing import Protocol

from turnkeeper.core.record import Usage


class Bill(Protocol):
    """The ledger's side of one request. An estimate of None says that the provider will not charge for it."""

    async def reserve(self, estimate: Usage, searches: int = 0) -> None:
        """Enters an estimate before the request is sent. It stands if the gateway dies, and is otherwise replaced."""

    async def count(self, used: Usage, searches: int = 0) -> None:
        """Enters the tokens and the web searches that the provider has reported."""

    async def count_failed(self, estimate: Usage | None) -> None:
        """Enters a request that was refused or broke off."""

    def was_cancelled(self, estimate: Usage | None) -> None:
        """Notes a request that was cancelled. It is entered once its task has ended, by whoever cancelled that."""


class Meter(Protocol):
    def open_bill(self, model: str) -> Bill:
        """Returns the bill for one request to that model. Opening it enters nothing."""
