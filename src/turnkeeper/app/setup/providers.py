"""Helps a person to choose a model: offers the providers, lists their models, and makes a test request."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import urlsplit

from pydantic import TypeAdapter, ValidationError

from turnkeeper.agents.builtin.models import advice, listing, refusals
from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.models.provider import Request
from turnkeeper.agents.builtin.responses import reading
from turnkeeper.app import storage, wiring
from turnkeeper.app.settings import load
from turnkeeper.app.setup import saving
from turnkeeper.config.endpoints import endpoints
from turnkeeper.config.providers import KNOWN
from turnkeeper.config.refusal import Refused
from turnkeeper.config.settings import EndpointSettings, Settings
from turnkeeper.config.values import Url
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.text import one_line
from turnkeeper.store.sign_ins import StoredSignIns

LIST_S = 15
PROBE_S = 5  # for finding out whether an address only lacks its /v1
LOAD_S = 20  # for a provider's library, on a slow machine

# Every turn offers tools, so the person should hear now of a model that takes none.
_NO_TOOLS = "(It takes no tools, so it can only chat.)"
_TOOL = {"name": "wait", "description": "Not needed here.", "parameters": {"type": "object", "properties": {}}}


@dataclass(frozen=True)
class Offer:
    """A provider, as the set-up shows it."""

    name: str
    label: str
    key: Literal["required", "optional", "none"]
    help: str
    has_key: bool = False
    url: str | None = None  # None if its address is fixed


_HELP = {
    "chatgpt": "First run `turnkeeper login chatgpt` on the gateway's machine. Then type a model's name.",
    "azure": "Give your resource's address and key, from https://ai.azure.com. The model's name is its deployment's.",
    "bedrock": "Give a Bedrock API key, or none to use this machine's AWS sign-in. The region is AWS_REGION's.",
    "ollama": "Start it with `ollama serve`, and fetch a model that can use tools, as with `ollama pull qwen3`.",
    "local": "Start LM Studio, llama.cpp, vLLM or the like, and give its address, which usually ends in /v1.",
}
_KEYS: dict[str, Literal["optional", "none"]] = {"chatgpt": "none", "bedrock": "optional", "ollama": "none"}


def offers(settings: Settings) -> list[Offer]:
    saved = endpoints(settings)
    found = [
        Offer(
            name,
            known.label,
            _KEYS.get(name, "required"),
            _HELP.get(name, f"Get a key at {known.keys_at}"),
            bool(saved[name].key),
            without_password(saved[name].url) if name in ("azure", "ollama") else None,
        )
        for name, known in KNOWN.items()
    ]
    local = saved.get("local") or Endpoint("openai", "http://localhost:1234/v1", "", "")
    label = "Another OpenAI-compatible server"
    return [*found, Offer("local", label, "optional", _HELP["local"], bool(local.key), without_password(local.url))]


async def names(provider: str, key: str, url: str) -> list[str]:
    """Returns the names of a provider's models."""
    settings = saving.preview(_changes(provider, key, url))
    async with _explaining(settings, provider, LIST_S):
        listed = await listing.names(endpoints(settings)[provider], time.time)
    return sorted({name for name in map(settings.mask.content, listed) if name.isprintable()})


async def choose(provider: str, key: str, url: str, name: str) -> tuple[str, str]:
    """Saves the model if it answers. Returns its whole name, and what it said."""
    values = _changes(provider, key, url)
    name = name.strip().removeprefix(f"{provider}:")
    if not name.isprintable() or name.split() != [name]:
        raise Refused("Give the model's name as its provider spells it, without spaces.", "name")
    model = values["TURNKEEPER_MODEL"] = f"{provider}:{name}"
    reply = await test(saving.preview(values), model)
    await asyncio.to_thread(saving.save, values)  # it may wait for another writer
    return model, reply


async def test(settings: Settings, model: str) -> str:
    """Makes a tiny real request, in the way that a turn makes one. Returns what the model said."""
    models = Models(endpoints(settings), wiring.timeouts(settings), time.time)
    if objection := models.objection(model):
        raise Refused(objection)
    request = Request(model, "Be brief.", ["Say hello."], [_TOOL], cache=False)
    async with AsyncExitStack() as stack:
        if model.startswith("chatgpt:"):
            models.sign_ins = StoredSignIns(stack.enter_context(storage.open_store()), settings.mask, time.time)
        stack.push_async_callback(models.close)
        async with _explaining(settings, model, settings.turnkeeper_model_timeout + LOAD_S):
            response = await refusals.complete(models, request, lambda _: None)
            if not (response.text.strip() or response.calls or response.cut_short):
                raise Failed(Failure(Kind.EMPTY))
    said = one_line(settings.mask.content(reading.meant(response, request.tools).text))
    return f"{said} {_NO_TOOLS}" if refusals.NO_TOOLS in response.adjustments else said


def _changes(provider: str, key: str, url: str) -> dict[str, str]:
    """Returns the settings to save for these answers. An empty answer keeps what is saved."""
    settings = load()
    key = key.strip()
    url = url.strip()
    choices = {offer.name: offer for offer in offers(settings)}
    if not (offer := choices.get(provider)):
        raise Refused(f"There is no such provider. Choose one of {', '.join(choices)}.", "provider")
    if offer.url is None and url:
        raise Refused(f"{offer.label} has a fixed address. For another, choose the provider local.", "url")
    url = _new_address(offer, url, endpoints(settings).get(provider))
    if offer.key == "required" and not key and (url or not offer.has_key):
        raise Refused(f"{offer.label} needs a key. {offer.help}", "key")
    url_name = _address_setting(provider, settings)
    key_name = _key_setting(provider, settings)
    if url:
        return {url_name: url, key_name: key}  # always together, so no key follows to another address
    return {key_name: key} if key else {}


