"""The settings, from the environment, then `.env`, then `config.toml` in the home folder."""

import os
import re
import tomllib
from difflib import get_close_matches
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv.parser import parse_stream
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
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

from turnkeeper.config.values import (
    ChatKey,
    DatabaseUrl,
    DiscordToken,
    HookUrl,
    Key,
    Listed,
    Lower,
    Name,
    Names,
    Paths,
    Phrases,
    Seconds,
    SlackAppToken,
    SlackBotToken,
    SlackIds,
    TelegramToken,
    Url,
    UserIds,
    WebhookSecret,
    Zone,
)
from turnkeeper.core.errors import SetupError
from turnkeeper.core.states import Mode
from turnkeeper.core.text import Mask
from turnkeeper.core.turn_agent import BUILTIN

PREFIX = "turnkeeper_"
# Hermes's variables that mean the same as one of ours, which wins wherever it is set.
HERMES_NAMES = {
    "turnkeeper_busy_mode": "HERMES_GATEWAY_BUSY_INPUT_MODE",
    "turnkeeper_timezone": "HERMES_TIMEZONE",
    "turnkeeper_shell_timeout": "TERMINAL_TIMEOUT",
    "brave_api_key": "BRAVE_SEARCH_API_KEY",
}


class EndpointSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    api: Literal["openai", "responses", "anthropic"] | None = None
    base_url: Url | None = None
    api_key: Key | None = None
    options: dict[str, Any] = {}


class AgentSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    command: str | tuple[str, ...] = ""
    folder: Path | None = None
    env: dict[str, str] = {}
    keys: Names = ()


class ChatSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    agent: str | None = None
    model: str | None = None
    mode: Annotated[Mode, Lower] | None = None
    persona: str | None = None
    free_response: bool | None = None
    per_person: bool | None = None
    open: bool | None = None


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
    turnkeeper_endpoints: dict[Name, EndpointSettings] = {}
    turnkeeper_agent: str = BUILTIN
    turnkeeper_agents: dict[Name, AgentSettings] = {}
    turnkeeper_folders: Paths = ()
    turnkeeper_warm_agents: int = Field(8, ge=1)
    turnkeeper_agent_idle_timeout: Seconds = 900
    turnkeeper_agent_start_timeout: Seconds = 120
    turnkeeper_approval_timeout: Seconds = 12 * 3600
    turnkeeper_busy_mode: Annotated[Mode, Lower] = Mode.STEER
    turnkeeper_context_tokens: int | None = Field(None, ge=1000)
    turnkeeper_model_timeout: Seconds = 120
    turnkeeper_thinking_timeout: Seconds = 900
    turnkeeper_guest_grants: Annotated[
        tuple[Literal["model", "agent", "mode", "folder", "shell", "mcp"], ...], NoDecode, Listed
    ] = ()
    turnkeeper_log_level: Annotated[Literal["debug", "info", "warning", "error"], Lower] = "info"
    turnkeeper_timezone: Zone = ""
    turnkeeper_daily_tokens: int = Field(0, ge=0)
    turnkeeper_disabled_tools: Names = ()
    turnkeeper_shell_allow: Phrases = ()
    turnkeeper_shell_timeout: Seconds = 120
    turnkeeper_shell_memory_mb: int = Field(2048, ge=32, le=2**30)
    turnkeeper_sandbox: Annotated[Literal["auto", "workspace", "off"], Lower] = "auto"
    turnkeeper_fetch_allow: Phrases = ()
    turnkeeper_fetch_trust: Phrases = ()
    turnkeeper_transcriber: str = ""
    turnkeeper_mcpservers: dict[str, dict[str, Any]] = {}
    turnkeeper_per_person: bool = False
    turnkeeper_chats: dict[ChatKey, ChatSettings] = {}
    turnkeeper_database_url: DatabaseUrl = SecretStr("")
    turnkeeper_node_timeout: float = Field(15, ge=2, le=3600)
    turnkeeper_keep_events_days: int = Field(0, ge=0, le=36500)
    turnkeeper_keep_attachments_days: int = Field(0, ge=0, le=36500)
    turnkeeper_log_format: Annotated[Literal["text", "json"], Lower] = "text"
    turnkeeper_host: str = Field("127.0.0.1", min_length=1)
    turnkeeper_port: int = Field(8470, ge=0, le=65535)
    turnkeeper_token: Key = SecretStr("")
    turnkeeper_allowed_hosts: Names = ()

    openai_api_key: Key = SecretStr("")
    openai_base_url: Url = "https://api.openai.com/v1"
    anthropic_api_key: Key = SecretStr("")
    anthropic_base_url: Url = "https://api.anthropic.com"
    anthropic_workspace_id: str = Field("", pattern=r"^[\w-]*$")
    aws_bearer_token_bedrock: Key = SecretStr("")
    aws_default_region: str = ""
    aws_region: str = ""
    azure_openai_api_key: Key = SecretStr("")
    azure_openai_endpoint: Url | None = None
    deepseek_api_key: Key = SecretStr("")
    gemini_api_key: Key = SecretStr("")
    google_api_key: Key = SecretStr("")
    groq_api_key: Key = SecretStr("")
    mistral_api_key: Key = SecretStr("")
    moonshot_api_key: Key = SecretStr("")
    moonshotai_api_key: Key = SecretStr("")
    openrouter_api_key: Key = SecretStr("")
    together_api_key: Key = SecretStr("")
    xai_api_key: Key = SecretStr("")
    searxng_url: Url | None = None
    brave_api_key: Key = SecretStr("")

    telegram_bot_token: TelegramToken = SecretStr("")
    telegram_allowed_users: UserIds = ()
    telegram_admins: UserIds = ()
    telegram_api_url: Url = "https://api.telegram.org"
    telegram_webhook_url: HookUrl | None = None
    telegram_webhook_secret: WebhookSecret = SecretStr("")

    discord_bot_token: DiscordToken = SecretStr("")
    discord_allowed_users: UserIds = ()
    discord_allowed_roles: UserIds = ()
    discord_allowed_channels: UserIds = ()
    discord_admins: UserIds = ()
    discord_auto_thread: bool = False
    discord_api_url: Url = "https://discord.com/api/v10"

    slack_bot_token: SlackBotToken = SecretStr("")
    slack_app_token: SlackAppToken = SecretStr("")
    slack_allowed_users: SlackIds = ()
    slack_allowed_channels: SlackIds = ()
    slack_admins: SlackIds = ()
    slack_api_url: Url = "https://slack.com/api"

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        variables = {**getattr(dotenv_settings, "env_vars", {}), **getattr(env_settings, "env_vars", {})}
        hermes = {name: value for name, theirs in HERMES_NAMES.items() if (value := variables.get(theirs.lower()))}
        return env_settings, dotenv_settings, InitSettingsSource(settings_cls, hermes | _toml(home() / "config.toml"))

    @cached_property
    def mask(self) -> Mask:
        """The one mask of the log, the engine and the tools, so that a token that is added is hidden from all."""
        return Mask(self.secrets)

    @property
    def secrets(self) -> list[str]:
        from turnkeeper.config import mcp_entries

        values = [*vars(self).values(), *(endpoint.api_key for endpoint in self.turnkeeper_endpoints.values())]
        secrets = [value.get_secret_value() for value in values if isinstance(value, SecretStr)]
        for agent in self.turnkeeper_agents.values():
            secrets += (value for name, value in agent.env.items() if re.search("KEY|TOKEN|SECRET", name.upper()))
        secrets += mcp_entries.secrets(home(), self.turnkeeper_mcpservers)
        secrets += re.findall(r"(?:://[^:/]*:|password=)([^@&]+)", self.turnkeeper_database_url.get_secret_value())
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
