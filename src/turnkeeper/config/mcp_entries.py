"""The servers' settings, in the `mcpServers` form that other clients use."""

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

from turnkeeper.core.errors import SetupError

FILE = "mcp.json"

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL|COOKIE|(\b|_)PAT\b", re.IGNORECASE)
_PLAIN_HEADER = re.compile(r"accept|content-type|user-agent|version", re.IGNORECASE)


def _spelt(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, bool) else value


class Entry(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)

    type: str = ""
    command: str = ""
    args: tuple[str, ...] = Field((), repr=False)
    env: dict[str, Annotated[str, BeforeValidator(_spelt)]] = Field({}, repr=False)
    cwd: str = ""
    url: str = Field("", repr=False, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = Field({}, repr=False)
    trust: StrictBool | tuple[str, ...] = False

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either a command or a url")
        if self.url and not re.match(r"https?://[^\s/]+\S*$", self.url):
            raise ValueError("its url must begin with http:// or https://, and hold no space")
        kinds = ("", "stdio") if self.command else ("", "http", "streamablehttp")
        if re.sub("[-_]", "", self.type.lower()) not in kinds:
            raise ValueError(f"its type is {self.type!r}, but only stdio (a command) and http (a url) are supported")
        if not all(re.fullmatch(r"[ -~]*", part) for header in self.headers.items() for part in header):
            raise ValueError("a header holds a special character")
        return self

    def trusts(self, tool: str) -> bool:
        return self.trust if isinstance(self.trust, bool) else tool in self.trust

    @property
    def secrets(self) -> Iterator[str]:
        """Not every value, or a folder's name would be masked wherever it appears."""
        pairs = [*self.env.items(), *re.findall(r"([\w-]+)=([^&\s]+)", " ".join([self.url, *self.args]))]
        pairs += (pair for pair in zip(self.args, self.args[1:], strict=False) if pair[0].startswith("--"))
        yield from (value for name, value in pairs if _SECRET_NAME.search(name) and not value.startswith(("/", "~")))
        for name, value in self.headers.items():
            if not _PLAIN_HEADER.search(name):
                yield value.strip().rpartition(" ")[2]  # without "Bearer"
        for value in (self.url, *self.args, *self.env.values()):
            yield from re.findall(r"://[^/\s:]*:([^@/\s]+)@", value) + re.findall(r'Bearer ([^\s"]+)', value)


def read(home: Path, configured: Mapping[str, Any]) -> dict[str, Entry]:
    """Those that are not disabled. One in the settings replaces its namesake in the file."""
    found = {name: _entry(name, given, home) for name, given in {**_file(home / FILE), **configured}.items()}
    return {name: entry for name, entry in found.items() if entry}


def secrets(home: Path, configured: Mapping[str, Any]) -> list[str]:
    """Masking must work even while an entry is wrong, which `read` reports."""
    found: list[str] = []
    listed = dict(configured)
    with suppress(SetupError):
        listed = _file(home / FILE) | listed
    for name, given in listed.items():
        with suppress(SetupError):
            found += entry.secrets if (entry := _entry(name, given, home)) else ()
    return found


def _file(path: Path) -> dict[str, Any]:
    try:
        data = path.read_bytes() if path.exists() else b""
        found = json.loads(data) if data.decode("utf-8-sig", "replace").strip() else {}
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read {path}: {getattr(error, 'strerror', error)}. Correct it.") from None
    servers = found.get("mcpServers", None if found else {}) if isinstance(found, dict) else None
    if not isinstance(servers, dict):
        raise SetupError(f'{path} must have the form {{"mcpServers": {{"NAME": {{...}}}}}}.')
    return servers


def _entry(name: str, given: Any, home: Path) -> Entry | None:
    try:
        if not (isinstance(given, dict) and name.strip() and name.isprintable()):
            raise ValueError("it must be a name, with an object of settings")
        if given.get("disabled") in (True, "true") or given.get("enabled") in (False, "false"):
            return None
        variables = {**dotenv_values(home / ".env", encoding="utf-8-sig"), **os.environ}
        known = {key: given[key] for key in (*Entry.model_fields, "serverUrl", "httpUrl") if given.get(key) is not None}
        return Entry.model_validate(_expanded(known, variables))
    except ValidationError as error:
        fault = error.errors()[0]  # never its input, which may be a key
        cause = ": ".join([*map(str, fault["loc"][:1]), fault["msg"].removeprefix("Value error, ")])
    except ValueError as error:
        cause = str(error)
    raise SetupError(f"The MCP server {name!r} is set wrongly: {cause}. Correct it in {home / FILE} or config.toml.")


def _expanded(value: Any, variables: Mapping[str, str | None]) -> Any:
    def lookup(match: re.Match[str]) -> str:
        if match[1].upper().startswith(("TURNKEEPER_TOKEN", "TELEGRAM_BOT_TOKEN")):
            raise ValueError(f"{match[1]} is for the gateway alone")
        if (found := variables.get(match[1]) or match[2]) is None:
            raise ValueError(f"{match[1]} is set neither in the environment nor in .env")
        return found

    if isinstance(value, dict):
        return {key: _expanded(one, variables) for key, one in value.items()}
    if isinstance(value, list):
        return [_expanded(one, variables) for one in value]
    return _VARIABLE.sub(lookup, value) if isinstance(value, str) else value
