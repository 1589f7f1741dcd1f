"""The model servers that the settings name."""

import os
import re
from dataclasses import replace
from urllib.parse import urlsplit

from turnkeeper.config.providers import KNOWN, Known
from turnkeeper.config.settings import EndpointSettings, Settings
from turnkeeper.config.sources import Sources
from turnkeeper.core.endpoint import Endpoint, ModelApi
from turnkeeper.core.errors import SetupError

_BY_ADDRESS = Known("", "openai", "", ())


def endpoints(settings: Settings) -> dict[str, Endpoint]:
    sources = Sources()
    return {name: _endpoint(name, settings, sources) for name in (*KNOWN, *settings.turnkeeper_endpoints)}


def _endpoint(name: str, settings: Settings, sources: Sources) -> Endpoint:
    known, own = KNOWN.get(name, _BY_ADDRESS), settings.turnkeeper_endpoints.get(name, EndpointSettings())
    if name not in KNOWN and not own.base_url:
        raise SetupError(
            f"The endpoint {name} has no address. Set {sources.of_endpoint(name, 'base_url', is_set=False)}."
        )
    url, url_setting = _address(name, known, own, settings, sources)
    api = _api(known, own, url)
    key, key_setting = _key(name, known, own, settings, sources)
    options = own.model_dump(mode="json")["options"]  # TOML has dates
    region = settings.aws_region or settings.aws_default_region or None
    endpoint = Endpoint(api, _completed(api, url), key, key_setting, options, url_setting=url_setting, region=region)
    return replace(endpoint, headers=_headers(endpoint, settings))


def _address(name: str, known: Known, own: EndpointSettings, settings: Settings, sources: Sources) -> tuple[str, str]:
    """Returns the address, and the setting that holds it or should."""
    if own.base_url:
        return own.base_url, sources.of_endpoint(name, "base_url", is_set=True)
    if not known.url_variable:
        return known.url, ""
    url = getattr(settings, known.url_variable.lower()) or ""
    if url and url == known.url:
        return url, ""
    return url, sources.of_setting(known.url_variable, is_set=bool(url))


def _key(name: str, known: Known, own: EndpointSettings, settings: Settings, sources: Sources) -> tuple[str, str]:
    """Returns the key, and the setting that holds it or should."""
    if own.api_key:
        return own.api_key.get_secret_value(), sources.of_endpoint(name, "api_key", is_set=True)
    for variable in known.keys:
        if key := getattr(settings, variable.lower()).get_secret_value():
            return key, sources.of_setting(variable, is_set=True)
    if known.keys:
        return "", sources.of_setting(known.keys[0], is_set=False)
    return "", sources.of_endpoint(name, "api_key", is_set=False)


def _api(known: Known, own: EndpointSettings, url: str) -> ModelApi:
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
    """Takes an address in either form that its provider's own pages show."""
    address = urlsplit(url)
    if api == "azure" and url and not address.path.endswith("/v1"):
        root = re.sub(r"/openai(/.*)?$", "", address.path.rstrip("/"))
        return address._replace(path=f"{root}/openai/v1", query="").geturl()
    if api in ("groq", "mistral") and not address.path:
        return url + urlsplit(KNOWN[api].url).path
    return url.removesuffix("/v1beta") if api == "google" else url


def _headers(endpoint: Endpoint, settings: Settings) -> dict[str, str]:
    """Reads the variables that the providers' own SDKs read."""
    if endpoint.api == "anthropic":
        named, custom = {"anthropic-workspace-id": settings.anthropic_workspace_id}, "ANTHROPIC_CUSTOM_HEADERS"
    elif endpoint.is_like_openai:
        variables = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
        named, custom = {name: os.environ.get(each, "") for name, each in variables.items()}, "OPENAI_CUSTOM_HEADERS"
    else:
        return {}
    lines = (line.partition(":") for line in os.environ.get(custom, "").splitlines())
    own = {name.strip(): value.strip() for name, colon, value in lines if colon}
    return {name: value for name, value in named.items() if value} | own
