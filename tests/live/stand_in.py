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
        self.talk = ""  # all the messages of the latest request of a turn
        self.calls = []  # for the next requests to make, each as the end of a tool's name and the arguments
        self._ids = itertools.count(1)
        self.app = web.Application(client_max_size=2**26)
        for path, events in {"messages": _messages, "responses": _responses, "chat/completions": _chat}.items():
            self.app.router.add_post(f"/v1/{path}", partial(self._handle, events=events))
        self.app.router.add_post("/v1beta/models/{model}:streamGenerateContent", partial(self._handle, events=_gemini))

    async def _handle(self, request, events):
        body = await request.json()
        talk = json.dumps(body.get("messages") or body.get("input") or body.get("contents")).replace("\\n", " ")
        tags = list(dict.fromkeys(re.findall(r"\b[QA]9\d{5}\b", talk)))
        text, call = "A title", None
        # Side requests, for a title or a suggested prompt, have no tools or (from Codex) ask for a format.
        is_turn = "format" not in (body.get("text") or {}) if "input" in body else body.get("tools")
        if "whose request action you are assessing" in talk:  # Codex has a model judge each call in its usual mode
            text = json.dumps({"outcome": "allow"})
        elif is_turn and "[SUGGESTION MODE" not in talk:
            self.seen.append(tags)
            self.headers, self.talk = request.headers, talk
            await asyncio.sleep(self.think)
            text = " ".join(f"A{tag[1:]}" for tag in tags if tag[0] == "Q" and f"A{tag[1:]}" not in tags) or "Fine."
            if self.calls:
                call = _offered(body, *self.calls.pop(0))
            elif "LINK-IT" in talk:
                text += " ![The chart](chart.png)"
        stream = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await stream.prepare(request)
        for event in events(f"id_{next(self._ids)}", text, call):
            name = f"event: {event['type']}\n" if "type" in event else ""
            await stream.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return stream


async def listen(process, app):
    """Serves the app on a free port for as long as the process fixture lives, and returns its address."""
    runner = await process._runner(app)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return f"http://127.0.0.1:{runner.addresses[0][1]}"


def _offered(body, wanted, arguments):
    """Returns the call, under the name that the request gives the tool. A tool that it lacks cannot be called."""
    found = {}
    for entry in body.get("tools") or body["input"][0]["tools"]:
        for tool in entry.get("tools") or entry.get("functionDeclarations") or [entry.get("function", entry)]:
            found[tool.get("name", "")] = {"namespace": entry["name"]} if "tools" in entry else {}
    if name := next((name for name in found if name.endswith(wanted)), None):
        return {"name": name, "arguments": json.dumps(arguments), **found[name]}
    assert "exec" in found, f"the agent offers no {wanted}, only {list(found)}"
    # Codex has its models call an MCP server's tools from JavaScript.
    tool = f"tools[ALL_TOOLS.find(tool => tool.name.endsWith('__{wanted}')).name]"
    return {"type": "custom_tool_call", "name": "exec", "input": f"text(await {tool}({json.dumps(arguments)}))"}


def _messages(name, text, call):
    usage = {"input_tokens": 1000, "output_tokens": 10}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": call["arguments"]}
    message = {"id": name, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(name, text, call):
    item = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": []}
    yield {"type": "response.created", "response": {"id": name}}
    if call:
        item = {"type": "function_call", "call_id": f"call_{name}", **call}
    else:
        yield {"type": "response.output_item.added", "item": item}
        yield {"type": "response.output_text.delta", "delta": text}
        item = {**item, "content": [{"type": "output_text", "text": text}]}
    yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1010}
    yield {"type": "response.completed", "response": {"id": name, "usage": usage}}


def _gemini(name, text, call):
    part = {"functionCall": {"name": call["name"], "args": json.loads(call["arguments"])}} if call else {"text": text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 10, "totalTokenCount": 1010}
    yield {"responseId": name, "candidates": [candidate], "usageMetadata": usage}


def _chat(name, text, _):
    for delta, finish in (({"role": "assistant", "content": text}, None), ({}, "stop")):
        yield {"id": name, "model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
