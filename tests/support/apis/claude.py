"""Anthropic's Messages API, with thinking blocks that are bound to all that came before them."""

import json
import re
from hashlib import sha256

from aiohttp import web

PING = b'event: ping\ndata: {"type": "ping"}\n\n'
BINDING_BETA = "thinking-binding-controls-2026-08-01"


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def messages(body):
    flat = []
    for message in body["messages"]:
        blocks = _blocks(message)
        flat += [("tool", _text(b["content"]), [b["tool_use_id"]]) for b in blocks if b["type"] == "tool_result"]
        ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        if text or ids:
            flat.append((message["role"], text, ids))
    return flat


def takes_turns_strictly(body):
    return False


def signature(body, before):
    """A digest of the system prompt, the tools and that many messages. Cache markers and thinking do not count."""
    said = [
        block for message in body["messages"][:before] for block in _blocks(message) if "thinking" not in block["type"]
    ]
    prefix = json.dumps([body.get("system"), body.get("tools"), said])
    return sha256(re.sub(r', "cache_control": \{[^}]*\}', "", prefix).encode()).hexdigest()[:16]


def stale_blocks(body):
    return [
        f"messages.{index}.content.{place}"
        for index, message in enumerate(body["messages"])
        for place, block in enumerate(_blocks(message))
        if block["type"] == "thinking" and block["signature"] != signature(body, index)
    ]


def refusal(ask):
    body, thinking = ask.body, ask.body.get("thinking", {})
    blocks = [block for message in body["messages"] for block in _blocks(message)]
    if "max_tokens" not in body:
        return _error("max_tokens: Field required")
    if json.dumps(body).count("cache_control") > 4:
        return _error("A maximum of 4 blocks with cache_control may be provided.")
    if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
        return _error("messages: text content blocks must contain non-whitespace text")
    if not all(re.fullmatch(r"[\w-]+", id) for id in ask.call_ids):
        return _error("tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")
    if "block_binding" in thinking and BINDING_BETA not in ask.header("anthropic-beta"):
        return _error("thinking.block_binding: Extra inputs are not permitted")
    drops = thinking.get("block_binding", {}).get("prefix_mismatch_behavior") == "drop_block"
    if (stale := stale_blocks(body)) and not drops:
        return _error(
            f"{stale[0]}: Invalid `signature` in `thinking` block. The block is bound to a different conversation."
        )
    in_round = ask.messages[-1][0] == "tool"
    if thinking.get("type") == "enabled" and in_round and "thinking" not in _blocks(body["messages"][-2])[0]["type"]:
        return _error("When `thinking` is enabled, a final `assistant` message must start with a thinking block.")
    return None


def _error(message):
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    return web.json_response(body, status=400)


def events(ask, reply, calls, tokens):
    def start(index, **block):
        return {"type": "content_block_start", "index": index, "content_block": block}

    def delta(index, kind, **fields):
        return {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", **fields}}

    def stop(index):
        return {"type": "content_block_stop", "index": index}

    usage = {"input_tokens": 3, "cache_read_input_tokens": tokens - 3, "output_tokens": 0}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": ask.model, "content": [], "usage": usage}
    if stale := stale_blocks(ask.body):
        dropped = {"type": "thinking_dropped", "reason": "prefix_binding_mismatch"}
        message["input_transformations"] = [{**dropped, "path": path} for path in stale]
    opening = [{"type": "message_start", "message": message}, *reply.deltas]
    if reply.thinking:
        opening += [start(0, type="thinking", thinking="", signature="")]
        opening += [delta(0, "thinking", thinking=letter) for letter in reply.thinking]
        opening += [delta(0, "signature", signature=signature(ask.body, len(ask.body["messages"]))), stop(0)]
    text = [delta(1, "text", text=piece) for piece in reply.pieces]
    opening += [start(1, type="text", text="")] if text else []
    closing = [stop(1)] if text else []
    for index, (call_id, name, arguments) in enumerate(calls, 2):
        closing += [start(index, type="tool_use", id=call_id, name=name, input={})]
        closing += [
            *(delta(index, "input_json", partial_json=part) for part in (arguments[:5], arguments[5:])),
            stop(index),
        ]
    reason = {"length": "max_tokens", "filter": "refusal"}.get(reply.end, "tool_use" if calls else "end_turn")
    closing += [{"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 1}}]
    return opening, text, [*closing, {"type": "message_stop"}]
