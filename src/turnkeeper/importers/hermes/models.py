"""Turns Hermes's keys, model and fallbacks into settings here."""

from typing import Any

from turnkeeper.app import wiring
from turnkeeper.config.endpoints import endpoints
from turnkeeper.config.providers import KNOWN
from turnkeeper.config.settings import EndpointSettings
from turnkeeper.importers.hermes import servers
from turnkeeper.importers.hermes.draft import Draft, cause
from turnkeeper.importers.hermes.report import Report
from turnkeeper.importers.hermes.servers import Server, SignIn, same_address
from turnkeeper.importers.hermes.source import Source, mapping

_DEFAULT_CONTEXT_TOKENS = 100_000


def plan(source: Source, draft: Draft, report: Report) -> str | None:
    """Adds the models and their keys to the draft. Returns an ACP agent to offer, if the model is a subscription's."""
    given = source.get("model")
    main = given if isinstance(given, dict) else {"default": given}
    _keys(source, main, draft, report)
    agent = _plan_main_model(source, main, draft, report)
    _plan_fallbacks(source, draft, report)
    for name in servers.named(source):
        try:
            _name_here(servers.find(source, f"custom:{name}", {}), draft, report)
        except ValueError as error:
            report.leave(f"The provider {name}", cause(error))
    if isinstance(window := main.get("context_length"), int):
        budget = window * 3 // 4
        if budget < _DEFAULT_CONTEXT_TOKENS:
            draft.add("turnkeeper_context_tokens", max(1000, budget))
    return agent


def _plan_main_model(source: Source, entry: dict[str, Any], draft: Draft, report: Report) -> str | None:
    """Returns the ACP agent that could stand in for it, if it cannot be carried over."""
    if name := _hermes_name(entry):
        try:
            draft.add("turnkeeper_model", _usable_model(source, entry, draft, report))
        except ValueError as error:
            report.leave(f"The model {name}", cause(error))
            if isinstance(error, SignIn):
                return error.agent
    return None


def _plan_fallbacks(source: Source, draft: Draft, report: Report) -> None:
    entries = []
    for setting in ("fallback_providers", "fallback_model"):
        given = source.get(setting)
        entries += given if isinstance(given, list) else [given]
    models = []
    for entry in map(mapping, entries):
        if name := _hermes_name(entry):
            try:
                models.append(_usable_model(source, entry, draft, report))
            except ValueError as error:
                report.leave(f"The model {name}", cause(error))
    draft.add("turnkeeper_fallback_models", list(dict.fromkeys(models)))


def _hermes_name(entry: dict[str, Any]) -> str:
    return str(entry.get("default") or entry.get("model") or "")


def _usable_model(source: Source, entry: dict[str, Any], draft: Draft, report: Report) -> str:
    """Returns the model's full name here. Raises `ValueError` if the draft's settings could not reach it."""
    model = _model(source, entry, _hermes_name(entry), draft, report)
    if objection := wiring.models(draft.settings).objection(model):
        raise ValueError(objection)
    return model


def _keys(source: Source, main: dict[str, Any], draft: Draft, report: Report) -> None:
    """Carries the key of every provider that has a name here, whether or not a model uses it."""
    used = servers.provider_of(source, main)
    # The model's address is where Hermes sends its provider's usual key, unless the model has a key of its own.
    has_own_key = any(main.get(name) for name in ("api_key", "key_env", "api_key_env"))
    for name in sorted(servers.PROVIDERS, key=lambda name: name != used):  # the model's own comes first
        provider = servers.PROVIDERS[name]
        if not provider.ours or not any(source.env(each) for each in (*provider.keys, provider.url_variable)):
            continue
        entry = main if name == used and not has_own_key else {}
        try:
            server = servers.find(source, name, entry)
            if not server.ours:  # it speaks another API than our provider of that name
                _endpoint(server, draft)
                continue
            is_carried = _adopt(server, draft, report)
        except ValueError as error:
            report.leave(f"The provider {name}", cause(error))
            continue
        if not is_carried and not entry:  # the model's becomes an endpoint of its own
            report.leave(f"{server.key_variable} and its address", "this provider has another address here")


def _model(source: Source, entry: dict[str, Any], name: str, draft: Draft, report: Report) -> str:
    """Returns the model's full name here. Raises `ValueError`."""
    if name.split() != [name]:
        raise ValueError("its name holds a space")
    provider = servers.provider_of(source, entry)
    if provider == "chatgpt":
        # A token that is refreshed here would stop working in Hermes.
        report.leave("The sign-in to ChatGPT", "it stays with Hermes; `turnkeeper login chatgpt` makes one here")
        return f"chatgpt:{name.removeprefix('openai/')}"
    if provider == "bedrock":
        draft.add("aws_bearer_token_bedrock", source.env("AWS_BEARER_TOKEN_BEDROCK"))
        draft.add("aws_region", source.get("bedrock.region") or source.env("AWS_REGION", "AWS_DEFAULT_REGION"))
        return f"bedrock:{name}"
    server = servers.find(source, provider, entry)
    if provider in servers.PROVIDERS and server.ours not in ("", "openrouter", "groq", "together"):
        name = _without_maker(name, provider, server.ours)
    return f"{_name_here(server, draft, report)}:{name}"


def _without_maker(name: str, *makers: str) -> str:
    """Returns the name that the model's maker has for it. Hermes also takes the one that OpenRouter has."""
    maker, _, rest = name.partition("/")
    if rest and maker in (*makers, "moonshotai", "mistralai", "x-ai"):
        name = rest
    return name.replace(".", "-") if name.startswith("claude-") else name


def _name_here(server: Server, draft: Draft, report: Report) -> str:
    """Returns the name that the server has here: a provider's if it can, or else that of an endpoint of its own."""
    if server.ours and not server.key and same_address(server.url, KNOWN[server.ours].url):
        ours = endpoints(draft.settings)[server.ours]
        if not (ours.key and same_address(ours.url, server.url)):
            raise ValueError(f"Hermes's .env has no {server.key_variable or 'key for it'}")
    return server.ours if _adopt(server, draft, report) else _endpoint(server, draft)


def _adopt(server: Server, draft: Draft, report: Report) -> bool:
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


def _endpoint(server: Server, draft: Draft) -> str:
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
