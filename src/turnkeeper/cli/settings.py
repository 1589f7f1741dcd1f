"""The settings, from the environment, then `.env`, then `config.toml` in the home folder."""

import json
import os
import re
import tomllib
from difflib import get_close_matches
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv.parser import parse_stream
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from turnkeeper.core.errors import SetupError
from turnkeeper.core.hosted import BUILTIN
from turnkeeper.core.states import Mode
from turnkeeper.core.text import zone

PREFIX = "turnkeeper_"


def _items(value: Any) -> Any:
    """A list as people type it: `1, 2,` or `1 2` or `["1", "2"]`."""
    parts = value if isinstance(value, list | tuple) else [value]
    return [item for part in parts for item in re.split(r"""[\s,;"'\[\]]+""", str(part)) if item]


def _paths(value: Any) -> Any:
    """Paths may hold spaces."""
    parts = re.split(r"[,;\n]", value.strip("[] ")) if isinstance(value, str) else value
    return [path for part in parts if (path := str(part).strip(" \"'"))] if isinstance(parts, list | tuple) else parts


def _phrases(value: Any) -> Any:
    """Commands hold spaces and quotes of their own, so only commas and line ends part them."""
    if isinstance(value, str) and value.lstrip().startswith('["'):
        return json.loads(value)
    return (
        [phrase for part in re.split(r"[,\n]", value) if (phrase := part.strip())] if isinstance(value, str) else value
    )


def _zone(value: str) -> str:
    return value and zone(value).key


def _user_id(value: str) -> str:
    if not re.fullmatch(r"[0-9]+", value):
        raise ValueError(f"{value!r} is not a numeric user id (the bot tells a stranger theirs)")
    return str(int(value))


def _url(value: str) -> str:
    try:
        return str(TypeAdapter(HttpUrl).validate_python(value)).rstrip("/")
    except ValidationError:
        raise ValueError("it must be an address that begins with http:// or https://") from None


def _key(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]*", key := value.get_secret_value().strip()):
        raise ValueError("it holds a space or a special character; copy it again")
    return SecretStr(key)


def _token(value: SecretStr) -> SecretStr:
    if value and not re.fullmatch(r"\d+:[\w-]+", value.get_secret_value()):
        raise ValueError("it should look like 123456:ABC-xyz; copy it again from @BotFather")
    return value


Url = Annotated[str, AfterValidator(_url)]
Key = Annotated[SecretStr, AfterValidator(_key)]
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_items)]
UserIds = Annotated[tuple[Annotated[str, AfterValidator(_user_id)], ...], NoDecode, BeforeValidator(_items)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Lower = BeforeValidator(lambda value: str(value).strip().lower())


class EndpointSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    api: Literal["openai", "anthropic"] | None = None
    base_url: Url | None = None
    api_key: Key | None = None
    options: dict[str, Any] = {}


class AgentSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    command: str | tuple[str, ...] = ""
    folder: Path | None = None
    env: dict[str, str] = {}
    keys: Names = ()


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        env_nested_delimiter="__",
        extra="ignore",
        str_strip_whitespace=True,
    )

    turnkeeper_workspace: Path | None = None
    turnkeeper_model: str = ""
    turnkeeper_fallback_models: Names = ()
    turnkeeper_endpoints: dict[Annotated[str, StringConstraints(pattern=r"^[\w-]+$")], EndpointSettings] = {}
    turnkeeper_agent: str = BUILTIN
    turnkeeper_agents: dict[Annotated[str, StringConstraints(pattern=r"^[\w-]+$")], AgentSettings] = {}
    turnkeeper_folders: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_paths)] = ()
    turnkeeper_warm_agents: int = Field(8, ge=1)
    turnkeeper_agent_idle_timeout: Seconds = 900
    turnkeeper_agent_start_timeout: Seconds = 120
    turnkeeper_approval_timeout: Seconds = 12 * 3600
    turnkeeper_busy_mode: Annotated[Mode, Lower] = Mode.STEER
    turnkeeper_context_tokens: int = Field(100_000, ge=1000)
    turnkeeper_model_timeout: Seconds = 120
    turnkeeper_guest_grants: Annotated[
        tuple[Literal["model", "agent", "mode", "folder", "shell", "mcp"], ...], NoDecode, BeforeValidator(_items)
    ] = ()
    turnkeeper_log_level: Annotated[Literal["debug", "info", "warning", "error"], Lower] = "info"
    turnkeeper_timezone: Annotated[str, AfterValidator(_zone)] = ""
    turnkeeper_daily_tokens: int = Field(0, ge=0)
    turnkeeper_disabled_tools: Names = ()
    turnkeeper_shell_allow: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_phrases)] = ()
    turnkeeper_shell_timeout: Seconds = 120
    turnkeeper_sandbox: Annotated[Literal["auto", "workspace", "off"], Lower] = "auto"
    turnkeeper_fetch_allow: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_phrases)] = ()
    turnkeeper_transcriber: str = ""
    turnkeeper_mcpservers: dict[str, dict[str, Any]] = {}
    turnkeeper_host: str = Field("127.0.0.1", min_length=1)
    turnkeeper_port: int = Field(8470, ge=0, le=65535)
    turnkeeper_token: Key = SecretStr("")
    turnkeeper_allowed_hosts: Names = ()

    openai_api_key: Key = SecretStr("")
    openai_base_url: Url = "https://api.openai.com/v1"
    anthropic_api_key: Key = SecretStr("")
    anthropic_base_url: Url = "https://api.anthropic.com"
    openrouter_api_key: Key = SecretStr("")
    searxng_url: Url | None = None
    brave_api_key: Key = SecretStr("")

    telegram_bot_token: Annotated[Key, AfterValidator(_token)] = SecretStr("")
    telegram_allowed_users: UserIds = ()
    telegram_admins: UserIds = ()
    telegram_api_url: Url = "https://api.telegram.org"

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, dotenv_settings, InitSettingsSource(settings_cls, _toml(home() / "config.toml"))

    @property
    def secrets(self) -> list[str]:
        from turnkeeper.agents.builtin.mcp import entries

        values = [*vars(self).values(), *(endpoint.api_key for endpoint in self.turnkeeper_endpoints.values())]
        secrets = [value.get_secret_value() for value in values if isinstance(value, SecretStr)]
        for agent in self.turnkeeper_agents.values():
            secrets += (value for name, value in agent.env.items() if re.search("KEY|TOKEN|SECRET", name.upper()))
        secrets += entries.secrets(home(), self.turnkeeper_mcpservers)
        return [*secrets, self.telegram_bot_token.get_secret_value().partition(":")[2]]  # a URL may escape the colon


