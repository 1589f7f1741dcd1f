"""Chat Completions, as OpenAI and every compatible server speak it."""

import json
from collections.abc import Callable, Iterator
from contextlib import aclosing
from urllib.parse import urlsplit

from turnkeeper.agents.builtin.provider import (
    CACHE_MARKER,
    RESPONSE_CHARS,
    Endpoint,
    Exchange,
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

# Mistral and strict chat templates reject a user message straight after a tool result.
_BRIDGE = {"role": "assistant", "content": "I have the tool results."}


class OpenAI:
    def __init__(self, endpoint: Endpoint, timeout_s: float, now: Callable[[], float]) -> None:
        self._endpoint, self._timeout_s = endpoint, timeout_s
        self._wire = Wire(endpoint, now, {})

    async def close(self) -> None:
        await self._wire.close()

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Response:
        assembly, chunks = _Assembly(on_text), self._wire.events("chat/completions", self._body(request))
        async with patience(self._timeout_s) as progress, aclosing(chunks):
            async for chunk in chunks:
                size = assembly.size
                self._add(assembly, chunk)
                if assembly.size > size:
                    progress()
                if assembly.size > RESPONSE_CHARS:
                    assembly.finish = "length"
                    break
        with reading():
            return assembly.response()

    async def names(self) -> list[str]:
        async with patience(self._timeout_s):
            return listed(await self._wire.get("models"))

    def _add(self, assembly: "_Assembly", chunk: Json) -> None:
        with reading():
            choice = (chunk.get("choices") or [{}])[0]
            if (error := chunk.get("error") or choice.get("error")) or choice.get("finish_reason") == "error":
                raise self._wire.failed(200, error or "the stream reported an error")
            assembly.usage = chunk.get("usage") or assembly.usage
            assembly.finish = choice.get("finish_reason") or assembly.finish
            assembly.add(choice.get("delta") or choice.get("message") or {})

    def _body(self, request: Request) -> Json:
        messages = [{"role": "system", "content": request.system}, *_messages(request)]
        if request.cache and request.name.lstrip("~").startswith("anthropic/"):  # OpenRouter passes the markers on
            for message in (messages[0], *[m for m in messages if m["role"] in ("user", "tool")][-2:]):
                content = message["content"]
                *rest, last = content if isinstance(content, list) else [{"type": "text", "text": content}]
                message["content"] = [*rest, last | CACHE_MARKER]
        body = {"model": request.name, "messages": messages, "stream": True, "stream_options": {"include_usage": True}}
        body |= self._endpoint.options
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        if request.max_tokens:
            official = urlsplit(self._endpoint.url).hostname == "api.openai.com"
            body["max_completion_tokens" if official or "max_completion_tokens" in body else "max_tokens"] = (
                request.max_tokens
            )
        return body


def _messages(request: Request) -> Iterator[Json]:
    after_results = False
    for message in request.messages:
        if not isinstance(message, Exchange):
            if after_results:
                yield _BRIDGE
            yield {"role": "user", "content": message if isinstance(message, str) else _parts(message)}
        else:
            yield _assistant(message)
            yield from ({"role": "tool", "tool_call_id": r.call_id, "content": r.text} for r in message.results)
        after_results = isinstance(message, Exchange) and bool(message.results)


def _parts(shown: Shown) -> list[Json]:
    urls = (f"data:{picture.media_type};base64,{picture.data}" for picture in shown.pictures)
    return [*({"type": "image_url", "image_url": {"url": url}} for url in urls), {"type": "text", "text": shown.text}]


def _assistant(exchange: Exchange) -> Json:
    response = exchange.response
    message = {"role": "assistant", "content": response.text or None, **response.reasoning.get("message", {})}
    if response.calls:
        extras = response.reasoning.get("calls") or [{}] * len(response.calls)
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}, **extra}
            for call, extra in zip(response.calls, extras, strict=True)
        ]
    return message


class _Assembly:
    """A response, put together from its deltas."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.usage: Json = {}
        self.finish: str | None = None
        self.size = 0
        self._on_text = on_text
        self._text: list[str] = []
        self._thoughts: list[str] = []  # DeepSeek and Kimi want `reasoning_content` back
        self._details: list[Json] = []  # OpenRouter wants these back, each signed block in one piece
        self._calls: list[Json] = []

    def add(self, delta: Json) -> None:
        content = delta.get("content") or delta.get("refusal") or ""
        if isinstance(content, list):  # Mistral's reasoning models
            content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
        if content:
            self._text.append(content)
            self._on_text(content)
        if (thought := delta.get("reasoning_content")) is not None:
            self._thoughts.append(thought)
        self.size += len(content) + len(thought or delta.get("reasoning") or "")
        for piece in delta.get("reasoning_details") or ():
            self._add_detail(piece)
            self.size += 1
        for piece in delta.get("tool_calls") or ():
            self._add_call(piece)

    def _add_detail(self, piece: Json) -> None:
        last = self._details[-1] if self._details else {}
        if "data" in piece or any(piece.get(name) != last.get(name) for name in ("type", "index")):
            self._details.append(last := {})
        for name, value in piece.items():
            if value is not None:
                last[name] = last.get(name, "") + value if name in ("text", "summary") else value

    def _add_call(self, piece: Json) -> None:
        # Gemini leaves the index out, and some servers give every call index 0; a new id always means a new call.
        call = next((call for call in reversed(self._calls) if piece.get("index") in (None, call["index"])), None)
        if call is None or (piece.get("id") and call["id"] and piece["id"] != call["id"]):
            self._calls.append(
                call := {"index": piece.get("index"), "id": "", "name": "", "arguments": "", "extra": {}}
            )
        function = piece.get("function") or {}
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call["id"], call["name"] = piece.get("id") or call["id"], function.get("name") or call["name"]
        call["arguments"] += arguments
        self.size += len(arguments)
        if piece.get("extra_content"):  # Gemini's thought signature
            call["extra"] = {"extra_content": piece["extra_content"]}

    def response(self) -> Response:
        if self.finish is None:
            raise cut_off()
        if self.finish == "content_filter":
            raise filtered()
        fields: Json = {"reasoning_content": "".join(self._thoughts)} if self._thoughts else {}
        if self._details:
            fields["reasoning_details"] = self._details
        extras = [call["extra"] for call in self._calls]
        usage, cached = self.usage, (self.usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        return Response(
            "".join(self._text),
            tuple(Call(str(call["id"]), str(call["name"]), call["arguments"]) for call in self._calls),
            reasoning={"message": fields, "calls": extras} if fields or any(extras) else {},
            usage=Usage(*(int(n or 0) for n in (usage.get("prompt_tokens"), cached, usage.get("completion_tokens")))),
            cut_short=self.finish in ("length", "model_length"),
        )
