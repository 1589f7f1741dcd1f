"""A lenient model server for real agents: Messages, Responses, Chat Completions and Gemini. Content scripts it."""

import asyncio
import itertools
import json
import re
from functools import partial

from aiohttp import web


class StandIn:
    def __init__(self):
        self.seen = []  # the tags in each request of a turn
        self.headers = {}  # of the latest of those
        self.think = 0
        self._ids = itertools.count(1)
        self.app = web.Application(client_max_size=2**26)
        for path, events in {"messages": _messages, "responses": _responses, "chat/completions": _chat}.items():
            self.app.router.add_post(f"/v1/{path}", partial(self._handle, events=events))
        self.app.router.add_post("/v1beta/models/{model}:streamGenerateContent", partial(self._handle, events=_gemini))

    async def _handle(self, request, events):
        body = await request.json()
        talk = json.dumps(body.get("messages") or body.get("input") or body.get("contents")).replace("\\n", " ")
        tags = list(dict.fromkeys(re.findall(r"\b[QA]9\d{5}\b", talk)))
        text, command = "A title", None
        # Side requests, for a title or a suggested prompt, have no tools or (from Codex) ask for a format.
        is_turn = "format" not in (body.get("text") or {}) if "input" in body else body.get("tools")
        if is_turn and "[SUGGESTION MODE" not in talk:
            self.seen.append(tags)
            self.headers = request.headers
            await asyncio.sleep(self.think)
            text = " ".join(f"A{tag[1:]}" for tag in tags if tag[0] == "Q" and f"A{tag[1:]}" not in tags) or "Fine."
            if "RUN-IT" in talk and "toolu_stand_in" not in talk:
                command = "touch made-by-the-agent"
        stream = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await stream.prepare(request)
        for event in events(f"id_{next(self._ids)}", text, command):
            name = f"event: {event['type']}\n" if "type" in event else ""
            await stream.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return stream


async def listen(process, app):
    """Serves the app on a free port for as long as the process fixture lives, and returns its address."""
    runner = await process._runner(app)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return f"http://127.0.0.1:{runner.addresses[0][1]}"


def _messages(name, text, command):
    usage = {"input_tokens": 1, "output_tokens": 1}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if command:
        block = {"type": "tool_use", "id": "toolu_stand_in", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    message = {"id": name, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if command else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(name, text, _):
    item = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": []}
    yield {"type": "response.created", "response": {"id": name}}
    yield {"type": "response.output_item.added", "item": item}
    yield {"type": "response.output_text.delta", "delta": text}
    yield {"type": "response.output_item.done", "item": {**item, "content": [{"type": "output_text", "text": text}]}}
    yield {"type": "response.completed", "response": {"id": name}}


def _gemini(name, text, _):
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
    yield {"responseId": name, "candidates": [candidate]}


def _chat(name, text, _):
    for delta, finish in (({"role": "assistant", "content": text}, None), ({}, "stop")):
        yield {"id": name, "model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
