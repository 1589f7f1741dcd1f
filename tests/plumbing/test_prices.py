"""What a request costs. The figures are the providers' published ones for those models."""

import sys

import pytest

from turnkeeper.app import settings
from turnkeeper.app.prices import price_list
from turnkeeper.config.settings import home
from turnkeeper.core.errors import SetupError
from turnkeeper.core.record import Usage
from turnkeeper.core.text import dollars

AT = 1_770_000_000
SONNET = "anthropic:claude-sonnet-4-5"
SMALL = Usage(read=10_000, written=1000)


def prices(toml=""):
    home().mkdir(parents=True, exist_ok=True)
    (home() / "config.toml").write_text(toml)
    return price_list(settings.load())


def cost(model, usage=SMALL, toml=""):
    known = prices(toml)
    return known.cost(model, known.server(model), usage, AT)


@pytest.mark.parametrize(
    ("model", "usage", "expected"),
    [
        (SONNET, SMALL, 0.03 + 0.015),
        (SONNET, Usage(10_000, cached=6000, cache_written=3000), 0.003 + 0.0018 + 0.01125),
        (SONNET, Usage(300_000, written=1000), 1.8 + 0.0225),  # past 200,000 tokens, the rates are higher
        ("openai:gpt-5", SMALL, 0.0125 + 0.01),
        ("openrouter:anthropic/claude-sonnet-4.5", SMALL, 0.045),
        ("bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0", SMALL, 0.0495),
    ],
)
def test_a_listed_model(model, usage, expected):
    assert cost(model, usage) == pytest.approx(expected)


@pytest.mark.parametrize("model", ["anthropic:no-such-model", "openai:tts-1", "ollama:gpt-5", "claude"])
def test_a_model_without_a_price_for_tokens_is_unknown_and_not_free(model):
    assert cost(model) is None


def test_a_priced_name_at_another_address_is_unknown(monkeypatch):
    assert cost("openai:gpt-5", toml='openai_base_url = "https://models.example/v1"') is None
    monkeypatch.setitem(sys.modules, "genai_prices", None)  # a local server does not even load the library
    assert cost("openai:gpt-5", toml='openai_base_url = "http://localhost:8080/v1"') is None


def test_a_stated_price_comes_first():
    toml = f'[prices."{SONNET}"]\ninput = 1\noutput = 10\ncache_read = 0\n[prices.ollama]\ninput = 0\noutput = 0'
    assert cost(SONNET, Usage(10_000, 6000, 1000, 3000), toml) == pytest.approx(0.004 + 0.01)
    assert cost("ollama:qwen3:8b", toml=toml) == 0


def test_a_plan_is_not_priced_by_the_token():
    assert [prices().is_in_plan(model) for model in ("chatgpt:gpt-5", "openai:gpt-5")] == [True, False]


def test_the_stored_address_has_no_password():
    toml = '[endpoints.own]\nbase_url = "https://me:secret@models.example/v1"'
    assert prices(toml).server("own:any") == "https://models.example/v1"


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ('[prices."gpt-5"]\ninput = 1\noutput = 1', "must name provider:model"),
        ("[prices.ollama]\ninput = 1", "OUTPUT"),
        ("[prices.ollama]\ninput = -1\noutput = 1", "INPUT"),
        ("daily_cost = nan", "DAILY_COST"),
    ],
)
def test_a_wrong_price_is_refused(toml, words):
    with pytest.raises(SetupError, match=words):
        prices(toml)


def test_a_small_amount_does_not_read_as_nothing():
    amounts = [0, 0.00001, 0.0042, 0.05, 1234.567]
    assert list(map(dollars, amounts)) == ["$0.00", "under $0.0001", "$0.0042", "$0.05", "$1,234.57"]
