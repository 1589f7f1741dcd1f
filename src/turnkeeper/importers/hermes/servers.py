"""Works out which server each of Hermes's models runs on, and with which key."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from turnkeeper.config.providers import KNOWN
from turnkeeper.importers.hermes.source import Source
from turnkeeper.importers.servers import ModelApi, Server, SignIn, same_address, server_at, slug
from turnkeeper.importers.values import mapping


@dataclass(frozen=True)
class Provider:
    """A provider that Hermes knows by name."""

    keys: tuple[str, ...]  # the variables that may hold its key; the first that is set wins
    url_variable: str = ""
    ours: str = ""  # its name here, if it has one
    url: str = ""  # its address, if our provider's will not do


PROVIDERS = {
    "openai": Provider(("OPENAI_API_KEY",), "OPENAI_BASE_URL", ours="openai"),
    "anthropic": Provider(("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL", ours="anthropic"),
    "openrouter": Provider(("OPENROUTER_API_KEY",), "OPENROUTER_BASE_URL", ours="openrouter"),
    "gemini": Provider(("GOOGLE_API_KEY", "GEMINI_API_KEY"), "GEMINI_BASE_URL", ours="google"),
    "azure-foundry": Provider(("AZURE_FOUNDRY_API_KEY",), "AZURE_FOUNDRY_BASE_URL", ours="azure"),
    "deepseek": Provider(("DEEPSEEK_API_KEY",), "DEEPSEEK_BASE_URL", ours="deepseek"),
    "kimi-coding": Provider(("KIMI_API_KEY", "KIMI_CODING_API_KEY"), "KIMI_BASE_URL", ours="moonshot"),
    "kimi-coding-cn": Provider(("KIMI_CN_API_KEY",), ours="moonshot", url="https://api.moonshot.cn/v1"),
    "mistral": Provider(("MISTRAL_API_KEY",), ours="mistral"),
    "groq": Provider(("GROQ_API_KEY",), "GROQ_BASE_URL", ours="groq"),
    "xai": Provider(("XAI_API_KEY",), "XAI_BASE_URL", ours="xai"),
    "together": Provider(("TOGETHER_API_KEY",), ours="together"),
    "huggingface": Provider(("HF_TOKEN",), "HF_BASE_URL", url="https://router.huggingface.co/v1"),
    "lmstudio": Provider(("LM_API_KEY",), "LM_BASE_URL", url="http://127.0.0.1:1234/v1"),
    "nvidia": Provider(("NVIDIA_API_KEY",), "NVIDIA_BASE_URL", url="https://integrate.api.nvidia.com/v1"),
    "zai": Provider(("GLM_API_KEY", "ZAI_API_KEY"), "GLM_BASE_URL", url="https://api.z.ai/api/paas/v4"),
}
_OTHER_NAMES = {
    "openai": ("openai-api",),
    "anthropic": ("claude", "claude-code"),
    "chatgpt": ("openai-codex", "openai-chatgpt", "chatgpt-codex", "chatgpt-plan"),
    "gemini": ("google", "google-gemini", "google-ai-studio"),
    "bedrock": ("aws", "aws-bedrock", "amazon", "amazon-bedrock"),
    "kimi-coding": ("kimi", "kimi-for-coding", "moonshot"),
    "kimi-coding-cn": ("kimi-cn", "moonshot-cn"),
    "xai": ("x-ai", "x.ai", "grok"),
}
_APIS: dict[str, ModelApi] = {
    "chat_completions": "openai",
    "openai_chat": "openai",
    "codex_responses": "responses",
    "anthropic_messages": "anthropic",
}
_SIGN_IN = re.compile(r"nous|copilot(-acp)?|.*-oauth|google-gemini-cli")
_KIMI_PLAN_URL = "https://api.kimi.com/coding"  # it speaks Anthropic's API, and takes the keys that begin sk-kimi-


def named(source: Source) -> dict[str, dict[str, Any]]:
    """Returns the providers that the person has added, by name."""
    listed = source.get("custom_providers")
    old = {str(mapping(one).get("name")): one for one in listed} if isinstance(listed, list) else {}
    return {slug(name): mapping(one) for name, one in (old | mapping(source.get("providers"))).items()}


def provider_of(source: Source, entry: dict[str, Any]) -> str:
    """Returns the one name of a model's provider, which is "custom:NAME" for one that the person has added."""
    given = str(entry.get("provider") or "auto").lower()
    if _url(named(source).get(slug(given), {})):
        return f"custom:{slug(given)}"
    if given == "auto":
        given = _guess(source, entry)
    return next((name for name, others in _OTHER_NAMES.items() if given in others), given)


