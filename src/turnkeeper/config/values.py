"""The kinds of value that settings have, as people type them."""

import json
import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    SecretStr,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)
from pydantic_settings import NoDecode

from turnkeeper.core.text import zone

_GATEWAYS_OWN_PATHS = r"/(v1|ui|page|metrics|healthz|readyz|signin|mcp-sign-in)\b"


def _split_words(value: Any) -> Any:
    """Reads a list in any form that people type: `1, 2,` or `1 2` or `["1", "2"]`."""
    parts = value if isinstance(value, list | tuple) else [value]
    return [item for part in parts for item in re.split(r"""[\s,;"'\[\]]+""", str(part)) if item]


def _split_paths(value: Any) -> Any:
    """Reads a list of paths. They may hold spaces, so it is not split at those."""
    parts = re.split(r"[,;\n]", value.strip("[] ")) if isinstance(value, str) else value
    if not isinstance(parts, list | tuple):
        return parts
    return [path for part in parts if (path := str(part).strip(" \"'"))]


def _split_phrases(value: Any) -> Any:
    """Reads a list that is split only at commas and line ends, since commands hold spaces and quotes of their own."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith('["'):
        return json.loads(value)
    return [phrase for part in re.split(r"[,\n]", value) if (phrase := part.strip())]


def _zone(value: str) -> str:
    return zone(value).key if value else ""


def _numeric_id(value: str) -> str:
    if not re.fullmatch(r"[0-9]+", value):
        raise ValueError(f"{value!r} is not a numeric id (the bot tells a stranger theirs)")
    return str(int(value))


def _url(value: str) -> str:
    try:
        return str(TypeAdapter(HttpUrl).validate_python(value)).rstrip("/")
    except ValidationError:
        raise ValueError("it must be an address that begins with http:// or https://") from None


def _origin(value: str) -> str:
    if not re.fullmatch(r"https?://[^/?#@]+", value):
        raise ValueError("it must have no path, as in https://chat.example.org")
    return value


def _key(value: SecretStr) -> SecretStr:
    key = value.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise ValueError("it holds a space or a special character; copy it again")
    return SecretStr(key)


def secret_like(pattern: str, in_words: str) -> AfterValidator:
    """Returns a check that a secret, if it is set, matches the pattern."""

    def check(value: SecretStr) -> SecretStr:
        if value and not re.fullmatch(pattern, value.get_secret_value()):
            raise ValueError(f"it should be {in_words}")
        return value

    return AfterValidator(check)


def webhook_path(default: str) -> AfterValidator:
    """Returns a check that a webhook's address has a path of its own, since that path is served without the token."""

    def check(value: str) -> str:
        url = urlsplit(value)
        if re.match(_GATEWAYS_OWN_PATHS, url.path) or not re.fullmatch(r"[\w/.:-]*", url.path):
            raise ValueError(f"it needs a plain path of its own, such as {default}")
        return value if url.path else url._replace(path=default).geturl()

    return AfterValidator(check)


Lower = BeforeValidator(lambda value: str(value).strip().lower())
Listed = BeforeValidator(_split_words)

Url = Annotated[str, AfterValidator(_url)]
Origin = Annotated[Url, AfterValidator(_origin)]
Key = Annotated[SecretStr, AfterValidator(_key)]
Name = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]
Names = Annotated[tuple[str, ...], NoDecode, Listed]
NumericIds = Annotated[tuple[Annotated[str, AfterValidator(_numeric_id)], ...], NoDecode, Listed]
Paths = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_paths)]
Phrases = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_phrases)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Zone = Annotated[str, AfterValidator(_zone)]
DatabaseUrl = Annotated[
    SecretStr, secret_like(r"postgres(ql)?(\+psycopg)?://.*", "a URL that begins with postgresql://")
]
