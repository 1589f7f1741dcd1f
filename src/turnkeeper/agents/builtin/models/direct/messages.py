"""Translates between our record and pydantic-ai's messages.

The record keeps a response's text and calls in its own fields. All that only the model understands (reasoning,
signatures, ids, and the order of the parts) is kept beside them, in `Response.reasoning`.
"""

from base64 import b64decode
from typing import Any

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model
from pydantic_core import to_jsonable_python

from turnkeeper.agents.builtin.models.provider import Exchange, Json, Request, Shown
from turnkeeper.core.record import Call, Response, Usage
from turnkeeper.core.text import well_formed

# Claude's report that it dropped stale reasoning. The library reads it, to ask for the same at once next time.
_KEPT_DETAILS = ("input_transformations",)


def to_library(request: Request, model: Model) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    for message in request.messages:
        if isinstance(message, Exchange):
            messages.append(_response(message.response, model))
            if message.results:
                messages.append(_results(message))
        else:
            messages.append(ModelRequest([_prompt(message)]))
    return messages


def from_library(response: ModelResponse, *, cut_short: bool) -> Response:
    calls = tuple(
        Call(
            part.tool_call_id,
            part.tool_name,
            part.args_as_json_str() if isinstance(part.args, dict) else part.args or "",
        )
        for part in response.tool_calls
    )
    usage = response.usage
    return Response(
        "".join(part.content for part in response.parts if isinstance(part, TextPart)),
        calls,
        reasoning=_reasoning(response),
        usage=Usage(usage.input_tokens, usage.cache_read_tokens, usage.output_tokens, usage.cache_write_tokens),
        cut_short=cut_short,
    )


def _prompt(message: str | Shown) -> UserPromptPart:
    if isinstance(message, str):
        return UserPromptPart(well_formed(message))
    pictures = [BinaryContent(b64decode(picture.data), media_type=picture.media_type) for picture in message.pictures]
    return UserPromptPart([*pictures, well_formed(message.text)])


def _results(exchange: Exchange) -> ModelRequest:
    return ModelRequest(
        [
            ToolReturnPart(call.name, result.text, call.id, outcome="failed" if result.error else "success")
            for call, result in zip(exchange.response.calls, exchange.results, strict=True)
        ]
    )


def _response(response: Response, model: Model) -> ModelResponse:
    calls = list(response.calls)
    parts: list[ModelResponsePart] = []
    for stored in _stored_parts(response):
        opaque: Any = {"id": stored.get("id"), "provider_details": stored.get("details"), "provider_name": model.system}
        if stored["kind"] == "thinking":
            parts.append(ThinkingPart(stored.get("text", ""), signature=stored.get("signature"), **opaque))
        elif stored["kind"] == "text":
            parts.append(TextPart(stored.get("text", ""), **opaque))
        else:
            call = calls.pop(0)
            parts.append(ToolCallPart(call.name, call.arguments, call.id, **opaque))
    # Without a `provider_url` it counts as this endpoint's. With one, the library would parse that for each response.
    return ModelResponse(
        parts,
        model_name=model.model_name,
        provider_name=model.system,
        provider_details=response.reasoning.get("details"),
    )


def _stored_parts(response: Response) -> list[Json]:
    """Returns the response's parts in their order, from each of the forms in which reasoning is stored."""
    reasoning = response.reasoning
    if "parts" in reasoning:
        return list(reasoning["parts"])
    if "blocks" in reasoning:
        return [_from_block(block) for block in reasoning["blocks"]]
    parts = _from_chat_fields(reasoning.get("message", {}))
    if response.text:
        parts.append({"kind": "text", "text": response.text})
    return parts + [{"kind": "call"} for _ in response.calls]


def _from_block(block: Json) -> Json:
    """Reads one of Anthropic's content blocks."""
    match block["type"]:
        case "thinking":
            return {"kind": "thinking", "text": block.get("thinking", ""), "signature": block["signature"]}
        case "redacted_thinking":
            return {"kind": "thinking", "id": "redacted_thinking", "signature": block["data"]}
        case "tool_use":
            return {"kind": "call"}
    return {"kind": "text", "text": block.get("text", "")}


def _from_chat_fields(fields: Json) -> list[Json]:
    """Reads the fields of a Chat Completions message that hold reasoning."""
    parts = [
        {
            "kind": "thinking",
            "text": detail.get("text") or detail.get("summary") or "",
            "id": detail.get("id"),
            "signature": detail.get("signature") or detail.get("data"),
            "details": {name: detail.get(name) for name in ("type", "format", "index")},
        }
        for detail in fields.get("reasoning_details", ())
    ]
    if not parts and "reasoning_content" in fields:
        parts.append({"kind": "thinking", "id": "reasoning_content", "text": fields["reasoning_content"]})
    return parts


def _reasoning(response: ModelResponse) -> Json:
    """Returns what must be stored beside the text and the calls. For most responses that is nothing."""
    parts = [stored for part in response.parts if (stored := _stored(part))]
    details = {name: value for name, value in (response.provider_details or {}).items() if name in _KEPT_DETAILS}
    reasoning: Json = {"details": details} if details else {}
    if any(part["kind"] == "thinking" or "details" in part for part in parts):
        reasoning["parts"] = parts
    return dict(to_jsonable_python(reasoning))


def _stored(part: ModelResponsePart) -> Json | None:
    fields: Json
    match part:
        case ThinkingPart():
            fields = {"kind": "thinking", "text": well_formed(part.content), "signature": part.signature}
        case TextPart():
            fields = {"kind": "text", "text": well_formed(part.content)}
        case ToolCallPart():
            fields = {"kind": "call"}
        case _:
            return None
    fields |= {"id": part.id, "details": part.provider_details}
    return {name: value for name, value in fields.items() if value}
