"""Gives another gateway's model servers a name here. A key only ever reaches the server that it reached there."""

import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.app import wiring
from turnkeeper.config.endpoints import endpoints
from turnkeeper.config.providers import KNOWN
from turnkeeper.config.settings import EndpointSettings, Settings
from turnkeeper.importers.draft import Draft
from turnkeeper.importers.report import Report

ModelApi = Literal["openai", "responses", "anthropic"]

_DEFAULT_CONTEXT_TOKENS = 100_000


@dataclass(frozen=True)
class Server:
    """Where another gateway sends a model's requests."""

    name: str  # what it is called there, in a form that an endpoint can have
    url: str
    api: ModelApi
    key: str = field(repr=False)
    key_variable: str  # the provider's usual variable that held the key; empty if the key is this entry's own
    ours: str  # the provider here that it is, if any


class SignIn(ValueError):
    """The model runs on a subscription. `agent` is an ACP agent that could use it in our place, if there is one."""

    def __init__(self, provider: str, agent: str | None) -> None:
        super().__init__(f"it runs on a sign-in to {provider}, which only that provider's own agent may use")
        self.agent = agent


def server_at(name: str, url: str, api: ModelApi, key: str, key_variable: str, ours: str) -> Server:
    """Decides which of our providers a server is. Its address counts before its name."""
    for provider, known in KNOWN.items():
        if known.keys and known.url and same_address(url, known.url):
            return _at_usual_address(name, key, key_variable, provider)
    if api == "anthropic":
        return Server(name, url.removesuffix("/v1"), api, key, key_variable, ours if ours == "anthropic" else "")
    if (urlsplit(url).hostname or "").endswith(".openai.azure.com"):
        ours = "azure"
    elif ours == "openai" and api == "responses":  # OPENAI_BASE_URL would speak Chat Completions to it
        ours = ""
    return Server(name, url, api, key, key_variable, ours)


def _at_usual_address(name: str, key: str, key_variable: str, ours: str) -> Server:
    """Returns one of our providers' servers, with an address and an API that also suit an endpoint of its own."""
    known = KNOWN[ours]
    url = f"{known.url}/v1beta/openai" if ours == "google" else known.url
    apis: dict[str, ModelApi] = {"anthropic": "anthropic", "openai": "responses"}
    return Server(name, url, apis.get(ours, "openai"), key, key_variable, ours)


def same_address(one: str, other: str) -> bool:
    """Returns whether both name one server, with or without the path of its API's version."""
    version = r"(/openai)?(/v1|/v1beta)?(/openai)?/*$"
    return re.sub(version, "", one) == re.sub(version, "", other)


def slug(name: str) -> str:
    """Returns a provider's name in a form that an endpoint can have."""
    return re.sub(r"[^a-z0-9]+", "_", name.lower().removeprefix("custom:")).strip("_") or "custom"


def name_here(server: Server, draft: Draft, report: Report) -> str:
    """Returns the name that the server has here: a provider's if it can, or else that of an endpoint of its own."""
    if server.ours and not server.key and same_address(server.url, KNOWN[server.ours].url):
        ours = endpoints(draft.settings)[server.ours]
        if not (ours.key and same_address(ours.url, server.url)):
            raise ValueError(f"its provider has no {server.key_variable or 'key for it'}")
    return server.ours if adopt(server, draft, report) else endpoint_for(server, draft)


def adopt(server: Server, draft: Draft, report: Report) -> bool:
    """Makes the provider of that name reach the server, and returns whether it could.

    A key and its address come together or not at all, so that no key reaches another server.
    """
    if not server.ours:
        return False
    known = KNOWN[server.ours]
    ours = endpoints(draft.settings)[server.ours]
    if not same_address(ours.url, server.url):
        is_unused = not ours.key and ours.url == known.url and server.ours not in draft.settings.turnkeeper_endpoints
        is_providers_own = server.key_variable or not known.url  # and not just one model's
        if not (is_unused and is_providers_own):
            return False
        if not known.url_variable:
            own = EndpointSettings.model_validate({"base_url": server.url, "api_key": server.key or None})
            draft.add_endpoint(server.ours, own)
            return True
        if not draft.add(known.url_variable.lower(), server.url):
            return False
    if not ours.key:
        variable = server.key_variable if server.key_variable in known.keys else known.keys[0]
        draft.add(variable.lower(), server.key)
    elif server.key and server.key != ours.key:
        if not server.key_variable:  # another account at the same provider
            return False
        report.leave(server.key_variable, "it is set to something else here, which stays")
    return True


def endpoint_for(server: Server, draft: Draft) -> str:
    """Returns the name of an endpoint for the server, which is added unless it is there already."""
    given = {"api": server.api, "base_url": server.url, "api_key": server.key or None}
    wanted = EndpointSettings.model_validate(given)
    existing = endpoints(draft.settings)
    name = server.name
    number = 1
    while name in existing:
        ours = existing[name]
        has_key = server.key in ("", ours.key) or (ours.key and name not in KNOWN)  # one that was changed here stays
        if (ours.url, ours.api) == (wanted.base_url, wanted.api) and has_key:
            return name
        number += 1
        name = f"{server.name}_{number}"
    draft.add_endpoint(name, wanted)
    return name


def on_chatgpt_plan(program: str, name: str, report: Report) -> str:
    """Returns the model's full name here. The sign-in is left: a token refreshed here would stop working there."""
    report.leave("The sign-in to ChatGPT", f"it stays with {program}; `turnkeeper login chatgpt` makes one here")
    return f"chatgpt:{name}"


def models_of(settings: Settings) -> Models:
    """Returns the models' clients, or raises `SetupError`. To check the named agents too would make their folders."""
    return wiring.models(settings.model_copy(update={"turnkeeper_agents": {}}))


def reachable(model: str, draft: Draft) -> str:
    """Returns the model's name as it is. Raises `ValueError` if the draft's settings could not reach it."""
    if objection := models_of(draft.settings).objection(model):
        raise ValueError(objection)
    return model


def plan_context(window: object, draft: Draft) -> None:
    """Keeps the context within a small window that the model is said to have."""
    if isinstance(window, int | float) and (budget := window * 3 // 4) < _DEFAULT_CONTEXT_TOKENS:
        draft.add("turnkeeper_context_tokens", max(1000, int(budget)))
