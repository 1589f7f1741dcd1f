"""Anthropic's Messages API."""

import json
from collections.abc import Callable
from contextlib import aclosing

from turnkeeper.agents.builtin.provider import (
    CACHE_MARKER,
    RESPONSE_CHARS,
    Endpoint,
    Json,
    Request,
    Shown,
    cut_off,
    filtered,
    listed,
    patience,
    reading,
)
from turnkeeper.agents.builtin.wire import Wire
from turnkeeper.core.record import Call, Response, Usage

VERSION = "2026-10-21"
MAX_TOKENS = 16_000  # the API has no default


class Anthropic:
    def __init__(self, endpoint: Endpoint, timeout_s: float, now: Callable[[], float]) -> None:
        self._endpoint, self._timeout_s = endpoint, timeout_s
        self._wire = Wire(endpoint, now, {"anthropic-version": VERSION})

    async def close(self) -> None:
        await self._wire.close()

    async def names(self) -> list[str]:
        async with patience(self._timeout_s):
            return listed(await self._wire.get("v1/models", limit=1000))

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Response:
        blocks: dict[int, Json] = {}
        usage: Json = {}
        stop, size, events = None, 0, self._wire.events("v1/messages", self._body(request))
        async with patience(self._timeout_s) as progress, aclosing(events):
            async for event in events:
                with reading():
                    if not event or event.get("type", "ping") == "ping":  # or a proxy's own addition
                        continue
                    progress()
                    counts = event.get("usage") or event.get("message", {}).get("usage") or {}
                    usage |= {name: count for name, count in counts.items() if count}
                    if event["type"] == "content_block_start":
                        blocks[event["index"]] = event["content_block"]
                        size += len(str(event["content_block"]))
                    elif event["type"] == "content_block_delta":
                        size += _extend(blocks[event["index"]], event["delta"], on_text)
                    elif event["type"] == "message_delta":
                        stop = event["delta"].get("stop_reason") or stop
                if size > RESPONSE_CHARS:
                    stop = "max_tokens"
                    break
        with reading():
            return _response(list(blocks.values()), stop, usage)

    def _body(self, request: Request) -> Json:
        body = {
            "model": request.name,
            "max_tokens": MAX_TOKENS,
            "stream": True,
            "system": [{"type": "text", "text": request.system, **(CACHE_MARKER if request.cache else {})}],
            "messages": _messages(request),
            **self._endpoint.options,
        }
        if request.tools:
            body["tools"] = [
                {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
                for tool in request.tools
            ]
        if request.max_tokens:
            body["max_tokens"] = request.max_tokens
            body.pop("thinking", None)  # its budget would no longer fit
        return body


def _extend(block: Json, delta: Json, on_text: Callable[[str], None]) -> int:
    """Returns how many characters it added."""
    added = 0
    for name in ("text", "thinking", "signature", "partial_json"):
        if delta.get(name):
            block[name] = (block.get(name) or "") + delta[name]
            added += len(delta[name])
    if delta.get("text"):
        on_text(delta["text"])
    return added


def _response(blocks: list[Json], stop: str | None, usage: Json) -> Response:
    if stop is None:
        raise cut_off()
    if stop == "refusal":
        raise filtered()
    cached = usage.get("cache_read_input_tokens", 0)
    read = usage.get("input_tokens", 0) + usage.get("cache_creation_input_tokens", 0) + cached
    # Thinking goes back in its place among the other blocks. Unsigned, it was cut off and would be refused.
    layout = [
        {"type": "tool_use"} if block["type"] == "tool_use" else block
        for block in blocks
        if block["type"] == "tool_use" or block.get("signature") or block.get("data") or block.get("text", "").strip()
    ]
    return Response(
        "".join(block["text"] for block in blocks if block["type"] == "text"),
        tuple(
            Call(str(block["id"]), block["name"], block.get("partial_json") or json.dumps(block.get("input", {})))
            for block in blocks
            if block["type"] == "tool_use"
        ),
        reasoning={"blocks": layout} if any("thinking" in block["type"] for block in layout) else {},
        usage=Usage(int(read), int(cached), int(usage.get("output_tokens", 0))),
        cut_short=stop in ("max_tokens", "model_context_window_exceeded"),
    )


def _messages(request: Request) -> list[Json]:
    messages: list[Json] = []

    def add(role: str, blocks: list[Json]) -> None:
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": blocks})

    for message in request.messages:
        if isinstance(message, str):
            add("user", [{"type": "text", "text": message}])
        elif isinstance(message, Shown):
            images = ({"type": "image", "source": {"type": "base64", **vars(picture)}} for picture in message.pictures)
            add("user", [*images, {"type": "text", "text": message.text}])
        else:
            add("assistant", _assistant(message.response))
            results = [
                {"type": "tool_result", "tool_use_id": result.call_id, "content": result.text, "is_error": result.error}
                for result in message.results
            ]
            add("user", results)
    # The last marker writes the cache, and the one before it is where the previous request wrote.
    for marked in [message for message in messages if request.cache and message["role"] == "user"][-2:]:
        marked["content"][-1] |= CACHE_MARKER
    return messages


def _assistant(response: Response) -> list[Json]:
    uses = [{"type": "tool_use", "id": c.id, "name": c.name, "input": json.loads(c.arguments)} for c in response.calls]
    if layout := response.reasoning.get("blocks"):
        return [uses.pop(0) if block["type"] == "tool_use" else block for block in layout]
    return [{"type": "text", "text": response.text}, *uses] if response.text else uses