def home() -> Path:
    """From the environment alone, since the files are in it."""
    return expand(Path(os.environ.get("TURNKEEPER_HOME", "").strip() or "~/.turnkeeper"), "TURNKEEPER_HOME")


def expand(path: Path, setting: str) -> Path:
    try:
        return path.expanduser().resolve()
    except RuntimeError as error:
        raise SetupError(f"Cannot find {path}: {error} Set {setting} to a full path.") from None


def load() -> Settings:
    dotenv = home() / ".env"
    try:
        if dotenv.exists():
            _check_dotenv(dotenv)
        return Settings(_env_file=dotenv)
    except ValidationError as error:
        fault = error.errors()[0]  # never its input, which may be a key
        name = "__".join(part for part in fault["loc"] if isinstance(part, str)).upper()
        cause = fault["msg"].removeprefix("Value error, ")
        raise SetupError(f"{name} is wrong: {cause}. Correct it in the environment or in {home()}.") from None
    except SettingsError:
        raise SetupError("TURNKEEPER_ENDPOINTS or TURNKEEPER_AGENTS is not JSON. Use config.toml for them.") from None
    except (OSError, UnicodeError) as error:
        raise SetupError(f"Cannot read {dotenv}: {error}. Make it a readable file, saved as UTF-8.") from None


def _check_dotenv(path: Path) -> None:
    """The reader would skip a line that it cannot parse, and a misspelt name. Other programs' names may stay."""
    for line in parse_stream(StringIO(path.read_text(encoding="utf-8-sig"))):
        name = (line.key or "").lower().partition("__")[0]
        if line.error or (line.key and line.value is None):
            raise SetupError(f"Cannot read {path}, line {line.original.line}. Write it as NAME=value.")
        if name.startswith(PREFIX) and name not in Settings.model_fields:
            raise _unknown(path, line.key or "", name)


def _unknown(path: Path, key: str, name: str) -> SetupError:
    if name == f"{PREFIX}home":
        return SetupError(f"{path} cannot set the home folder that it is in. Set TURNKEEPER_HOME in the environment.")
    near = get_close_matches(name, Settings.model_fields, 1, 0.85)
    return SetupError(
        f"{path} has an unknown setting, {key}. " + (f"Is it {near[0].upper()}?" if near else "Remove it.")
    )


def _toml(path: Path) -> dict[str, Any]:
    """Its keys are the settings' names in either case, and may leave TURNKEEPER_ off."""
    try:
        found = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read {path}: {error}. Correct it, and save it as UTF-8.") from None
    values = {}
    for key, value in found.items():
        name = key.lower() if key.lower() in Settings.model_fields else PREFIX + key.lower()
        if name not in Settings.model_fields:
            raise _unknown(path, key, name)
        values[name] = value
    return values
