"""Builds the price list from the settings."""

from urllib.parse import urlsplit

from turnkeeper.config.endpoints import endpoints
from turnkeeper.config.settings import PriceSettings, Settings
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.errors import SetupError
from turnkeeper.plumbing.prices import Price, PriceList

_BEDROCK = "https://bedrock-runtime.{region}.amazonaws.com"


def price_list(settings: Settings) -> PriceList:
    """Raises `SetupError` if a price is stated for a provider that there is not."""
    known = endpoints(settings)
    for key in settings.turnkeeper_prices:
        if key.lower().partition(":")[0] not in known:
            raise SetupError(f'[prices."{key}"] must name provider:model or a provider, of {", ".join(known)}.')
    return PriceList(
        servers={name: settings.mask(_server(endpoint)) for name, endpoint in known.items()},
        plans=frozenset(name for name, endpoint in known.items() if endpoint.api == "chatgpt"),
        stated={key.lower(): _price(stated) for key, stated in settings.turnkeeper_prices.items()},
    )


def _server(endpoint: Endpoint) -> str:
    """Returns the endpoint's address without its password and its query, since the ledger stores it."""
    if endpoint.api == "bedrock" and not endpoint.url:
        return _BEDROCK.format(region=endpoint.region or "us-east-1")  # the model's name decides the price
    address = urlsplit(endpoint.url)
    return address._replace(netloc=address.netloc.rpartition("@")[2], query="", fragment="").geturl()


def _price(stated: PriceSettings) -> Price:
    return Price(
        read=stated.input,
        written=stated.output,
        cached=stated.input if stated.cache_read is None else stated.cache_read,
        cache_written=stated.input if stated.cache_write is None else stated.cache_write,
    )
