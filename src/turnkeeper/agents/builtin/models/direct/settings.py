"""Turns a request and its endpoint's options into pydantic-ai's settings."""

from typing import cast

from pydantic_ai.messages import InstructionPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from turnkeeper.agents.builtin.models.provider import Json, Request
from turnkeeper.core.agent import Effort
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.text import well_formed

_RESPONSES = ("responses", "azure", "chatgpt")

# Options may be spelt as Chat Completions spells them, also for these APIs, which have other names for them.
_TRANSLATING = (*_RESPONSES, "google", "bedrock")
_TRANSLATED = {
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "temperature": "temperature",
    "top_p": "top_p",
    "top_k": "top_k",
    "seed": "seed",
    "stop": "stop_sequences",
    "presence_penalty": "presence_penalty",
    "frequency_penalty": "frequency_penalty",
    "logit_bias": "logit_bias",
    "reasoning_effort": "thinking",
    "verbosity": "openai_text_verbosity",
}


def parameters(request: Request) -> ModelRequestParameters:
    tools = [
        ToolDefinition(
            name=tool["name"], description=tool["description"], parameters_json_schema=tool["parameters"], strict=False
        )
        for tool in request.tools
    ]
    return ModelRequestParameters(
        function_tools=tools, instruction_parts=[InstructionPart(well_formed(request.system))]
    )


def settings(request: Request, endpoint: Endpoint) -> tuple[ModelSettings, Json]:
    """Returns the library's settings, and the options that go into the body as they are."""
    chosen = _defaults(request, endpoint)
    options = request.options_from(endpoint)
    if endpoint.api in _TRANSLATING:
        chosen |= _translated({name: options.pop(name) for name in _TRANSLATED if name in options}, endpoint)
    if request.max_tokens:
        chosen["max_tokens"] = request.max_tokens
    if request.effort:
        chosen["thinking"] = False if request.effort is Effort.OFF else request.effort.value
    if options and endpoint.api == "bedrock":
        chosen["bedrock_additional_model_requests_fields"] = options
        options = {}
    elif endpoint.api == "anthropic" and "thinking" in options:
        chosen["extra_body"] = {"thinking": options.pop("thinking")}  # the library adds to it after a summary
    return cast(ModelSettings, chosen), options


def _defaults(request: Request, endpoint: Endpoint) -> Json:
    chosen: Json = {"cache": request.cache}
    if endpoint.api == "anthropic" and request.cache:
        # Markers on blocks, since other servers that speak this API refuse the automatic form.
        chosen = {"anthropic_cache_instructions": True, "anthropic_cache_messages": True}
    if endpoint.api in _RESPONSES:
        chosen["openai_store"] = False
    if endpoint.api == "google":
        chosen["thinking_summary"] = True  # or else it is silent while it thinks
    return chosen


def _translated(options: Json, endpoint: Endpoint) -> Json:
    chosen = {_TRANSLATED[name]: value for name, value in options.items()}
    if isinstance(chosen.get("stop_sequences"), str):
        chosen["stop_sequences"] = [chosen["stop_sequences"]]
    if "thinking" in chosen and endpoint.api in _RESPONSES:
        chosen["openai_reasoning_effort"] = chosen.pop("thinking")  # sent as it is, whatever the model is called
    elif chosen.get("thinking") == "none":
        chosen["thinking"] = False
    return chosen
