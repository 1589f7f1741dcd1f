"""A strict model server for each API in `apis`. It answers each question tag that its context leaves open: Q7 gets A7.

So a stale context shows as an answer given twice, and a dropped message as one never given.
"""

import asyncio
import itertools
import json
import re
from dataclasses import dataclass, field
from functools import cached_property

from aiohttp import web

from tests.support.apis import chat, claude, gemini, responses, searches
from tests.support.loop import now

_PATHS = (
    *("/v1/chat/completions", "/v1/messages", "/v1/responses", "/openai/v1/responses"),
    "/v1beta/models/{name}:streamGenerateContent",
)


@dataclass
class Ask:
    body: dict
    headers: dict
    size: int
    at: float
    completed: bool = False
    path: str = ""

    @property
    def model(self):
        return self.body.get("model") or re.search(r"models/(.*):", self.path)[1]

    @property
    def api(self):
        if "input" in self.body or "contents" in self.body:
            return responses if "input" in self.body else gemini
        return claude if "system" in self.body else chat

    @cached_property
    def messages(self):
        """As (role, text, ids of the calls made or answered), for any API."""
        return self.api.messages(self.body)

    @property
    def call_ids(self):
        return [call_id for role, _, ids in self.messages if role == "assistant" for call_id in ids]

    @property
    def pictures(self):
        return len(re.findall(r'"type": "(image_url|image|input_image)"|"inlineData"', json.dumps(self.body)))

    def header(self, name):
        return next((value for key, value in self.headers.items() if key.lower() == name), "")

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
            if self.api.takes_turns_strictly(self.body) and role == "user" and previous in ("tool", "user"):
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
    end: str = "stop"  # or length, filter, cut, reset, stall, "no reason"
    thinking: str = ""
    ponders: float = 0  # seconds for which it gives only signs of life, before the text
    deltas: list = field(default_factory=list)  # sent first, as they are
    prompt_tokens: int | None = None
    found: searches.Found | None = None  # by the provider's own search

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
        self.reviews = []  # the requests for notes before a summary
        self.searches = []  # the requests that have the provider's own search
        self.search = lambda ask: Reply("Nothing.", found=searches.Found({}))
        self.refused = []  # by a rule of the provider's own
        self.think = 0.0
        self.window = None  # in bytes
        self.script = lambda ask: Reply(ask.answer)
        self.summarise = lambda ask: Reply("Answered so far: " + " ".join(re.findall(r"\bA\d+\b", ask.text())))
        self.review = lambda ask: Reply("NONE")
        self.at_once = self.most_at_once = 0
        self._ids = itertools.count(1)
        self.app = web.Application(client_max_size=2**26)
        self.listed = None  # the names at /v1/models, which is missing without them
        self.list_wait = 0
        self.app.router.add_get("/v1/models", self._list)
        for path in _PATHS:
            self.app.router.add_post(path, self._handle)

    def play(self, *replies):
        """Those, in order, and then plain answers. Each is a reply, a response, or a function of the request."""
        left = list(replies)

        def script(ask):
            reply = left.pop(0) if left else Reply(ask.answer)
            return reply(ask) if callable(reply) else reply

        self.script = script

    async def _list(self, request):
        await asyncio.sleep(self.list_wait)
        if self.listed is None:
            return error(404, "Not found")
        names = ["claude-5-20260101"] if "anthropic-version" in request.headers else self.listed
        return web.json_response({"data": [{"id": name} for name in names]})

    async def _handle(self, request):
        raw = await request.read()
        ask = Ask(json.loads(raw), dict(request.headers), len(raw), now(), path=request.path_qs)
        if not ask.defect and (refusal := ask.api.refusal(ask)) is not None:
            self.refused.append(ask)
            return refusal
        if searches.tool(ask.body):
            self.searches.append(ask)
            reply = self.search(ask) if (refusal := searches.refusal(ask)) is None else refusal
            return await self._stream(request, ask, reply) if isinstance(reply, Reply) else reply
        turn = "tools" in ask.body
        is_review = not turn and b"Noted already:" in raw
        (self.asks if turn else self.reviews if is_review else self.summaries).append(ask)
        if ask.defect:
            self.defects.append(ask.defect)
            return error(400, ask.defect)
        if self.window and ask.size > self.window:
            return overflow()
        self.at_once += turn
        self.most_at_once = max(self.most_at_once, self.at_once)
        try:
            await asyncio.sleep(self.think if turn else 0)
            reply = (self.script if turn else self.review if is_review else self.summarise)(ask)
            return await self._stream(request, ask, reply) if isinstance(reply, Reply) else reply
        finally:
            self.at_once -= turn

    async def _stream(self, request, ask, reply):
        await asyncio.sleep(reply.wait)
        stream = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await stream.prepare(request)
        calls = [(f"call_{next(self._ids)}", n, a if isinstance(a, str) else json.dumps(a)) for n, a in reply.calls]
        opening, text, closing = ask.api.events(ask, reply, calls, reply.prompt_tokens or ask.size // 4)
        if reply.found:
            searches.add(ask, reply.found, opening, text, closing)
        for event in opening:
            await stream.write(_encode(event))
        for _ in range(int(reply.ponders // 10)):
            await asyncio.sleep(10)
            await stream.write(ask.api.PING)
        for event in text:
            await stream.write(_encode(event))
            await asyncio.sleep(reply.seconds / len(text))
        while reply.end == "stall":
            await stream.write(b"" if ask.api is gemini else b": keep-alive\n\n")
            await asyncio.sleep(5)
        if reply.end == "reset":
            request.transport.abort()
        elif reply.end != "cut":
            await stream.write(b"".join(map(_encode, closing)))
            ask.completed = True
        return stream


def _encode(event):
    if isinstance(event, bytes):
        return event
    if event == "[DONE]":
        return b"data: [DONE]\n\n"
    return ((f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n").encode()