def _new_address(offer: Offer, url: str, saved: Endpoint | None) -> str:
    """Returns the address to save, which is empty if the saved one stays."""
    if offer.url is None:
        return ""
    try:
        url = TypeAdapter(Url).validate_python(url or offer.url)
    except ValidationError:
        raise Refused("The address must begin with http:// or https://, and name a server.", "url") from None
    return "" if saved and url in (offer.url, saved.url) else url


def _address_setting(provider: str, settings: Settings) -> str:
    """Returns the setting in which a new address would win over the present one."""
    known = KNOWN.get(provider)
    own = settings.turnkeeper_endpoints.get(provider, EndpointSettings())
    if known and known.url_variable and not own.base_url:
        return known.url_variable
    return f"TURNKEEPER_ENDPOINTS__{provider.upper()}__BASE_URL"


def _key_setting(provider: str, settings: Settings) -> str:
    """Returns the setting in which a new key would win over the present one."""
    known = KNOWN.get(provider)
    own = settings.turnkeeper_endpoints.get(provider, EndpointSettings())
    if known and known.keys and not own.api_key:
        return known.keys[0]
    return f"TURNKEEPER_ENDPOINTS__{provider.upper()}__API_KEY"


@asynccontextmanager
async def _explaining(settings: Settings, model: str, seconds: float) -> AsyncIterator[None]:
    """Limits the time of its body, and turns a failure into a refusal with its fix. `model` may be a provider alone."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except (Failed, TimeoutError) as error:
        late = Failure(Kind.TRANSIENT, f"no answer within {seconds:g} s")
        failure = error.failure if isinstance(error, Failed) else late
        provider = model.partition(":")[0]
        endpoint = endpoints(settings)[provider]
        if isinstance(error, Failed) and await _lacks_v1(failure, endpoint):
            raise Refused(
                settings.mask(f"The address lacks /v1 at its end. Use {without_password(_with_v1(endpoint.url))}."),
                "url",
            ) from None
        if particular := advice.about_settings(failure, provider, endpoint):
            fix = _Fix(particular)
        else:
            fix = _fix(failure, provider, endpoint, model_is_named=":" in model)
        raise Refused(settings.mask(f"{failure.describe(model)}. {fix.advice}".strip()), fix.field) from None


async def _lacks_v1(failure: Failure, endpoint: Endpoint) -> bool:
    """Returns whether the server answers under /v1, and not at the address that was given.

    The failure alone cannot tell: a wrong model gets a 404 too, and some servers answer any address with a 200.
    """
    if not endpoint.is_like_openai or urlsplit(endpoint.url).path.endswith("/v1"):
        return False
    if failure.kind in (Kind.AUTH, Kind.QUOTA, Kind.RATE_LIMIT, Kind.SETUP):  # only the right address says those
        return False
    try:
        async with asyncio.timeout(PROBE_S):
            return not await _is_served(endpoint) and await _is_served(replace(endpoint, url=_with_v1(endpoint.url)))
    except TimeoutError:
        return False


async def _is_served(endpoint: Endpoint) -> bool:
    try:
        await listing.names(endpoint, time.time)
    except Failed as error:
        return error.failure.kind is Kind.AUTH
    return True


def _with_v1(url: str) -> str:
    address = urlsplit(url)
    return address._replace(path=f"{address.path.rstrip('/')}/v1").geturl()


@dataclass(frozen=True)
class _Fix:
    advice: str
    field: str | None = None  # the answer that is to blame, if one is


def _fix(failure: Failure, provider: str, endpoint: Endpoint, *, model_is_named: bool) -> _Fix:
    url = without_password(endpoint.url)
    hint = " (most end in /v1)" if endpoint.api == "openai" and url.count("/") == 2 else ""
    address = f"that {url} is the right address{hint}"
    match failure:
        case Failure(kind=Kind.AUTH) if endpoint.key:
            return _Fix("Copy the key again, or make a new one.", "key")
        case Failure(kind=Kind.AUTH):
            return _Fix("Give the key that the server was started with.", "key")
        case Failure(kind=Kind.SETUP):
            return _Fix("")
        case Failure(kind=Kind.QUOTA):
            return _Fix("Add credit or raise the limit with the provider.")
        case Failure(kind=Kind.RATE_LIMIT):
            return _Fix("Wait a minute, and try again.")
        case Failure(kind=Kind.TRANSIENT, status=0):
            return _Fix(f"Check that the server is running, and {address}.")
        case Failure(kind=Kind.TRANSIENT):
            return _Fix("The fault is the server's, so try again in a moment.")
        case _ if not model_is_named:
            return _Fix(f"Check {address}, or type the model's name.")
        case Failure(status=404 | 405):
            wrong_api = advice.wrong_api(provider, endpoint)
            return _Fix(f"Check the model's name, and {address}. {wrong_api}".strip(), "name")
        case _:
            return _Fix("Check the model's name, or choose another that can chat and use tools.", "name")


def without_password(url: str) -> str:
    """Returns an address without the password that it may hold."""
    return re.sub(r"^(\w+://)[^/]*@", r"\1", url)
