"""Reads the MCP servers' settings, in the `mcpServers` form that other clients use."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from dotenv import dotenv_values
from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    model_validator,
)

from turnkeeper.config.drafts import or_draft
from turnkeeper.core.errors import SetupError

FILE = "mcp.json"

RANDOM_LOOKING = re.compile(r"(?=[\w-]{0,200}\d)[\w-]{20}")  # as many keys are

_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL|COOKIE|(\b|_)PAT\b", re.IGNORECASE)
_PLAIN_HEADER = re.compile(r"accept|content-type|user-agent|version", re.IGNORECASE)


def _boolean_as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, bool) else value


def _words(value: Any) -> Any:
    return value.split() if isinstance(value, str) else value


class Entry(BaseModel):
    """One MCP server's settings."""

    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)

    type: str = ""
    command: str = ""
    args: tuple[str, ...] = Field((), repr=False)
    env: dict[str, Annotated[str, BeforeValidator(_boolean_as_text)]] = Field({}, repr=False)
    cwd: str = ""
    url: str = Field("", repr=False, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = Field({}, repr=False)
    trust: StrictBool | tuple[str, ...] = False
    # For a sign-in. The first three are only for a server that takes no app which was not registered with it.
    client_id: str = ""
    client_secret: str = Field("", repr=False)
    issuer: str = ""
    scopes: Annotated[tuple[str, ...], BeforeValidator(_words)] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either a command or a url")
        if self.url and not re.match(r"https?://[^\s/]+\S*$", self.url):
            raise ValueError("its url must begin with http:// or https://, and hold no space")
        kinds = ("", "stdio") if self.command else ("", "http", "streamablehttp")
        if re.sub("[-_]", "", self.type.lower()) not in kinds:
            raise ValueError(f"its type is {self.type!r}, but only stdio (a command) and http (a url) are supported")
        if not all(re.fullmatch(r"[ -~]*", part) for header in self.headers.items() for part in header):
            raise ValueError("a header holds a special character")
        if self.client_id and not self.issuer.startswith(("http://", "https://")):
            raise ValueError("its client_id needs an issuer, the address of the service that it was registered with")
        return self

    @property
    def may_sign_in(self) -> bool:
        """Whether OAuth is tried if the server asks for it. That would replace credentials which the entry gives."""
        has_password = re.match(r"https?://[^/?#]*@", self.url)
        return bool(self.url) and not has_password and "authorization" not in map(str.lower, self.headers)

    def trusts(self, tool: str) -> bool:
        return self.trust if isinstance(self.trust, bool) else tool in self.trust

    @property
    def secrets(self) -> Iterator[str]:
        """Yields the values that look like secrets. With every value, a folder's name would be masked everywhere."""
        pairs = [*self.env.items(), *re.findall(r"([\w-]+)=([^&\s]+)", " ".join([self.url, *self.args]))]
        pairs += (pair for pair in zip(self.args, self.args[1:], strict=False) if pair[0].startswith("--"))
        yield from (value for name, value in pairs if _SECRET_NAME.search(name) and not value.startswith(("/", "~")))
        if RANDOM_LOOKING.search(self.url):  # some services put the key into the path
            yield self.url
        if self.client_secret:
            yield self.client_secret
        for name, value in self.headers.items():
            if not _PLAIN_HEADER.search(name):
                yield value.strip().rpartition(" ")[2]  # without "Bearer"
        for value in (self.url, *self.args, *self.env.values()):
            yield from re.findall(r"://[^/\s:]*:([^@/\s]+)@", value) + re.findall(r'Bearer ([^\s"]+)', value)


def read(home: Path, configured: Mapping[str, Any], gateway_only: tuple[str, ...]) -> dict[str, Entry]:
    """Returns the servers that are not disabled. One in the settings replaces its namesake in the file."""
    found = {name: _entry(name, given, home, gateway_only) for name, given in {**in_file(home), **configured}.items()}
    return {name: entry for name, entry in found.items() if entry}


def secrets(home: Path, configured: Mapping[str, Any], gateway_only: tuple[str, ...]) -> list[str]:
    """Returns the servers' secrets. It skips a wrong entry, which `read` reports, so that masking always works."""
    found: list[str] = []
    listed = dict(configured)
    with suppress(SetupError):
        listed = in_file(home) | listed
    for name, given in listed.items():
        with suppress(SetupError):
            if entry := _entry(name, given, home, gateway_only):
                found += entry.secrets
    return found


def in_file(home: Path) -> dict[str, Any]:
    """Returns the servers of mcp.json, as they are written."""
    path = home / FILE
    try:
        data = path.read_bytes() if path.exists() else b""
        found = json.loads(data) if data.decode("utf-8-sig", "replace").strip() else {}
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read {path}: {getattr(error, 'strerror', error)}. Correct it.") from None
    if found == {}:
        return {}
    servers = found.get("mcpServers") if isinstance(found, dict) else None
    if not isinstance(servers, dict):
        raise SetupError(f'{path} must have the form {{"mcpServers": {{"NAME": {{...}}}}}}.')
    return servers


def checked(given: Mapping[str, Any], home: Path, gateway_only: tuple[str, ...]) -> Entry:
    """Returns a server's settings with their variables filled in. Raises `ValueError` with the cause."""
    variables = {**dotenv_values(or_draft(home / ".env"), encoding="utf-8-sig"), **os.environ}
    known = {key: given[key] for key in (*Entry.model_fields, "serverUrl", "httpUrl") if given.get(key) is not None}
    try:
        return Entry.model_validate(_expanded(known, variables, gateway_only))
    except ValidationError as error:
        fault = error.errors()[0]  # never its input, which may be a key
        cause = ": ".join([*map(str, fault["loc"][:1]), fault["msg"].removeprefix("Value error, ")])
        raise ValueError(cause) from None


def _entry(name: str, given: Any, home: Path, gateway_only: tuple[str, ...]) -> Entry | None:
    """Returns a server's checked settings, or None if it is disabled."""
    try:
        if not (isinstance(given, dict) and name.strip() and name.isprintable()):
            raise ValueError("it must be a name, with an object of settings")
        if given.get("disabled") in (True, "true") or given.get("enabled") in (False, "false"):
            return None
        return checked(given, home, gateway_only)
    except ValueError as error:
        fix = f"Correct it in {home / FILE} or config.toml."
        raise SetupError(f"The MCP server {name!r} is set wrongly: {error}. {fix}") from None


def _expanded(value: Any, variables: Mapping[str, str | None], gateway_only: tuple[str, ...]) -> Any:
    """Replaces each ${NAME} and ${NAME:-default} in a value, however deep it is."""

    def lookup(match: re.Match[str]) -> str:
        name = match["name"]
        if name.upper().startswith(gateway_only):
            raise ValueError(f"{name} is for the gateway alone")
        if (found := variables.get(name) or match["default"]) is None:
            raise ValueError(f"{name} is set neither in the environment nor in .env")
        return found

    if isinstance(value, dict):
        return {key: _expanded(one, variables, gateway_only) for key, one in value.items()}
    if isinstance(value, list):
        return [_expanded(one, variables, gateway_only) for one in value]
    return _VARIABLE.sub(lookup, value) if isinstance(value, str) else value
