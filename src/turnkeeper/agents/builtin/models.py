"""Reaches a model by its `provider:name`. Its client is imported only when one of its models is first needed."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module

from turnkeeper.agents.builtin.provider import Endpoint, Provider, Request
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.record import Response

_CLIENTS = {"openai": ("openai_api", "OpenAI"), "anthropic": ("anthropic_api", "Anthropic")}
_HOSTED = ("https://api.openai.com", "https://api.anthropic.com", "https://openrouter.ai")


class Models:
    def __init__(self, endpoints: Mapping[str, Endpoint], timeout_s: float, now: Callable[[], float]) -> None:
        self._endpoints, self._timeout_s, self._now = endpoints, timeout_s, now
        self._providers: dict[str, Provider] = {}

    def objection(self, model: str) -> str | None:
        """Any name will do, as long as its provider is set up."""
        provider, _, name = model.partition(":")
        if provider not in self._endpoints or name.split() != [name]:
            return f'"{model}" is not a model. Write provider:name, with one of {", ".join(self._endpoints)}.'
        endpoint = self._endpoints[provider]
        if not endpoint.key and endpoint.url.startswith(_HOSTED):
            return f"{model} needs a key. Set {endpoint.key_setting}."
        return None

    async def provider(self, model: str) -> Provider:
        name = model.partition(":")[0]
        if name not in self._providers:
            module, client = _CLIENTS[self._endpoints[name].api]
            # The import takes a while, which other chats should not wait for.
            kind = getattr(await asyncio.to_thread(import_module, f"{__package__}.{module}"), client)
            if name not in self._providers:
                self._providers[name] = kind(self._endpoints[name], self._timeout_s, self._now)
        return self._providers[name]

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Response:
        """Here the request's name is the whole `provider:name`."""
        model = request.name
        if not model:
            fix = "An admin must set TURNKEEPER_MODEL, on the page or with `turnkeeper setup`."
            raise Failed(Failure(Kind.SETUP, "no model is set for the built-in agent", fix=fix))
        if objection := self.objection(model):  # chosen by /model under other settings
            raise Failed(Failure(Kind.INTERNAL, fix=f"{objection} Or send /model default."))
        provider, _, name = model.partition(":")
        try:
            response = await (await self.provider(model)).complete(replace(request, name=name), on_text)
        except Failed as failed:
            raise Failed(replace(failed.failure, fix=_fix(failed.failure, self._endpoints[provider]))) from failed
        return replace(response, model=model)

    async def close(self) -> None:
        for provider in self._providers.values():
            await provider.close()


def _fix(failure: Failure, endpoint: Endpoint) -> str:
    if failure.status == 404:
        return "Check the model's name and the server's address."
    return {
        Kind.AUTH: f"Check {endpoint.key_setting} and restart the gateway, or switch with /model.",
        Kind.QUOTA: "Add credit or raise the limit with the provider, or switch with /model.",
        Kind.OVERFLOW: "Start afresh with /new, or switch to a model with a larger window.",
        Kind.CONTENT_FILTER: "Try other words.",
    }.get(failure.kind, "")
