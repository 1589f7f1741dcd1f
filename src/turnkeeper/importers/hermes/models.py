"""Turns Hermes's keys, model and fallbacks into settings here."""

from typing import Any

from turnkeeper.importers.draft import Draft, cause
from turnkeeper.importers.hermes import servers
from turnkeeper.importers.hermes.source import Source
from turnkeeper.importers.report import Report
from turnkeeper.importers.servers import (
    SignIn,
    adopt,
    endpoint_for,
    name_here,
    on_chatgpt_plan,
    plan_context,
    reachable,
)
from turnkeeper.importers.values import mapping


def plan(source: Source, draft: Draft, report: Report) -> str | None:
    """Adds the models and their keys to the draft. Returns an ACP agent to offer, if the model is a subscription's."""
    given = source.get("model")
    main = given if isinstance(given, dict) else {"default": given}
    _keys(source, main, draft, report)
    agent = _plan_main_model(source, main, draft, report)
    _plan_fallbacks(source, draft, report)
    for name in servers.named(source):
        try:
            name_here(servers.find(source, f"custom:{name}", {}), draft, report)
        except ValueError as error:
            report.leave(f"The provider {name}", cause(error))
    plan_context(main.get("context_length"), draft)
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
    return reachable(_model(source, entry, _hermes_name(entry), draft, report), draft)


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
                endpoint_for(server, draft)
                continue
            is_carried = adopt(server, draft, report)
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
        return on_chatgpt_plan(source.program, name.removeprefix("openai/"), report)
    if provider == "bedrock":
        draft.add("aws_bearer_token_bedrock", source.env("AWS_BEARER_TOKEN_BEDROCK"))
        draft.add("aws_region", source.get("bedrock.region") or source.env("AWS_REGION", "AWS_DEFAULT_REGION"))
        return f"bedrock:{name}"
    server = servers.find(source, provider, entry)
    if provider in servers.PROVIDERS and server.ours not in ("", "openrouter", "groq", "together"):
        name = _without_maker(name, provider, server.ours)
    return f"{name_here(server, draft, report)}:{name}"


def _without_maker(name: str, *makers: str) -> str:
    """Returns the name that the model's maker has for it. Hermes also takes the one that OpenRouter has."""
    maker, _, rest = name.partition("/")
    if rest and maker in (*makers, "moonshotai", "mistralai", "x-ai"):
        name = rest
    return name.replace(".", "-") if name.startswith("claude-") else name
