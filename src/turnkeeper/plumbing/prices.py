"""Says what a request to a model costs, by the operator's own prices or else by the price library.

The library takes a while to load and stays in memory, so it is imported in a thread, when a price is first needed.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from turnkeeper.core.record import Usage

_ANY_REQUEST = Usage(read=1000, written=1000)


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens of each kind."""

    read: float
    written: float
    cached: float
    cache_written: float

    def of(self, usage: Usage) -> float:
        plain = usage.read - usage.cached - usage.cache_written
        reading = plain * self.read + usage.cached * self.cached + usage.cache_written * self.cache_written
        return (reading + usage.written * self.written) / 1_000_000


@dataclass(frozen=True)
class PriceList:
    servers: Mapping[str, str] = field(default_factory=dict)  # each provider's address, by the provider's name
    plans: frozenset[str] = frozenset()  # the providers that a subscription pays for
    stated: Mapping[str, Price] = field(default_factory=dict)  # by a model or a whole provider, in lower case

    def server(self, model: str) -> str:
        """Returns the address that serves that `provider:name` now, or "" if there is none."""
        return self.servers.get(_provider(model), "")

    def is_in_plan(self, model: str) -> bool:
        """Returns whether a subscription covers the model, so that a request costs nothing more."""
        return _provider(model) in self.plans and not self._stated(model)

    async def knows(self, model: str, server: str, at: float) -> bool:
        """Returns whether that model has a price at that address."""
        return await asyncio.to_thread(self.cost, model, server, _ANY_REQUEST, at) is not None

    def cost(self, model: str, server: str, usage: Usage, at: float) -> float | None:
        """Returns what one request cost in US dollars, or None if that is unknown. Call it in a thread."""
        if price := self._stated(model):
            return price.of(usage)
        if not server.startswith("https://"):  # the library lists no other, so a local server need not load it
            return None
        return _listed_cost(model.partition(":")[2], server, usage, at)

    def search_fee(self, model: str, searches: int, at: float) -> float | None:
        """Returns what the provider charges for its own web searches, besides their tokens. Call it in a thread."""
        return _listed_cost(model.partition(":")[2], self.server(model), Usage(), at, searches)

    def _stated(self, model: str) -> Price | None:
        return self.stated.get(model.lower()) or self.stated.get(_provider(model))


def _provider(model: str) -> str:
    return model.partition(":")[0]


def _listed_cost(name: str, server: str, usage: Usage, at: float, searches: int = 0) -> float | None:
    """Looks the model up by its server's address, since anyone can serve a model under a name that has a price."""
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.read,
        cache_read_tokens=usage.cached,
        cache_write_tokens=usage.cache_written,
        output_tokens=usage.written,
        **({"web_searches": searches} if searches else {}),
    )
    when = datetime.fromtimestamp(at, UTC)
    try:
        found = genai_prices.calc_price(tokens, name, provider_api_url=server, genai_request_timestamp=when)
    except (LookupError, ValueError):
        return None
    # The library also gives zero for a model that it lists without a price for tokens.
    return float(found.total_price) if found.total_price or name.endswith(":free") else None
