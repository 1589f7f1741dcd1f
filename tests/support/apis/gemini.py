"""Google's Gemini API, whose third generation wants a thought signature on each step of the current turn."""

import json
from base64 import b64encode, urlsafe_b64decode

from aiohttp import web

PING = b""

_FIELDS = {"contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "safetySettings", "serviceTier"}
_SIGNED = b"signed by gemini"
_PLACEHOLDERS = (b"skip_thought_signature_validator", b"context_engineering_is_the_way_to_go")


def messages(body):
    flat = []
    for content in body["contents"]:
        parts = content["parts"]
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        flat += [("tool", str(next(iter(result["response"].values()))), [result["id"]]) for result in results]
        ids = [part["functionCall"]["id"] for part in parts if "functionCall" in part]
        text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
        if text or ids:
            flat.append(("assistant" if content["role"] == "model" else "user", text, ids))
    return flat


def takes_turns_strictly(body):
    return False


def refusal(ask):
    contents = ask.body["contents"]
    if unknown := ask.body.keys() - _FIELDS:
        return _error(f'Invalid JSON payload received. Unknown name "{min(unknown)}": Cannot find field.')
    if not ask.header("x-goog-api-key"):
        return _error("API key not valid. Please pass a valid API key.")
    spoken = [i for i, one in enumerate(contents) if one["role"] == "user" and any("text" in p for p in one["parts"])]
    for content in contents[spoken[-1] :]:
        call = next((part for part in content["parts"] if "functionCall" in part), None)
        if call and "thoughtSignature" not in call:
            return _error("Function call is missing a thought_signature in functionCall parts.")
        if call and not _is_valid(call["thoughtSignature"]):
            return _error("Corrupted thought signature.")
    return None


def _is_valid(signature):
    return signature.encode() in _PLACEHOLDERS or urlsafe_b64decode(signature) in (_SIGNED, *_PLACEHOLDERS)


def _error(message):
    return web.json_response({"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}, status=400)


def events(ask, reply, calls, tokens):
    def chunk(*parts, **more):
        candidate = {"content": {"role": "model", "parts": list(parts)}, **more}
        usage = {"promptTokenCount": tokens, "candidatesTokenCount": 1, "totalTokenCount": tokens + 1}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": ask.model, "responseId": "r1"}

    summarises = ask.body.get("generationConfig", {}).get("thinkingConfig", {})
    shows_thoughts = summarises.get("includeThoughts") or summarises.get("include_thoughts")
    opening = [chunk({"text": reply.thinking, "thought": True})] if reply.thinking and shows_thoughts else []
    last = [{"functionCall": {"id": id, "name": name, "args": json.loads(arguments)}} for id, name, arguments in calls]
    last = last or [{"text": ""}]
    last[0]["thoughtSignature"] = b64encode(_SIGNED).decode()
    reason = {"length": "MAX_TOKENS", "filter": "SAFETY"}.get(reply.end, "STOP")
    return opening, [chunk({"text": piece}) for piece in reply.pieces], [chunk(*last, finishReason=reason)]
