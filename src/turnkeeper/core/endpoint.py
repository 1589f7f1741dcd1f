"""Says where a model server is, and which API it speaks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

# "openai" is Chat Completions as any compatible server speaks it, and is served by our own client.
# The others are served by pydantic-ai.
ModelApi = Literal[
    "openai",
    "responses",
    "anthropic",
    "azure",
    "bedrock",
    "chatgpt",
    "deepseek",
    "google",
    "groq",
    "mistral",
    "moonshot",
    "openrouter",
    "together",
    "xai",
]


@dataclass(frozen=True)
class Endpoint:
    api: ModelApi
    url: str
    key: str = field(repr=False)
    key_setting: str  # where a new key would take effect, in words
    options: Mapping[str, Any] = field(default_factory=dict)  # added to every request
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    url_setting: str = ""  # where the address was set, in words; empty if it is the provider's own
    region: str | None = None  # Bedrock's
    searches: bool = False  # it is a provider that has a web search of its own

    @property
    def is_like_openai(self) -> bool:
        """Whether it takes a key and headers as OpenAI does, and keeps OpenAI's routes under its address."""
        return self.api not in ("anthropic", "bedrock", "chatgpt", "google")
