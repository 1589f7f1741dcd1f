"""Reaches a model by its `provider:name`. A client is imported only when one of its models is first needed."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from urllib.parse import urlsplit

from turnkeeper.agents.builtin.models import advice, listing
from turnkeeper.agents.builtin.models.patience import Timeouts
from turnkeeper.agents.builtin.models.provider import CanSearch, Findings, Provider, Request, SignIns
from turnkeeper.config.providers import KNOWN
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.record import Response

_HOSTS_THAT_NEED_A_KEY = {urlsplit(known.url).netloc for known in KNOWN.values() if known.keys and known.url}


class Models:
    def __init__(self, endpoints: Mapping[str, Endpoint], timeouts: Timeouts, now: Callable[[], float]) -> None:
        self._endpoints = endpoints
        self._timeouts = timeouts
        self._now = now
        self._providers: dict[str, Provider] = {}
        self._windows: dict[tuple[str, str, str], int | None] = {}  # of the models that have been loaded
        self.sign_ins: SignIns | None = None  # set once the store is open

    def successor(self, wanted: "Models") -> "Models":
        """Returns what serves after a change of settings: these clients if the `wanted` ones are no different."""
        if (wanted._endpoints, wanted._timeouts) == (self._endpoints, self._timeouts):
            return self
        wanted._windows = self._windows  # or a long session would be summarised early, for want of its window
        return wanted

    def objection(self, model: str) -> str | None:
        """Returns why that model cannot be used, with the fix. Any name will do, as long as its provider is set up."""
        provider, _, name = model.partition(":")
        if provider not in self._endpoints or name.split() != [name]:
            return f'"{model}" is not a model. Write provider:name, with one of {", ".join(self._endpoints)}.'
        endpoint = self._endpoints[provider]
        if endpoint.api == "chatgpt":
            return None
        if endpoint.api == "bedrock":
            return _bedrock_objection(model)
        if not endpoint.url:
            return f"{model} needs an address. Set {endpoint.url_setting}."
        needs_key = endpoint.api == "azure" or urlsplit(endpoint.url).netloc in _HOSTS_THAT_NEED_A_KEY
        if needs_key and not endpoint.key:
            return f"{model} needs a key. Set {endpoint.key_setting}."
        return None

    @property
    def set_up(self) -> tuple[str, ...]:
        """The providers that the settings give a key or an address, and that can be used."""
        named = (name for name, one in self._endpoints.items() if one.key or (one.url and one.url_setting))
        return tuple(name for name in named if not self.objection(f"{name}:any"))

    async def names(self, provider: str) -> list[str] | None:
        """Asks the provider for its models' names. Returns None if it has no such list, and raises `Failed`."""
        endpoint = self._endpoints.get(provider)
        # Azure lists the models that could be deployed, but is asked by the names of the deployments.
        if endpoint is None or endpoint.api in ("azure", "bedrock", "chatgpt"):
            return None
        return await listing.names(endpoint, self._now)

    def window(self, model: str) -> int | None:
        """Returns the model's context window in tokens, if the model has been loaded and its window is known."""
        return self._windows.get(self._key(model))

    def is_window_pending(self, model: str) -> bool:
        """Returns whether the model may have a known window, which only loading it will show."""
        endpoint = self._endpoints.get(model.partition(":")[0])
        return endpoint is not None and endpoint.api != "openai" and self._key(model) not in self._windows

    async def load(self, model: str) -> None:
        """Gets ready for that model, unless that has been done. Raises `Failed`."""
        provider, _, name = model.partition(":")
        client = await self._provider(provider)
        self._windows[self._key(model)] = await client.load(name)

    async def complete(
        self, request: Request, on_text: Callable[[str], None], on_begin: Callable[[], None] = lambda: None
    ) -> Response:
        """Makes one request, whose name here is the whole `provider:name`. Raises `Failed`, with the fix."""
        model = request.name
        if not model:
            fix = "An admin must set TURNKEEPER_MODEL, on the page or with `turnkeeper setup`."
            raise Failed(Failure(Kind.SETUP, "no model is set for the built-in agent", fix=fix))
        if objection := self.objection(model):  # chosen by /model under other settings
            raise Failed(Failure(Kind.INTERNAL, fix=f"{objection} Or send /model default."))
        provider, _, name = model.partition(":")
        try:
            await self.load(model)
            response = await self._providers[provider].complete(replace(request, name=name), on_text, on_begin)
        except Failed as failed:
            fix = failed.failure.fix or advice.fix(failed.failure, provider, self._endpoints[provider], request)
            raise Failed(replace(failed.failure, fix=fix)) from failed
        return replace(response, model=model)

    def can_search(self, model: str) -> bool:
        """Returns whether the model's provider has a web search of its own."""
        endpoint = self._endpoints.get(model.partition(":")[0])
        return endpoint is not None and endpoint.searches

    async def search(
        self, model: str, query: str, on_text: Callable[[str], None], on_begin: Callable[[], None]
    ) -> Findings:
        """Has a model that `can_search` do so. Raises `Failed`."""
        provider, _, name = model.partition(":")
        client = await self._provider(provider)
        assert isinstance(client, CanSearch)
        return await client.search(name, query, on_text, on_begin)

    async def close(self) -> None:
        for provider in self._providers.values():
            await provider.close()

    def _key(self, model: str) -> tuple[str, str, str]:
        """Returns the model's API, address and name, which decide its window whatever its endpoint is called."""
        provider, _, name = model.partition(":")
        endpoint = self._endpoints.get(provider)
        return (endpoint.api, endpoint.url, name) if endpoint else ("", "", name)

    async def _provider(self, name: str) -> Provider:
        if name not in self._providers:
            package = "compatible" if self._endpoints[name].api == "openai" else "direct"
            # The import takes a while, which other chats should not wait for.
            await asyncio.to_thread(import_module, f"{__package__}.{package}.client")
        if name not in self._providers:  # another chat may have been first
            self._providers[name] = self._client(self._endpoints[name])
        return self._providers[name]

    def _client(self, endpoint: Endpoint) -> Provider:
        if endpoint.api == "openai":
            from turnkeeper.agents.builtin.models.compatible.client import CompatibleClient

            return CompatibleClient(endpoint, self._timeouts, self._now)
        from turnkeeper.agents.builtin.models.direct.client import DirectClient

        return DirectClient(endpoint, self._timeouts, self._now, self.sign_ins)


def _bedrock_objection(model: str) -> str | None:
    if find_spec("boto3"):
        return None
    return f"{model} needs boto3. Install Turnkeeper with its bedrock extra."
