"""A strict model server for both APIs. It answers each question tag that its context leaves open: Q7 gets A7.

So a stale context shows as an answer given twice, and a dropped message as one never given.
"""

import asyncio
import itertools
import json
import re
from dataclasses import dataclass, field
from functools import cached_property

from aiohttp import web

from tests.support.loop import now


@dataclass
class Ask:
    body: dict
    headers: dict
    size: int
    at: float
    completed: bool = False

    @property
    def model(self):
        return self.body["model"]

    @cached_property
    def messages(self):
        """As (role, text, ids of the calls made or answered), for either API."""
        flat = []
        for message in self.body["messages"]:
            blocks = message["content"] or []
            blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
            flat += [("tool", b["content"], [b["tool_use_id"]]) for b in blocks if b["type"] == "tool_result"]
            ids = [c["id"] for c in message.get("tool_calls", [])] + [
                b["id"] for b in blocks if b["type"] == "tool_use"
            ]
            ids += [message["tool_call_id"]] if message["role"] == "tool" else []
            text = "".join(block["text"] for block in blocks if block["type"] == "text")
            if text or ids:
                flat.append((message["role"], text, ids))
        return flat

    def text(self, *roles):
        return "\n".join(text for role, text, _ in self.messages if role in roles or not roles)

    @property
    def results(self):
        return [text for role, text, _ in self.messages if role == "tool"]

    @property
    def questions(self):
        return re.findall(r"\bQ\d+\b", self.text("user"))

    @property
    def answer(self):
        given = re.findall(r"\bA\d+\b", self.text())
        return (
            " ".join(tag for q in dict.fromkeys(self.questions) if (tag := "A" + q[1:]) not in given) or "Nothing new."
        )

    @property
    def defect(self):
        waiting, seen, previous = set(), set(), None
        for role, _, ids in self.messages:
            if role == "tool" and ids[0] not in waiting:
                return "a result without a call"
            if role != "tool" and waiting:
                return "a call without a result"
            if role == "assistant" and (seen & set(ids) or len(set(ids)) < len(ids)):
                return "a call id used twice"
            if "system" not in self.body and role == "user" and previous in ("tool", "user"):
                return f"a user message after a {previous} message"
            waiting, previous = waiting - set(ids) if role == "tool" else set(ids), role
            seen |= set(ids)
        return "a call without a result" if waiting else "the assistant has the last word" * (previous == "assistant")


@dataclass
class Reply:
    text: str | list = ""  # a list gives the pieces
    calls: list = field(default_factory=list)  # of (name, arguments)
    wait: float = 0  # before the first byte
    seconds: float = 0  # spread over the text
    end: str = "stop"  # or length, filter, cut, reset, stall
    thinking: str = ""
    deltas: list = field(default_factory=list)  # sent first, as they are
    prompt_tokens: int | None = None

    @property
    def pieces(self):
        return self.text if isinstance(self.text, list) else re.findall(r"(?:\s*\S+){1,4}|\s+", self.text)


def error(status, message="Something went wrong", code=None, **headers):
    body = {"error": {"message": message, "code": code}}
    return web.json_response(body, status=status, headers={k.replace("_", "-"): v for k, v in headers.items()})


def overflow():
    return error(400, "This model's maximum context length is 128000 tokens.", "context_length_exceeded")


def write(name, content="noted"):
    return "write_file", {"path": name, "content": content}


