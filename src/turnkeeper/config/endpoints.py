"""Works out the address, the key and the API of each model server that the settings name."""

import os
import re
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from turnkeeper.config.providers import KNOWN, KnownProvider
from turnkeeper.config.settings import EndpointSettings, Settings
from turnkeeper.config.sources import Sources
from turnkeeper.core.endpoint import Endpoint, ModelApi
from turnkeeper.core.errors import SetupError

_BY_ADDRESS = KnownProvider("", "openai", "", ())  # stands in for a server that is known only by its address


@dataclass(frozen=True)
class _Found:
    value: str
    setting: str  # that holds the value or should, in words for a message


def endpoints(settings: Settings) -> dict[str, Endpoint]:
    sources = Sources()
    return {name: _endpoint(name, settings, sources) for name in (*KNOWN, *settings.turnkeeper_endpoints)}


def _endpoint(name: str, settings: Settings, sources: Sources) -> Endpoint:
    known = KNOWN.get(name, _BY_ADDRESS)
    own = settings.turnkeeper_endpoints.get(name, EndpointSettings())
    if name not in KNOWN and not own.base_url:
        raise SetupError(
            f"The endpoint {name} has no address. Set {sources.of_endpoint(name, 'base_url', is_set=False)}."
        )
    url = _address(name, known, own, settings, sources)
    api = _api(known, own, url.value)
    key = _key(name, known, own, settings, sources)
    options = own.model_dump(mode="json")["options"]  # TOML has dates
    region = settings.aws_region or settings.aws_default_region or None
    endpoint = Endpoint(
        api, _completed(api, url.value), key.value, key.setting, options, url_setting=url.setting, region=region
    )
    searches = known.searches and _is_the_provider(known, own, endpoint)
    return replace(endpoint, headers=_headers(endpoint, settings), searches=searches)


def _is_the_provider(known: KnownProvider, own: EndpointSettings, endpoint: Endpoint) -> bool:
    """An endpoint with a provider's name is that provider. A variable such as ANTHROPIC_BASE_URL can be any server."""
    at_its_host = f".{urlsplit(endpoint.url).hostname}".endswith(f".{urlsplit(known.url).hostname}")
    return endpoint.api == known.api and (bool(own.base_url) or at_its_host)


def _address(name: str, known: KnownProvider, own: EndpointSettings, settings: Settings, sources: Sources) -> _Found:
    if own.base_url:
        return _Found(own.base_url, sources.of_endpoint(name, "base_url", is_set=True))
    if not known.url_variable:
        return _Found(known.url, "")
    url = getattr(settings, known.url_variable.lower()) or ""
    if url and url == known.url:
        return _Found(url, "")
    return _Found(url, sources.of_setting(known.url_variable, is_set=bool(url)))


def _key(name: str, known: KnownProvider, own: EndpointSettings, settings: Settings, sources: Sources) -> _Found:
    if own.api_key:
        return _Found(own.api_key.get_secret_value(), sources.of_endpoint(name, "api_key", is_set=True))
    for variable in known.keys:
        if key := getattr(settings, variable.lower()).get_secret_value():
            return _Found(key, sources.of_setting(variable, is_set=True))
    if known.keys:
        return _Found("", sources.of_setting(known.keys[0], is_set=False))
    return _Found("", sources.of_endpoint(name, "api_key", is_set=False))


def _api(known: KnownProvider, own: EndpointSettings, url: str) -> ModelApi:
    if own.api:
        return "azure" if (known.api, own.api) == ("azure", "responses") else own.api
    address = urlsplit(url)
    if known.api == "chatgpt" and own.api_key:  # a plan takes no key, so this is some server of that name
        return "openai"
    if known.compatible_path and re.search(known.compatible_path, address.path):
        return "openai"
    # People point OPENAI_BASE_URL at any server, and most speak only Chat Completions.
    if known.api == "responses" and not own.base_url and not (address.hostname or "").endswith("api.openai.com"):
        return "openai"
    return known.api


def _completed(api: ModelApi, url: str) -> str:
    """Returns the address that the client needs, given either form that the provider's own pages show."""
    address = urlsplit(url)
    if api == "azure" and url and not address.path.endswith("/v1"):
        root = re.sub(r"/openai(/.*)?$", "", address.path.rstrip("/"))
        return address._replace(path=f"{root}/openai/v1", query="").geturl()
    if api in ("groq", "mistral") and not address.path:
        return url + urlsplit(KNOWN[api].url).path
    return url.removesuffix("/v1beta") if api == "google" else url


def _headers(endpoint: Endpoint, settings: Settings) -> dict[str, str]:
    """Returns the extra headers, from the variables that the providers' own SDKs read."""
    if endpoint.api == "anthropic":
        named = {"anthropic-workspace-id": settings.anthropic_workspace_id}
        custom = "ANTHROPIC_CUSTOM_HEADERS"
    elif endpoint.is_like_openai:
        variables = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
        named = {name: os.environ.get(each, "") for name, each in variables.items()}
        custom = "OPENAI_CUSTOM_HEADERS"
    else:
        return {}
    lines = (line.partition(":") for line in os.environ.get(custom, "").splitlines())
    own = {name.strip(): value.strip() for name, colon, value in lines if colon}
    return {name: value for name, value in named.items() if value} | own
