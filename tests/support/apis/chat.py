"""Chat Completions. A model's name decides whose rules hold, as it does at a proxy that serves them all."""

import re
from itertools import pairwise

from aiohttp import web

PING = b": OPENROUTER PROCESSING\n\n"
GEMINI_SIGNATURES = ("signed-by-gemini", "skip_thought_signature_validator")

_HOSTED = re.compile(r"gpt-|deepseek-|kimi-|gemini-|grok-|mistral-|\w+/")  # the others have a strict chat template


def messages(body):
    flat = []
    for message in body["messages"]:
        content = message.get("content") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        ids = [call["id"] for call in message.get("tool_calls") or ()]
        ids += [message["tool_call_id"]] if message["role"] == "tool" else []
        if text or ids:
            flat.append((message["role"], text, ids))
    return flat


def takes_turns_strictly(body):
    return not _HOSTED.match(body["model"])


def refusal(ask):
    body, model = ask.body, ask.model
    last_user = max(index for index, message in enumerate(body["messages"]) if message["role"] == "user")
    calling = [message for message in body["messages"][last_user:] if message.get("tool_calls")]
    if re.match(r"gpt-(5\.6|6)", model):
        if "max_tokens" in body:
            return _error("Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if body.get("tools") and body.get("reasoning_effort") != "none":
            return _error(f"Function tools with reasoning_effort are not supported for {model}. Use /v1/responses.")
    if model.startswith("deepseek-"):
        if ask.pictures and model != "deepseek-flash":
            return _error("Failed to deserialize the JSON body: unknown variant `image_url`, expected `text`")
        if body.get("reasoning_effort") != "none" and any("reasoning_content" not in message for message in calling):
            return _error("The `reasoning_content` in the thinking mode must be passed back to the API.")
    if model.startswith("kimi-") and any(not message.get("reasoning_content") for message in calling):
        return _error("thinking is enabled but reasoning_content is missing in assistant tool call message at index 2")
    if model.startswith("gemini-3") and any(_signature(message) not in GEMINI_SIGNATURES for message in calling):
        return _error("Function call is missing a thought_signature in functionCall parts.")
    if model.startswith("mistralai/") and ("tool", "user") in pairwise(role for role, _, _ in ask.messages):
        return _error("Unexpected role 'user' after role 'tool'")
    if model.startswith("mistral-") and not all(re.fullmatch(r"[a-zA-Z0-9]{9}", id) for id in ask.call_ids):
        return _error("Tool call id must be a-z, A-Z, 0-9, with a length of 9.")
    return None


def _signature(message):
    return message["tool_calls"][0].get("extra_content", {}).get("google", {}).get("thought_signature")


def _error(message):
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=400)


def events(ask, reply, calls, tokens):
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1_800_000_000, "model": ask.model}

    def chunk(delta, finish=None):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    opening = [chunk({"role": "assistant", "content": None}), *map(chunk, reply.deltas)]
    opening += [chunk({"reasoning_content": letter}) for letter in reply.thinking]
    closing = []
    for index, (call_id, name, arguments) in enumerate(calls):
        if ask.model.startswith("mistral-"):  # which sends each call in one piece
            call = {"index": index, "id": f"call{call_id[5:]:0>5}", "function": {"name": name, "arguments": arguments}}
            closing.append(chunk({"tool_calls": [call]}))
            continue
        first = {
            "index": index,
            "id": call_id,
            "type": "function",
            "function": {"name": name, "arguments": arguments[:5]},
        }
        if ask.model.startswith("gemini-3") and index == 0:
            first["extra_content"] = {"google": {"thought_signature": GEMINI_SIGNATURES[0]}}
        rest = {"index": index, "function": {"arguments": arguments[5:]}}
        closing += [chunk({"tool_calls": [first]}), chunk({"tool_calls": [rest]})]
    finish = {"length": "length", "filter": "content_filter"}.get(reply.end, "tool_calls" if calls else "stop")
    if reply.end != "no reason":
        closing.append(chunk({}, finish))
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    closing += [{**head, "choices": [], "usage": usage}, "[DONE]"]
    return opening, [chunk({"content": piece}) for piece in reply.pieces], closing
