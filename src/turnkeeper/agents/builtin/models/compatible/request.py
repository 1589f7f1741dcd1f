"""Writes a request as the body of a Chat Completions call."""

from collections.abc import Iterator

from turnkeeper.agents.builtin.models import alternation
from turnkeeper.agents.builtin.models.provider import Exchange, Json, Request, Shown
from turnkeeper.core.agent import Effort
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.record import Response
from turnkeeper.core.text import in_every_string, well_formed


def body(request: Request, endpoint: Endpoint) -> Json:
    """Returns a body without half of an emoji, which could not be encoded.

    The messages have none, and are too many to look through. What comes from files and settings is mended here.
    """
    fields = {
        "model": well_formed(request.name),
        "messages": [{"role": "system", "content": well_formed(request.system)}, *_messages(request)],
        "stream": True,
        "stream_options": {"include_usage": True},
        **in_every_string(request.options_from(endpoint), well_formed),
    }
    if request.tools:
        fields["tools"] = [{"type": "function", "function": _function(tool)} for tool in request.tools]
    if request.max_tokens:
        name = "max_completion_tokens" if "max_completion_tokens" in endpoint.options else "max_tokens"
        fields[name] = request.max_tokens
    if request.effort:
        fields["reasoning_effort"] = "none" if request.effort is Effort.OFF else request.effort
    return fields


def _function(tool: Json) -> Json:
    return {**tool, "description": well_formed(tool["description"])}


def _messages(request: Request) -> Iterator[Json]:
    for message in alternation.bridged(request.messages):  # a local model's chat template may well be strict
        if isinstance(message, Exchange):
            yield _assistant(message.response)
            for result in message.results:
                yield {"role": "tool", "tool_call_id": result.call_id, "content": result.text}
        else:
            yield {"role": "user", "content": message if isinstance(message, str) else _parts(message)}


def _parts(shown: Shown) -> list[Json]:
    urls = (f"data:{picture.media_type};base64,{picture.data}" for picture in shown.pictures)
    return [*({"type": "image_url", "image_url": {"url": url}} for url in urls), {"type": "text", "text": shown.text}]


def _assistant(response: Response) -> Json:
    message = {"role": "assistant", "content": response.text or None, **response.reasoning.get("message", {})}
    if response.calls:
        extras = response.reasoning.get("calls") or [{}] * len(response.calls)
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}, **extra}
            for call, extra in zip(response.calls, extras, strict=True)
        ]
    return message
