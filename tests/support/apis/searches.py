"""The providers' own web searches, in the shapes of their SDKs' types."""

from dataclasses import dataclass

from tests.support.apis import chat, claude, gemini, responses

_OPENAI_FIELDS = {"type", "filters", "search_context_size", "user_location", "external_web_access"}
_CLAUDE_FIELDS = {"type", "name", "max_uses", "allowed_domains", "blocked_domains", "user_location", "allowed_callers"}


@dataclass
class Found:
    """What a search finds. The model's text cites the first page."""

    pages: dict  # each title, by its address
    error: str = ""  # one of Anthropic's codes


def tool(body):
    """Returns the search among the request's tools, if there is one."""
    return next(
        (one for one in body.get("tools", ()) if "web_search" in one.get("type", "") or "googleSearch" in one), None
    )


def refusal(ask):
    search = tool(ask.body)
    if ask.api is responses and (unknown := search.keys() - _OPENAI_FIELDS):
        return responses._error(400, f"Unknown parameter: 'tools[0].{min(unknown)}'.")
    if ask.api is claude and (unknown := search.keys() - _CLAUDE_FIELDS):
        return claude._error(f"tools.0.{min(unknown)}: Extra inputs are not permitted")
    if ask.api is gemini and len(ask.body["tools"]) > 1 and not ask.model.startswith("gemini-3"):
        return gemini._error("Tool use with function calling is unsupported")
    if ask.api is chat and search["type"] != "openrouter:web_search":
        return chat._error("tools[0].type: only function is supported")
    return None


def add(ask, found, opening, text, closing):
    """Adds the search to the three parts of a stream."""
    {responses: _openai, claude: _claude, gemini: _gemini, chat: _openrouter}[ask.api](
        ask, found, opening, text, closing
    )


def _openai(ask, found, opening, text, closing):
    action = {"type": "search", "query": ask.text("user")}
    if "web_search_call.action.sources" in ask.body.get("include", ()):
        action["sources"] = [{"type": "url", "url": url} for url in found.pages]
    call = {"type": "web_search_call", "id": "ws_1", "action": action}
    for stage, status in (("added", "in_progress"), ("done", "failed" if found.error else "completed")):
        opening.append({"type": f"response.output_item.{stage}", "output_index": 0, "item": call | {"status": status}})
    if not found.error:  # the last event repeats the output
        closing[-1]["response"]["output"] = [call | {"status": "completed"}]
    place = {name: text[-1][name] for name in ("item_id", "output_index", "content_index")}
    for url, title in list(found.pages.items())[:1]:
        note = {"type": "url_citation", "url": url, "title": title, "start_index": 0, "end_index": 1}
        text.append(
            {"type": "response.output_text.annotation.added", **place, "annotation_index": 0, "annotation": note}
        )
    whole = closing[0]["item"]["content"][0]["text"]
    text.append({"type": "response.output_text.done", **place, "text": whole, "logprobs": []})


def _claude(ask, found, opening, text, closing):
    pages = [
        {"type": "web_search_result", "url": url, "title": title, "encrypted_content": "sealed"}
        for url, title in found.pages.items()
    ]
    content = {"type": "web_search_tool_result_error", "error_code": found.error} if found.error else pages
    use = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
    result = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": content}
    for index, block in enumerate((use, result), 8):
        opening.insert(-1, {"type": "content_block_start", "index": index, "content_block": block})
        opening.insert(-1, {"type": "content_block_stop", "index": index})
    for url, title in list(found.pages.items())[:1]:
        cited = {"url": url, "title": title, "cited_text": "A passage", "encrypted_index": "sealed"}
        delta = {"type": "citations_delta", "citation": {"type": "web_search_result_location", **cited}}
        text.insert(0, {"type": "content_block_delta", "index": 1, "delta": delta})


def _gemini(ask, found, opening, text, closing):
    closing[-1]["candidates"][0]["groundingMetadata"] = {
        "webSearchQueries": [ask.text("user")],
        "groundingChunks": [{"web": {"uri": url, "title": title}} for url, title in found.pages.items()],
    }


def _openrouter(ask, found, opening, text, closing):
    text[-1]["choices"][0]["delta"]["annotations"] = [
        {"type": "url_citation", "url_citation": {"url": url, "title": title, "start_index": 0, "end_index": 0}}
        for url, title in found.pages.items()
    ]
