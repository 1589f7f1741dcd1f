"""Builds pydantic-ai's model for an endpoint. Each builder imports its own SDK, so only those in use are loaded."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.profiles import ModelProfile, merge_profile
from pydantic_ai.profiles.openai import OpenAIModelProfile

from turnkeeper.agents.builtin.models.direct import shortcut
from turnkeeper.agents.builtin.models.direct.transport import Transport
from turnkeeper.config.providers import KNOWN
from turnkeeper.core.endpoint import Endpoint, ModelApi

ModelNamed = Callable[[str], Model]

NO_TIMEOUT_S = 24 * 3600  # the SDKs insist on a limit, but ours are the ones that count


@dataclass(frozen=True)
class Access:
    """What a builder needs to reach its endpoint."""

    endpoint: Endpoint
    transport: Transport

    @property
    def key(self) -> str:
        return self.endpoint.key or "none"

    def http(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(transport=self.transport, timeout=NO_TIMEOUT_S, follow_redirects=True)


def root_of(endpoint: Endpoint) -> str:
    """Returns the address that the SDK is given. A provider at another address is still that provider."""
    if endpoint.api in ("responses", "anthropic", "azure", "bedrock"):
        return str(httpx2.URL(endpoint.url).copy_with(query=None, userinfo=b"")).rstrip("/")
    return KNOWN[endpoint.api].url


def _responses(access: Access) -> ModelNamed:
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(base_url=root_of(access.endpoint), api_key=access.key, http_client=access.http())
    return partial(OpenAIResponsesModel, provider=for_responses(provider))


def _azure(access: Access) -> ModelNamed:
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.azure import AzureProvider

    provider = AzureProvider(azure_endpoint=root_of(access.endpoint), api_key=access.key, http_client=access.http())
    return partial(OpenAIResponsesModel, provider=for_responses(provider))


def _anthropic(access: Access) -> ModelNamed:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(base_url=root_of(access.endpoint), api_key=access.key, http_client=access.http())
    return partial(AnthropicModel, provider=without_retries(provider))


def _google(access: Access) -> ModelNamed:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(base_url=root_of(access.endpoint), api_key=access.key, http_client=access.http())
    return partial(GoogleModel, provider=provider, settings={"max_retries": 0})


def _openrouter(access: Access) -> ModelNamed:
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    provider = OpenRouterProvider(api_key=access.key, http_client=access.http())
    return partial(OpenRouterModel, provider=_for_chat(provider))


def _deepseek(access: Access) -> ModelNamed:
    from pydantic_ai.models.deepseek import DeepSeekChatModel
    from pydantic_ai.providers.deepseek import DeepSeekProvider

    provider = DeepSeekProvider(api_key=access.key, http_client=access.http())
    return partial(DeepSeekChatModel, provider=_for_chat(provider))


def _moonshot(access: Access) -> ModelNamed:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.moonshotai import MoonshotAIProvider

    provider = MoonshotAIProvider(base_url=root_of(access.endpoint), api_key=access.key, http_client=access.http())
    return partial(OpenAIChatModel, provider=_for_chat(provider))


def _together(access: Access) -> ModelNamed:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.together import TogetherProvider

    provider = TogetherProvider(api_key=access.key, http_client=access.http())
    return partial(OpenAIChatModel, provider=_for_chat(provider))


def _xai(access: Access) -> ModelNamed:
    """Uses xAI's Chat Completions API. Its own SDK speaks gRPC, which takes neither a `base_url` nor our proxies."""
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.grok import grok_model_profile
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    def profile(name: str) -> ModelProfile:
        grok: Any = grok_model_profile(name) or {}
        efforts = OpenAIModelProfile(openai_reasoning_efforts=grok.get("grok_reasoning_efforts", frozenset()))
        return merge_profile(grok, efforts)

    provider = OpenAICompatibleProvider(
        "xai", base_url=root_of(access.endpoint), api_key=access.key, http_client=access.http(), profile=profile
    )
    return partial(OpenAIChatModel, provider=_for_chat(provider))


def _mistral(access: Access) -> ModelNamed:
    from pydantic_ai.models.mistral import MistralModel
    from pydantic_ai.providers.mistral import MistralProvider

    provider = MistralProvider(api_key=access.key, http_client=access.http())
    return partial(MistralModel, provider=provider, settings={"max_retries": 0})


def _groq(access: Access) -> ModelNamed:
    from pydantic_ai.models.groq import GroqModel
    from pydantic_ai.providers.groq import GroqProvider

    from turnkeeper.agents.builtin.models.direct import older_httpx

    host = root_of(access.endpoint).removesuffix("/openai/v1")  # which the SDK adds
    provider = GroqProvider(base_url=host, api_key=access.key, http_client=older_httpx.client(access.transport))
    return partial(GroqModel, provider=without_retries(provider))


def _bedrock(access: Access) -> ModelNamed:
    """Uses boto3's own connections, and finds the region and the credentials as every AWS tool does."""
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    endpoint = access.endpoint
    given: Any = {"api_key": endpoint.key or None, "base_url": endpoint.url or None, "region_name": endpoint.region}
    provider = BedrockProvider(**given, aws_read_timeout=3600)
    provider.client.meta.events.unregister("needs-retry.bedrock-runtime", unique_id="retry-config-bedrock-runtime")
    return partial(BedrockConverseModel, provider=provider)


def _for_chat(provider: Any) -> Any:
    """Sets up a provider that speaks Chat Completions through OpenAI's SDK."""
    shortcut.pass_unconverted(provider.client.chat.completions, "messages")
    return without_retries(provider)


def for_responses(provider: Any) -> Any:
    """Sets up a provider that speaks the Responses API."""
    shortcut.pass_unconverted(provider.client.responses, "input")
    return without_retries(provider)


def without_retries(provider: Any) -> Any:
    """Turns the SDK's retries off: the engine owns them, and tells the chat of each."""
    provider.client.max_retries = 0
    return provider


BUILDERS: dict[ModelApi, Callable[[Access], ModelNamed]] = {
    "responses": _responses,
    "anthropic": _anthropic,
    "azure": _azure,
    "bedrock": _bedrock,
    "deepseek": _deepseek,
    "google": _google,
    "groq": _groq,
    "mistral": _mistral,
    "moonshot": _moonshot,
    "openrouter": _openrouter,
    "together": _together,
    "xai": _xai,
}
