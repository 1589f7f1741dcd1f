"""The model servers that the settings name."""

import os
from dataclasses import replace

from turnkeeper.agents.builtin.provider import Endpoint
from turnkeeper.cli.settings import Settings
from turnkeeper.core.errors import SetupError


def endpoints(settings: Settings) -> dict[str, Endpoint]:
    def key(setting: str) -> tuple[str, str]:
        return getattr(settings, setting.lower()).get_secret_value(), setting

    found = {
        "openai": Endpoint("openai", settings.openai_base_url, *key("OPENAI_API_KEY")),
        "anthropic": Endpoint("anthropic", settings.anthropic_base_url, *key("ANTHROPIC_API_KEY")),
        "openrouter": Endpoint("openai", "https://openrouter.ai/api/v1", *key("OPENROUTER_API_KEY")),
        "ollama": Endpoint("openai", "http://localhost:11434/v1", "", "api_key under [endpoints.ollama]"),
    }
    for name, own in settings.turnkeeper_endpoints.items():
        key_setting = f"api_key under [endpoints.{name}]"
        if name not in found and not own.base_url:
            raise SetupError(f"The endpoint {name} has no address. Set base_url under [endpoints.{name}].")
        base = found.get(name) or Endpoint("openai", "", "", key_setting)
        if own.api_key:
            base = replace(base, key=own.api_key.get_secret_value(), key_setting=key_setting)
        options = own.model_dump(mode="json")["options"]  # TOML has dates
        found[name] = replace(base, api=own.api or base.api, url=own.base_url or base.url, options=options)
    return {name: replace(endpoint, headers=_headers(endpoint.api)) for name, endpoint in found.items()}


def _headers(api: str) -> dict[str, str]:
    """From the variables that the providers' own SDKs read."""
    named = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"} if api == "openai" else {}
    lines = (line.partition(":") for line in os.environ.get(f"{api.upper()}_CUSTOM_HEADERS", "").splitlines())
    own = {name.strip(): value.strip() for name, colon, value in lines if colon}
    return {header: os.environ[variable] for header, variable in named.items() if variable in os.environ} | own