def _guess(source: Source, entry: dict[str, Any]) -> str:
    """Returns the provider that Hermes would choose for a model that names none."""
    if url := entry.get("base_url") or source.env("OPENAI_BASE_URL"):
        return "openrouter" if urlsplit(str(url)).hostname == "openrouter.ai" else "custom"
    for name in ("openrouter", "openai", "anthropic"):
        if source.env(*PROVIDERS[name].keys):
            return name
    if source.env("ANTHROPIC_TOKEN"):
        return "anthropic"
    if signed_in := mapping(source.json("auth.json")).get("active_provider"):
        return str(signed_in)
    return next((name for name, provider in PROVIDERS.items() if source.env(*provider.keys)), "openrouter")


def find(source: Source, provider: str, entry: dict[str, Any]) -> Server:
    """Returns the server of a model's entry. Raises `ValueError`."""
    if _SIGN_IN.fullmatch(provider) or entry.get("auth_mode") == "entra_id":
        raise SignIn(provider, "claude" if provider == "anthropic" else "hermes")
    name = slug(provider)
    if provider in PROVIDERS:
        return _built_in(source, provider, entry)
    if provider.startswith("custom:") and name in named(source):
        entry = named(source)[name]
    url = _url(entry) or (source.env("OPENAI_BASE_URL").rstrip("/") if provider == "custom" else "")
    if not url:
        raise ValueError(f"no address is known for {name}; give it one under [endpoints] in config.toml")
    key = _own_key(source, entry)
    if not key and url == source.env("OPENAI_BASE_URL").rstrip("/"):
        key = source.env("OPENAI_API_KEY")
    key = key or source.env(f"{name.upper()}_API_KEY")
    return server_at(name, url, _api(entry, url), key, key_variable="", ours="")


def _built_in(source: Source, name: str, entry: dict[str, Any]) -> Server:
    """Returns the server of a provider that Hermes knows by name."""
    provider = PROVIDERS[name]
    key = _own_key(source, entry)
    variable = ""
    if not key:
        variable = next((each for each in provider.keys if source.env(each)), provider.keys[0])
        key = source.env(variable)
    if name == "anthropic" and (not key or key.startswith("sk-ant-oat")):
        raise SignIn(name, "claude")
    url = _url(entry) or source.env(provider.url_variable).rstrip("/") or provider.url or KNOWN[provider.ours].url
    if not url:
        raise ValueError(f"Hermes's .env has no {provider.url_variable}")
    if key.startswith("sk-kimi-") and same_address(url, KNOWN["moonshot"].url):
        url = _KIMI_PLAN_URL
    api = "anthropic" if name == "anthropic" else _api(entry, url)
    return server_at(slug(name), url, api, key, variable, provider.ours)


def _url(entry: dict[str, Any]) -> str:
    return str(entry.get("base_url") or entry.get("api") or entry.get("url") or "").rstrip("/")


def _own_key(source: Source, entry: dict[str, Any]) -> str:
    return str(entry.get("api_key") or source.env(str(entry.get("key_env") or entry.get("api_key_env"))))


def _api(entry: dict[str, Any], url: str) -> ModelApi:
    mode = str(entry.get("api_mode") or entry.get("transport") or "chat_completions")
    if mode not in _APIS:
        raise ValueError(f"it speaks {mode}, and only Chat Completions, Responses and Messages are supported")
    return "anthropic" if url.endswith("/anthropic") or same_address(url, _KIMI_PLAN_URL) else _APIS[mode]
