"""Hermes's keys, model and fallbacks."""

import re
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from turnkeeper.cli import wiring
from turnkeeper.cli.endpoints import endpoints
from turnkeeper.cli.hermes.draft import Draft, cause
from turnkeeper.cli.hermes.report import Report
from turnkeeper.cli.hermes.source import Source, mapping
from turnkeeper.cli.settings import EndpointSettings, Settings

# Sign-ins, each with the ACP agent that can use the same one.
_AGENTS = {"anthropic": "claude", "openai-codex": "codex", "google-gemini-cli": "gemini"}
_SIGN_IN = re.compile(r"nous|copilot(-acp)?|.*-oauth|openai-codex|google-gemini-cli")
_OURS = {"openai-api": "openai", "claude": "anthropic", "claude-code": "anthropic"}
_SERVERS = {
    "deepseek": ("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "gemini": ("https://generativelanguage.googleapis.com/v1beta/openai", "GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "huggingface": ("https://router.huggingface.co/v1", "HF_TOKEN"),
    "lmstudio": ("http://127.0.0.1:1234/v1", "LM_API_KEY"),
    "nvidia": ("https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY"),
    "xai": ("https://api.x.ai/v1", "XAI_API_KEY"),
    "zai": ("https://api.z.ai/api/paas/v4", "GLM_API_KEY", "ZAI_API_KEY"),
}


class SignIn(ValueError):
    def __init__(self, provider: str) -> None:
        super().__init__(f"it runs on a sign-in to {provider}, which only that provider's own agent may use")
        self.agent = _AGENTS.get(provider, "hermes")


def plan(source: Source, draft: Draft, report: Report) -> str:
    """Returns the ACP agent to offer, if the model was a subscription's."""
    _keys(source, draft, report)
    given, agent = source.get("model"), ""
    main = given if isinstance(given, dict) else {"default": given}
    chain = [source.get("fallback_providers"), source.get("fallback_model")]
    fallbacks = [mapping(one) for part in chain if part for one in (part if isinstance(part, list) else [part])]
    names = []
    for entry in (main, *fallbacks):
        if not (name := str(entry.get("default") or entry.get("model") or "")):
            continue
        try:
            model = _model(source, draft, entry, name)
            if objection := wiring.models(draft.settings).objection(model):
                raise ValueError(objection)
        except ValueError as error:
            report.leave(f"The model {name}", cause(error) if isinstance(error, ValidationError) else str(error))
            agent = error.agent if isinstance(error, SignIn) and entry is main else agent
            continue
        if entry is main:
            draft.add("turnkeeper_model", model)
        else:
            names.append(model)
    draft.add("turnkeeper_fallback_models", list(dict.fromkeys(names)))
    for name, entry in _named(source).items():
        try:
            _endpoint(source, draft, name, entry)
        except ValueError as error:
            report.leave(f"The provider {name}", cause(error) if isinstance(error, ValidationError) else str(error))
    if isinstance(window := main.get("context_length"), int) and window * 3 // 4 < 100_000:
        draft.add("turnkeeper_context_tokens", max(1000, window * 3 // 4))
    return agent


def _keys(source: Source, draft: Draft, report: Report) -> None:
    """A key and its address come together or not at all, so that no key reaches another server."""
    for provider in ("openai", "anthropic", "openrouter"):
        key, url = source.env(f"{provider}_api_key".upper()), source.env(f"{provider}_base_url".upper()).rstrip("/")
        if key.startswith("sk-ant-oat") or not (key or url):
            continue
        usual = endpoints(Settings.model_construct())[provider].url
        ours = endpoints(draft.settings)[provider]
        free = not ours.key and ours.url == usual and provider != "openrouter"
        if ours.url == (url or usual) or (free and draft.add(f"{provider}_base_url", url)):
            draft.add(f"{provider}_api_key", key)
        else:
            report.leave(f"{provider.upper()}_API_KEY and its address", "this provider has another address here")


def _named(source: Source) -> dict[str, dict[str, Any]]:
    listed = source.get("custom_providers")
    old = {str(mapping(one).get("name")): one for one in listed} if isinstance(listed, list) else {}
    return {_slug(name): mapping(one) for name, one in (old | mapping(source.get("providers"))).items()}


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower().removeprefix("custom:")).strip("_") or "custom"


def _model(source: Source, draft: Draft, entry: dict[str, Any], name: str) -> str:
    provider = str(entry.get("provider") or "auto").lower()
    if name.split() != [name]:
        raise ValueError("its name holds a space")
    if named := _named(source).get(_slug(provider)):
        return f"{_endpoint(source, draft, _slug(provider), named)}:{name}"
    provider = _OURS.get(provider, provider)
    if provider == "auto":
        provider = _guess(source, entry)
    if _SIGN_IN.fullmatch(provider):
        raise SignIn(provider)
    if provider in ("openai", "anthropic", "openrouter"):
        return _hosted(source, draft, provider, entry, name)
    url, *keys = _SERVERS.get(provider, (source.env("OPENAI_BASE_URL") if provider == "custom" else "",))
    if entry.get("base_url") and provider != "gemini":  # there it names an API of Google's own
        url = str(entry["base_url"])
    if url and url.rstrip("/") == source.env("OPENAI_BASE_URL").rstrip("/"):
        keys.append("OPENAI_API_KEY")
    keys += [f"{_slug(provider).upper()}_API_KEY"]
    entry = {**entry, "base_url": url, "api_key": _key(source, entry) or source.env(*keys)}
    return f"{_endpoint(source, draft, _slug(provider), entry)}:{name}"


def _guess(source: Source, entry: dict[str, Any]) -> str:
    if url := entry.get("base_url") or source.env("OPENAI_BASE_URL"):
        return "openrouter" if urlsplit(str(url)).hostname == "openrouter.ai" else "custom"
    keyed = (name for name in ("openrouter", "openai", "anthropic") if source.env(f"{name.upper()}_API_KEY"))
    signed_in = (
        "anthropic" if source.env("ANTHROPIC_TOKEN") else mapping(source.json("auth.json")).get("active_provider")
    )
    return next(keyed, str(signed_in or "openrouter"))


def _hosted(source: Source, draft: Draft, provider: str, entry: dict[str, Any], name: str) -> str:
    key = _key(source, entry) or source.env(f"{provider.upper()}_API_KEY")
    if provider == "anthropic" and (not key or key.startswith("sk-ant-oat")):
        raise SignIn(provider)
    usual = endpoints(Settings.model_construct())[provider]
    url = entry.get("base_url") or source.env(f"{provider.upper()}_BASE_URL") or usual.url
    if not key and url == usual.url and not endpoints(draft.settings)[provider].key:
        raise ValueError(f"Hermes's .env has no {provider.upper()}_API_KEY")
    if provider != "openrouter":
        name = name.removeprefix(f"{provider}/")
        name = name.replace(".", "-") if name.startswith("claude-") else name
    if url == usual.url == endpoints(draft.settings)[provider].url:  # a key that is set here wins
        draft.add(f"{provider}_api_key", key)
        return f"{provider}:{name}"
    mode = "anthropic_messages" if usual.api == "anthropic" else ""
    return f"{_endpoint(source, draft, provider, {'base_url': url, 'api_key': key, 'api_mode': mode})}:{name}"


def _key(source: Source, entry: dict[str, Any]) -> str:
    return str(entry.get("api_key") or source.env(str(entry.get("key_env") or entry.get("api_key_env"))))


def _endpoint(source: Source, draft: Draft, name: str, entry: dict[str, Any]) -> str:
    """The name that it has here."""
    if not (url := entry.get("base_url") or entry.get("api") or entry.get("url")):
        raise ValueError(f"no address is known for {name}; give it one under [endpoints] in config.toml")
    mode = entry.get("api_mode") or entry.get("transport") or "chat_completions"
    if mode not in ("chat_completions", "openai_chat", "anthropic_messages"):
        raise ValueError(f"it speaks {mode}, and only Chat Completions and Messages are supported")
    api = "anthropic" if mode == "anthropic_messages" or str(url).rstrip("/").endswith("/anthropic") else "openai"
    url, key = str(url).rstrip("/").removesuffix("/v1") if api == "anthropic" else url, _key(source, entry)
    wanted = EndpointSettings.model_validate({"api": api, "base_url": url, "api_key": key or None})
    known = endpoints(draft.settings)
    for candidate in (name, *(f"{name}_{number}" for number in range(2, len(known) + 3))):
        if candidate not in known:
            draft.add_endpoint(candidate, wanted)
            break
        if (known[candidate].url, known[candidate].api) == (wanted.base_url, api) and (known[candidate].key or not key):
            break
    return candidate
