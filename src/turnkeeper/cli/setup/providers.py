"""The choice of a model: the providers on offer, their lists of models, and the test request."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from turnkeeper.agents.builtin.models import Models
from turnkeeper.agents.builtin.provider import Endpoint, Provider, Request
from turnkeeper.cli.endpoints import endpoints
from turnkeeper.cli.settings import Settings, load
from turnkeeper.cli.setup import saving
from turnkeeper.cli.setup.saving import Refused
from turnkeeper.cli.values import Url
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.text import Mask, one_line

LIST_S = 15
TEST_TOKENS = 1000  # a reasoning model thinks before its few words

# Every turn offers tools, so a model that takes none should fail now.
_TOOL = {"name": "wait", "description": "Not needed here.", "parameters": {"type": "object", "properties": {}}}


@dataclass(frozen=True)
class Offer:
    name: str
    label: str
    key: Literal["required", "optional", "none"]
    help: str
    has_key: bool = False
    url: str | None = None  # if the person may change it


_HOSTED = (
    ("anthropic", "Anthropic", "https://console.anthropic.com/settings/keys"),
    ("openai", "OpenAI", "https://platform.openai.com/api-keys"),
    ("openrouter", "OpenRouter", "https://openrouter.ai/keys"),
)
_OLLAMA = "Start it with `ollama serve`, and fetch a model that can use tools, as with `ollama pull qwen3`."
_LOCAL = "Start LM Studio, llama.cpp, vLLM or the like, and give its address, which usually ends in /v1."


def offers(settings: Settings) -> list[Offer]:
    saved = endpoints(settings)
    local = saved.get("local") or Endpoint("openai", "http://localhost:1234/v1", "", "")
    return [
        *(Offer(name, label, "required", f"Get a key at {at}", bool(saved[name].key)) for name, label, at in _HOSTED),
        Offer("ollama", "Ollama", "none", _OLLAMA, bool(saved["ollama"].key), _shown(saved["ollama"].url)),
        Offer("local", "Another OpenAI-compatible server", "optional", _LOCAL, bool(local.key), _shown(local.url)),
    ]


async def names(provider: str, key: str, url: str) -> list[str]:
    settings = saving.preview(_changes(provider, key, url))
    async with _reaching(settings, provider, LIST_S) as client:
        return sorted(
            {name for name in map(Mask(settings.secrets).content, await client.names()) if name.isprintable()}
        )


async def choose(provider: str, key: str, url: str, name: str) -> tuple[str, str]:
    """Saves the model if it answers. Returns its whole name, and what it said."""
    values, name = _changes(provider, key, url), name.strip().removeprefix(f"{provider}:")
    if not name.isprintable() or name.split() != [name]:
        raise Refused("Give the model's name as its provider spells it, without spaces.", "name")
    model = values["TURNKEEPER_MODEL"] = f"{provider}:{name}"
    reply = await test(saving.preview(values), model)
    saving.save(values)
    return model, reply


async def test(settings: Settings, model: str) -> str:
    """A tiny real request. Returns what the model said."""
    if objection := _models(settings, 0).objection(model):
        raise Refused(objection)
    request = Request(model.partition(":")[2], "Be brief.", ["Say hello."], [_TOOL], TEST_TOKENS, cache=False)
    async with _reaching(settings, model, settings.turnkeeper_model_timeout) as client:
        response = await client.complete(request, lambda _: None)
        if not (response.text.strip() or response.calls or response.cut_short):
            raise Failed(Failure(Kind.EMPTY))
    return one_line(Mask(settings.secrets).content(response.text))


def _changes(provider: str, key: str, url: str) -> dict[str, str]:
    """The settings to save for these answers. An empty answer keeps what is saved."""
    settings, key, url = load(), key.strip(), url.strip()
    choices = {offer.name: offer for offer in offers(settings)}
    if not (offer := choices.get(provider)):
        raise Refused(f"There is no such provider. Choose one of {', '.join(choices)}.", "provider")
    own = f"TURNKEEPER_ENDPOINTS__{provider.upper()}__"
    if offer.url is None:
        if url:
            raise Refused(f"{offer.label} has a fixed address. For another, choose the provider local.", "url")
        if not key and not offer.has_key:
            raise Refused(f"{offer.label} needs a key. {offer.help}", "key")
        endpoint = settings.turnkeeper_endpoints.get(provider)  # a key of its own would win over the usual one
        return {f"{own}API_KEY" if endpoint and endpoint.api_key else f"{provider.upper()}_API_KEY": key} if key else {}
    try:
        url = TypeAdapter(Url).validate_python(url or offer.url)
    except ValidationError:
        raise Refused("The address must begin with http:// or https://, and name a server.", "url") from None
    if (saved := endpoints(settings).get(provider)) and url in (offer.url, saved.url):
        if not key:
            return {}
        url = saved.url
    return {f"{own}BASE_URL": url, f"{own}API_KEY": key}  # always together, so no key follows to another address


def _models(settings: Settings, seconds: float) -> Models:
    return Models(endpoints(settings), seconds, time.time)


@asynccontextmanager
async def _reaching(settings: Settings, model: str, seconds: float) -> AsyncIterator[Provider]:
    """`model` may be a provider alone. The time limit is on the whole exchange."""
    models = _models(settings, seconds)
    try:
        client = await models.provider(model)
        async with asyncio.timeout(seconds):
            yield client
    except (Failed, TimeoutError) as error:
        late = Failure(Kind.TRANSIENT, f"no answer within {seconds:g} s")
        failure = error.failure if isinstance(error, Failed) else late
        field, fix = _fix(failure, endpoints(settings)[model.partition(":")[0]], named=":" in model)
        raise Refused(Mask(settings.secrets)(f"{failure.describe(model)}. {fix}"), field) from None
    finally:
        await models.close()


def _fix(failure: Failure, endpoint: Endpoint, *, named: bool) -> tuple[str | None, str]:
    url = _shown(endpoint.url)
    address = f"that {url} is the right address" + (" (most end in /v1)" if url.count("/") == 2 else "")
    match failure:
        case Failure(kind=Kind.AUTH) if endpoint.key:
            return "key", "Copy the key again, or make a new one."
        case Failure(kind=Kind.AUTH):
            return "key", "Give the key that the server was started with."
        case Failure(kind=Kind.QUOTA):
            return None, "Add credit or raise the limit with the provider."
        case Failure(kind=Kind.RATE_LIMIT):
            return None, "Wait a minute, and try again."
        case Failure(kind=Kind.TRANSIENT, status=0):
            return None, f"Check that the server is running, and {address}."
        case Failure(kind=Kind.TRANSIENT):
            return None, "The fault is the server's, so try again in a moment."
        case _ if not named:
            return None, f"Check {address}, or type the model's name."
        case Failure(status=404 | 405):
            return "name", f"Check the model's name, and {address}."
        case _:
            return "name", "Check the model's name, or choose another that can chat and use tools."


def _shown(url: str) -> str:
    """Without a password."""
    return re.sub(r"^(\w+://)[^/]*@", r"\1", url)
