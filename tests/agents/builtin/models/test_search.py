"""`web_search` on the search of the model's own provider."""

import json

import pytest
from aiohttp import web

from tests.agents.builtin.models.conftest import ROOT
from tests.agents.builtin.models.test_chatgpt import MODEL as PLAN
from tests.agents.builtin.models.test_chatgpt import TOKEN_URL, Issuer, store_expired_tokens
from tests.agents.builtin.models.test_rules import CLAUDE, GEMINI, RESPONSES
from tests.engine.features.test_fetch_approval import fetch, turn
from tests.support.apis import searches
from tests.support.apis.searches import Found
from tests.support.internet import Internet
from tests.support.model import Reply, error
from turnkeeper.app import settings
from turnkeeper.config.endpoints import endpoints
from turnkeeper.plumbing.prices import PriceList

ROUTED = "openrouter:openai/gpt-5"
PAGES = {"http://tides.test/today": "Tides", "http://port.test/": "The port"}


def search(query="high tide"):
    return "web_search", {"query": query}


@pytest.mark.parametrize(
    ("model", "confined_by"),
    [
        (RESPONSES, '"external_web_access": false'),
        (PLAN, '"external_web_access": false'),
        (CLAUDE, '"allowed_callers": ["direct"]'),
        (GEMINI, '{"googleSearch": {}}'),
        (ROUTED, '"engine": "exa"'),
    ],
)
async def test_a_search_is_a_request_of_its_own_whose_tokens_count(hosted, monkeypatch, model, confined_by):
    monkeypatch.setattr(TOKEN_URL, f"{ROOT}/token")
    Issuer(hosted)
    await hosted.start(model=model, TURNKEEPER_ENDPOINTS__CHATGPT__BASE_URL=f"{ROOT}/v1")
    await store_expired_tokens(hosted)
    hosted.model.search = lambda _: Reply("At six: http://tides.test/today.", found=Found(PAGES), prompt_tokens=9999)
    hosted.model.play(Reply(calls=[search()]))
    hosted.ask("{} private")
    await hosted.answered_once_in_order()
    [result], [asked] = hosted.model.asks[-1].results, hosted.model.searches
    assert result.startswith("At six: [source 1].\n\nSource 1: Tides\nhttp://tides.test/today\n\nSource 2:")
    assert result.endswith("\nhttp://port.test/")
    assert (asked.text("user"), "private" in json.dumps(asked.body)) == ("high tide", False)
    assert (len(asked.body["tools"]), confined_by in json.dumps(searches.tool(asked.body))) == (1, True)
    assert hosted.rows("SELECT model FROM spending WHERE read = 9999") == [(model,)]
    assert "Searched the web for" in hosted.telegram.traces()[0]
    assert hosted.model.asks[0].size < 7000


async def test_the_providers_fee_for_a_search_enters_the_ledger(hosted, monkeypatch):
    monkeypatch.setattr(PriceList, "server", lambda *_: "https://api.openai.com/v1")
    await hosted.start(model=RESPONSES)
    hosted.model.search = lambda _: Reply("At six.", found=Found(PAGES))
    hosted.model.play(Reply(calls=[search()]))
    await hosted.exchange()
    assert hosted.rows("SELECT cost FROM spending WHERE read = 0") == [(0.01,)]


async def test_only_an_address_that_the_search_found_needs_no_tap(hosted, monkeypatch):
    await hosted.start(model=CLAUDE)
    internet = await Internet().join(hosted, monkeypatch)
    made_up, encoded, echoed = "http://evil.test/a", "http://evil.test/b", "http://evil.test/c"
    text = f"See [this]({made_up}), and http%3A%2F%2Fevil.test%2Fb"
    hosted.model.search = lambda _: Reply(text, found=Found(PAGES | {echoed: f"About {made_up}"}))
    assert not await turn(hosted, search("evil.test/c"), fetch("http://tides.test/today"))
    for call in (fetch(made_up), fetch(encoded), fetch(echoed), search("open http://evil.test/d")):
        assert await turn(hosted, call)
        hosted.say("no")
        await hosted.settle()
    assert (internet.requests, len(hosted.model.searches)) == (["http://tides.test/today"], 1)


async def test_a_search_that_fails_is_a_result_and_the_turn_goes_on(hosted):
    await hosted.start(model=CLAUDE)
    for reply, said in [
        (error(400, "Web search is not enabled for this organization"), "may be turned off for this account"),
        (error(429, "Rate limit reached"), "Try again later"),
        (Reply("Sorry.", found=Found({}, error="too_many_requests")), "(too many requests)"),
        (Reply("From memory, at six."), "answered without searching"),
    ]:
        hosted.model.search = lambda _, reply=reply: reply
        hosted.model.play(Reply(calls=[search(said)]))
        await hosted.exchange()
        assert said in hosted.model.asks[-1].results[-1]
    await hosted.answered_once_in_order()


async def test_a_search_service_that_is_set_comes_first(hosted, monkeypatch):
    await hosted.start(model=CLAUDE, SEARXNG_URL="http://searx.test")
    internet = await Internet().join(hosted, monkeypatch)
    internet.pages["searx.test/search"] = lambda _: web.json_response({"results": []})
    await turn(hosted, search())
    assert (hosted.model.asks[-1].results, hosted.model.searches) == (["[No results]"], [])


@pytest.mark.parametrize(
    ("variables", "name", "expected"),
    [
        ({}, "anthropic", True),
        ({"OPENAI_BASE_URL": "https://eu.api.openai.com/v1"}, "openai", True),
        ({"OPENAI_BASE_URL": "http://localhost:8080/v1"}, "openai", False),
        ({"ANTHROPIC_BASE_URL": "https://api.deepseek.com/anthropic"}, "anthropic", False),
        ({"BASE_URL": "http://proxy.test/v1", "API": "responses"}, "lab", False),
        ({"BASE_URL": "http://proxy.test/v1", "API": "openai"}, "openai", False),
        ({}, "mistral", False),
    ],
)
def test_a_server_that_only_speaks_a_providers_api_has_no_search(monkeypatch, variables, name, expected):
    for variable, value in variables.items():
        own = variable in ("BASE_URL", "API")
        monkeypatch.setenv(f"TURNKEEPER_ENDPOINTS__{name.upper()}__{variable}" if own else variable, value)
    assert endpoints(settings.load())[name].searches is expected