class Model:
    def __init__(self):
        self.asks, self.summaries, self.defects = [], [], []
        self.think = 0.0
        self.window = None  # in bytes
        self.script = lambda ask: Reply(ask.answer)
        self.summarise = lambda ask: Reply("Answered so far: " + " ".join(re.findall(r"\bA\d+\b", ask.text())))
        self.at_once = self.most_at_once = 0
        self._ids = itertools.count(1)
        self.app = web.Application(client_max_size=2**26)
        self.app.router.add_post("/v1/chat/completions", self._handle)
        self.app.router.add_post("/v1/messages", self._handle)

    def play(self, *replies):
        """Those, in order, and then plain answers. Each is a reply, a response, or a function of the request."""
        left = list(replies)

        def script(ask):
            reply = left.pop(0) if left else Reply(ask.answer)
            return reply(ask) if callable(reply) else reply

        self.script = script

    async def _handle(self, request):
        raw = await request.read()
        ask = Ask(json.loads(raw), dict(request.headers), len(raw), now())
        turn = "tools" in ask.body
        (self.asks if turn else self.summaries).append(ask)
        if ask.defect:
            self.defects.append(ask.defect)
            return error(400, ask.defect)
        if self.window and ask.size > self.window:
            return overflow()
        self.at_once += turn
        self.most_at_once = max(self.most_at_once, self.at_once)
        try:
            await asyncio.sleep(self.think if turn else 0)
            reply = (self.script if turn else self.summarise)(ask)
            return await self._stream(request, ask, reply) if isinstance(reply, Reply) else reply
        finally:
            self.at_once -= turn

    async def _stream(self, request, ask, reply):
        await asyncio.sleep(reply.wait)
        stream = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await stream.prepare(request)
        calls = [(f"call_{next(self._ids)}", n, a if isinstance(a, str) else json.dumps(a)) for n, a in reply.calls]
        events = _anthropic if request.path == "/v1/messages" else _openai
        opening, text, closing = events(reply, calls, reply.prompt_tokens or ask.size // 4)
        for event in opening:
            await stream.write(_encode(event))
        for event in text:
            await stream.write(_encode(event))
            await asyncio.sleep(reply.seconds / len(text))
        while reply.end == "stall":
            await stream.write(b": keep-alive\n\n")
            await asyncio.sleep(5)
        if reply.end == "reset":
            request.transport.abort()
        elif reply.end != "cut":
            await stream.write(b"".join(map(_encode, closing)))
            ask.completed = True
        return stream


def _encode(event):
    if event == "[DONE]":
        return b"data: [DONE]\n\n"
    return ((f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n").encode()


def _openai(reply, calls, tokens):
    def chunk(delta, finish=None):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    opening = [chunk({"role": "assistant", "content": None}), *map(chunk, reply.deltas)]
    opening += [chunk({"reasoning_content": letter}) for letter in reply.thinking]
    closing = []
    for index, (call_id, name, arguments) in enumerate(calls):
        first = {"index": index, "id": call_id, "function": {"name": name, "arguments": arguments[:5]}}
        rest = {"index": index, "function": {"arguments": arguments[5:]}}
        closing += [chunk({"tool_calls": [first]}), chunk({"tool_calls": [rest]})]
    finish = {"length": "length", "filter": "content_filter"}.get(reply.end, "tool_calls" if calls else "stop")
    closing += [
        chunk({}, finish),
        {"choices": [], "usage": {"prompt_tokens": tokens, "completion_tokens": 1}},
        "[DONE]",
    ]
    return opening, [chunk({"content": piece}) for piece in reply.pieces], closing


def _anthropic(reply, calls, tokens):
    def start(index, **block):
        return {"type": "content_block_start", "index": index, "content_block": block}

    def delta(index, kind, **fields):
        return {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", **fields}}

    usage = {"input_tokens": 3, "cache_read_input_tokens": tokens - 3}
    opening = [{"type": "message_start", "message": {"usage": usage}}, *reply.deltas]
    if reply.thinking:
        opening += [start(0, type="thinking", thinking=""), *(delta(0, "thinking", thinking=c) for c in reply.thinking)]
        opening += [delta(0, "signature", signature=f"signed:{reply.thinking}")]
    closing = []
    for index, (call_id, name, arguments) in enumerate(calls, 2):
        closing += [start(index, type="tool_use", id=call_id, name=name, input={})]
        closing += [delta(index, "input_json", partial_json=part) for part in (arguments[:5], arguments[5:])]
    stop = {"length": "max_tokens", "filter": "refusal"}.get(reply.end, "tool_use" if calls else "end_turn")
    closing += [{"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 1}}]
    text = [delta(1, "text", text=piece) for piece in reply.pieces]
    return [*opening, start(1, type="text", text="")], text, [*closing, {"type": "message_stop"}]
