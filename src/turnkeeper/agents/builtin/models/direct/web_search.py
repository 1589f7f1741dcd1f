"""Asks for a provider's own web search, and reads what it found.

The request holds the query and nothing of the conversation. It has no function tools, which Gemini before its third
generation refuses beside a search.

A query may be an injected order to open some address, in words that no pattern would catch. So each provider is given
a search that reads an index, and in which the model cannot open a page of its choice.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from pydantic_ai.messages import ModelResponse, NativeToolReturnPart, TextPart, WebCitationSource
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.settings import ModelSettings

from turnkeeper.agents.builtin.models.direct import messages
from turnkeeper.agents.builtin.models.provider import Findings, Request, Source
from turnkeeper.core.endpoint import ModelApi

SEARCHES = 3  # for one query, where the provider takes a limit

_INSTRUCTIONS = (
    "The message is a query for a web search. Always search for it, and never answer from memory. "
    "Report what you found in at most 250 words, with dates and figures, and cite your sources."
)


def request(name: str, query: str) -> Request:
    return Request(name, _INSTRUCTIONS, [query], cache=False)


def with_search(parameters: ModelRequestParameters, api: ModelApi) -> ModelRequestParameters:
    match api:
        case "responses" | "chatgpt":
            tool = WebSearchTool(external_web_access=False)
        case "openrouter":  # whose default is the model's maker's search, with that one's own defaults
            tool = WebSearchTool(max_uses=SEARCHES, provider_settings={"openrouter": {"engine": "exa"}})
        case "anthropic":
            tool = WebSearchTool(max_uses=SEARCHES)
        case _:
            tool = WebSearchTool()
    return replace(parameters, native_tools=[tool])


def with_sources(chosen: ModelSettings) -> ModelSettings:
    """Asks for the pages that were found. Claude is kept from searching by code, whose results have no citations."""
    more = {"openai_include_web_search_sources": True, "anthropic_web_tools_allowed_callers": ["direct"]}
    return cast(ModelSettings, {**chosen, **more})


def findings(response: ModelResponse) -> Findings:
    results = [part.content for part in response.parts if isinstance(part, NativeToolReturnPart)]
    # OpenRouter shows its search only by these.
    annotations = [one.get("url_citation") for one in (response.provider_details or {}).get("annotations", ())]
    by_url: dict[str, Source] = {}
    for source in (*_cited(response), *(one for result in (*results, annotations) for one in _listed(result))):
        by_url.setdefault(source.url, source)
    faults = [fault for result in results if (fault := _fault(result))]
    fault = ""
    if not by_url and len(faults) == len(results):
        fault = faults[0] if faults else "the model answered without searching"
    said = messages.from_library(response, cut_short=False)
    billed = getattr(response.usage, "web_searches", 0)  # the library sets this only if there were any
    return Findings(said.text, tuple(by_url.values()), said.usage, fault, billed)


def _cited(response: ModelResponse) -> Iterator[Source]:
    citations = (one for part in response.parts if isinstance(part, TextPart) for one in part.citations or ())
    for citation in citations:
        yield from (Source(one.url, one.title or "") for one in citation.sources if isinstance(one, WebCitationSource))


def _listed(result: Any) -> Iterator[Source]:
    """Yields the pages in one search's result, which is a list of them or has one as its `sources`."""
    pages = result.get("sources") if isinstance(result, dict) else result
    for page in pages if isinstance(pages, list) else ():
        if isinstance(page, dict) and (url := page.get("url") or page.get("uri")):
            yield Source(str(url), str(page.get("title") or ""))


def _fault(result: Any) -> str:
    """Returns why one search failed, if it did. The providers say that inside a response that succeeds."""
    match result:
        case {"error_code": str(code)}:
            return code.replace("_", " ")
        case {"status": "failed"}:
            return "the provider gave no reason"
    return ""
