"""OpenAI's Responses API, with models that reason by default, for an account that keeps nothing."""

from aiohttp import web

PING = b""  # it is silent from the start of its reasoning to the end

_FIELDS = {
    *("model", "input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "stream", "store", "include"),
    *("reasoning", "text", "max_output_tokens", "temperature", "top_p", "service_tier", "metadata", "user"),
    *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "truncation"),
}


def messages(body):
    flat = []
    for item in body["input"]:
        kind = item.get("type", "message")
        if kind == "function_call_output":
            flat.append(("tool", item["output"], [item["call_id"]]))
        elif kind == "function_call" and flat[-1][0] == "assistant":
            flat[-1][2].append(item["call_id"])
        elif kind == "function_call":
            flat.append(("assistant", "", [item["call_id"]]))
        elif kind == "message":
            content = item["content"]
            text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
            flat.append((item["role"], text, []))
    return flat


def takes_turns_strictly(body):
    return False


def refusal(ask):
    body, seen = ask.body, set()
    if unknown := body.keys() - _FIELDS:
        return _error(400, f"Unknown parameter: '{min(unknown)}'.")
    if ask.model.startswith("gpt-6") and "temperature" in body:
        return _error(400, "Unsupported parameter: 'temperature' is not supported with this model.")
    if ask.model.startswith("gpt-6.1-sol") and body.get("reasoning", {}).get("effort") == "none":
        return _error(400, f"Unsupported value: 'none' is not supported with the '{ask.model}' model.")
    for item in body["input"]:
        number = item.get("id", "").partition("_")[2]
        if item.get("type") == "reasoning":
            if not item.get("encrypted_content"):
                return _error(
                    404, f"Item with id '{item['id']}' not found. Items are not persisted when `store` is false."
                )
            if item["encrypted_content"] != f"sealed for {ask.header('authorization')[-4:]}":
                return _error(400, f"The encrypted content for item {item['id']} could not be verified.")
            seen.add(number)
        elif item.get("type") == "function_call" and number.startswith("r") and number.split("x")[0] not in seen:
            return _error(400, f"Item '{item['id']}' was provided without its required 'reasoning' item.")
    return None


def _error(status, message):
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=status)


def events(ask, reply, calls, tokens):
    number = f"{'r' if reply.thinking else 'p'}{len(ask.body['input'])}"  # an item's id tells whether it has reasoning
    head = {"id": f"resp_{number}", "object": "response", "created_at": 1_800_000_000, "model": ask.model, "output": []}

    def item(stage, index, **fields):
        return {"type": f"response.output_item.{stage}", "output_index": index, "item": fields}

    opening = [{"type": "response.created", "response": {**head, "status": "in_progress"}}]
    reasoning = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
    if reply.thinking or reply.ponders:
        opening.append(item("added", 0, **reasoning))
    text, closing = [], []
    if reply.thinking:
        if "reasoning.encrypted_content" in ask.body.get("include", ()):
            reasoning["encrypted_content"] = f"sealed for {ask.header('authorization')[-4:]}"
        opening.append(item("done", 0, **reasoning))
    if reply.pieces:
        message = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": []}
        place = {"item_id": message["id"], "output_index": 1, "content_index": 0, "logprobs": []}
        text = [item("added", 1, **message, status="in_progress")]
        text += [{"type": "response.output_text.delta", **place, "delta": piece} for piece in reply.pieces]
        whole = [{"type": "output_text", "text": "".join(reply.pieces), "annotations": []}]
        closing.append(item("done", 1, **message | {"content": whole}, status="completed"))
    for index, (call_id, name, arguments) in enumerate(calls, 2):
        call = {"type": "function_call", "id": f"fc_{number}x{index}", "call_id": call_id, "name": name}
        more = {"type": "response.function_call_arguments.delta", "item_id": call["id"], "output_index": index}
        closing += [item("added", index, **call, arguments=""), {**more, "delta": arguments}]
        closing.append(item("done", index, **call, arguments=arguments, status="completed"))
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    reason = {"length": "max_output_tokens", "filter": "content_filter"}.get(reply.end)
    status = "incomplete" if reason else "completed"
    ending = {**head, "status": status, "usage": usage, "incomplete_details": reason and {"reason": reason}}
    return opening, text, [*closing, {"type": f"response.{status}", "response": ending}]
