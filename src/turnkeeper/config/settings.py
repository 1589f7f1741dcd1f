"""Declares the gateway's settings, and reads them: from the environment, then `.env`, then `config.toml`."""

import os
import re
import tomllib
from difflib import get_close_matches
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from dotenv.parser import parse_stream
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from turnkeeper.config import accounts, mcp_entries
from turnkeeper.config.declarations import NO_SECRET, About, DeclaredSettings, Group
from turnkeeper.config.drafts import or_draft
from turnkeeper.config.hooks import ChatName, Hooks
from turnkeeper.config.refusal import WrongValue
from turnkeeper.config.values import (
    DatabaseUrl,
    Key,
    Listed,
    Lower,
    Name,
    Names,
    Origin,
    Paths,
    Phrases,
    Seconds,
    Url,
    Zone,
)
from turnkeeper.core import channel_names
from turnkeeper.core.errors import SetupError
from turnkeeper.core.push import IN_CHANNEL
from turnkeeper.core.states import Mode
from turnkeeper.core.text import Mask
from turnkeeper.core.turn_agent import BUILTIN

PREFIX = "turnkeeper_"
DEFAULT_HOME = "~/.turnkeeper"

GuestGrants = Annotated[tuple[Literal["model", "agent", "mode", "folder", "shell", "mcp"], ...], NoDecode, Listed]


class EndpointSettings(BaseModel):
    """A table [endpoints.NAME]."""

    model_config = ConfigDict(extra="forbid")

    base_url: Url | None = Field(None, description="Its address, which usually ends in /v1.")
    api_key: Key | None = Field(None, description="Its key, if it needs one.")
    api: Literal["openai", "responses", "anthropic"] | None = Field(
        None, description="What it speaks. openai is Chat Completions, which a server of your own is taken to speak."
    )
    options: dict[str, Any] = Field({}, description="Fields that are added to every request, such as temperature.")


Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class PriceSettings(BaseModel):
    """A table [prices.MODEL], in US dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid")

    input: Dollars = Field(description="The price of the tokens that it is sent.")
    output: Dollars = Field(description="The price of the tokens that it writes.")
    cache_read: Dollars | None = Field(None, description="The price of cached input, if it is not that of input.")
    cache_write: Dollars | None = Field(None, description="The price of caching input, if it is not that of input.")


class AgentSettings(BaseModel):
    """A table [agents.NAME]."""

    model_config = ConfigDict(extra="forbid")

    # Of a named agent, which is a built-in one.
    model: str = Field("", description="Its model, if that is not the gateway's.")
    fallback_models: Names = Field((), description="The models to try, in order, when that one fails.")
    persona: str = Field("", description="How it should behave. Without it, its own SOUL.md says that.")
    workspace: Path | None = Field(None, description="The full path of its folder. Without it, one is made.")
    folders: Paths = Field((), description="More folders in which it may work for an admin.")
    tools: Names | None = Field(None, description="The only tools that it gets. Without it, it gets all.")
    mcp: Names = Field((), description="The names of its MCP servers.")
    delegates: Names = Field((), description="The built-in agents to which it may hand a task without asking.")

    # Of an ACP agent.
    command: str | tuple[str, ...] = Field("", description="The command that starts an ACP agent.")
    folder: Path | None = Field(None, description="Where an ACP agent works until /cwd.")
    env: dict[str, str] = Field({}, description="More variables for an ACP agent.")
    keys: Names = Field((), description="Which of the gateway's provider keys and addresses an ACP agent gets.")

    @property
    def acp_keys(self) -> list[str]:
        """The keys of the table that only an ACP agent takes."""
        return sorted(self.model_fields_set & {"command", "folder", "env", "keys"})

    @property
    def builtin_keys(self) -> list[str]:
        """The keys of the table that only a built-in agent takes."""
        return sorted(self.model_fields_set.difference(self.acp_keys))


class SkillSettings(BaseModel):
    """A table [skills.NAME]."""

    model_config = ConfigDict(extra="forbid")

    keys: Names = Field((), description="The names of the variables that the skill gets.")
    agents: Names = Field((BUILTIN,), description="The agents whose skill of that name gets them.")

    @field_validator("keys")
    @classmethod
    def _check_keys(cls, keys: tuple[str, ...]) -> tuple[str, ...]:
        for key in keys:
            if not re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) or key.lower().startswith(PREFIX):
                raise ValueError("it takes the names of variables, and none that begins with TURNKEEPER_")
        return keys


class ChatSettings(BaseModel):
    """A table [chats.KEY]. What it leaves out is as in every other chat."""

    model_config = ConfigDict(extra="forbid")

    agent: str | None = Field(None, description="The agent that answers there.")
    model: str | None = Field(None, description="The model that answers there.")
    mode: Annotated[Mode, Lower] | None = Field(None, description="What a message does while the agent is working.")
    persona: str | None = Field(None, description="How the agent should behave there.")
    free_response: bool | None = Field(None, description="Whether the bot answers without a mention.")
    per_person: bool | None = Field(None, description="Whether each person has a conversation of their own.")
    open: bool | None = Field(None, description="Whether anyone who writes there is a guest, in that chat only.")
    users: Names | None = Field(None, description="The only people who are answered in that group.")


def _passwords_in(database_url: str) -> list[str]:
    return re.findall(r"(?:://[^:/]*:|password=)([^@&]+)", database_url)


class Settings(BaseSettings, DeclaredSettings):
    """The gateway's own settings. `app.settings` adds those of the chat platforms, and loads them all."""

    model_config = SettingsConfigDict(
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        env_nested_delimiter="__",
        extra="ignore",
        str_strip_whitespace=True,
    )

    platform_names: ClassVar[tuple[str, ...]] = ()
    # Channels from other packages that are broken. Their settings are passed over, so that the gateway still starts.
    left_out_platforms: ClassVar[tuple[str, ...]] = ()

    turnkeeper_model: Annotated[
        str, About(Group.MODELS, "The model that answers, written as provider:name. The guided set-up sets it.")
    ] = ""
    turnkeeper_fallback_models: Annotated[
        Names, About(Group.MODELS, "The models to try, in order, when that one fails.")
    ] = ()
    turnkeeper_endpoints: Annotated[
        dict[Name, EndpointSettings],
        About(
            Group.MODELS,
            "More model servers by name, each with its address and key. In config.toml, each is a table "
            "[endpoints.NAME].",
        ),
    ] = {}
    turnkeeper_context_tokens: Annotated[
        int | None,
        Field(ge=1000),
        About(
            Group.MODELS,
            "How many tokens a session may grow to before its older part is summarised; at least 1000. Without it, "
            "this follows the model's context window.",
        ),
    ] = None
    turnkeeper_model_timeout: Annotated[
        Seconds,
        About(
            Group.MODELS,
            "How many seconds a model may take to its first token, and between two tokens. Raise it for a slow "
            "local server.",
        ),
    ] = 120
    turnkeeper_thinking_timeout: Annotated[
        Seconds, About(Group.MODELS, "How many seconds a model may be silent after it has shown that it is thinking.")
    ] = 900
    turnkeeper_daily_tokens: Annotated[
        int, Field(ge=0), About(Group.MODELS, "How many tokens each person may use in a day. 0 means no limit.")
    ] = 0
    turnkeeper_daily_cost: Annotated[
        Dollars, About(Group.MODELS, "How many US dollars each person may spend in a day. 0 means no limit.")
    ] = 0
    turnkeeper_prices: Annotated[
        dict[str, PriceSettings],
        About(
            Group.MODELS,
            "Your own prices, in US dollars for a million tokens. In config.toml, each is a table "
            '[prices."PROVIDER:MODEL"] with input and output.',
        ),
    ] = {}

    openai_api_key: Annotated[Key, About(Group.PROVIDERS, "Your key for OpenAI.", secret=True)] = NO_SECRET
    openai_base_url: Annotated[
        Url, About(Group.PROVIDERS, "The address of OpenAI, or of any server that speaks Chat Completions.")
    ] = "https://api.openai.com/v1"
    anthropic_api_key: Annotated[Key, About(Group.PROVIDERS, "Your key for Anthropic.", secret=True)] = NO_SECRET
    anthropic_base_url: Annotated[
        Url, About(Group.PROVIDERS, "The address of Anthropic, or of any server that speaks the Messages API.")
    ] = "https://api.anthropic.com"
    anthropic_workspace_id: Annotated[
        str,
        Field(pattern=r"^[\w-]*$"),
        About(Group.PROVIDERS, "The Anthropic workspace that requests belong to, if your key needs one."),
    ] = ""
    aws_bearer_token_bedrock: Annotated[
        Key,
        About(
            Group.PROVIDERS, "Your key for Amazon Bedrock. Without it, this machine's AWS sign-in is used.", secret=True
        ),
    ] = NO_SECRET
    aws_region: Annotated[str, About(Group.PROVIDERS, "The region in which Amazon Bedrock is used.")] = ""
    aws_default_region: Annotated[
        str, About(Group.PROVIDERS, "The region for Amazon Bedrock if AWS_REGION is not set.")
    ] = ""
    azure_openai_api_key: Annotated[Key, About(Group.PROVIDERS, "Your key for Azure OpenAI.", secret=True)] = NO_SECRET
    azure_openai_endpoint: Annotated[
        Url | None, About(Group.PROVIDERS, "The address of your Azure OpenAI resource.")
    ] = None
    deepseek_api_key: Annotated[Key, About(Group.PROVIDERS, "Your key for DeepSeek.", secret=True)] = NO_SECRET
    google_api_key: Annotated[Key, About(Group.PROVIDERS, "Your key for Google Gemini.", secret=True)] = NO_SECRET
    gemini_api_key: Annotated[
        Key, About(Group.PROVIDERS, "Your key for Google Gemini, if GOOGLE_API_KEY is not set.", secret=True)
    ] = NO_SECRET
    groq_api_key: Annotated[Key, About(Group.PROVIDERS, "Your key for Groq.", secret=True)] = NO_SECRET
    mistral_api_key: Annotated[Key, About(Group.PROVIDERS, "Your key for Mistral.", secret=True)] = NO_SECRET
    moonshot_api_key: Annotated[Key, About(Group.PROVIDERS, "Your key for Moonshot (Kimi).", secret=True)] = NO_SECRET
    moonshotai_api_key: Annotated[
        Key, About(Group.PROVIDERS, "Your key for Moonshot, if MOONSHOT_API_KEY is not set.", secret=True)
    ] = NO_SECRET
    openrouter_api_key: Annotated[Key, About(Group.PROVIDERS, "Your key for OpenRouter.", secret=True)] = NO_SECRET
    together_api_key: Annotated[Key, About(Group.PROVIDERS, "Your key for Together.", secret=True)] = NO_SECRET
    xai_api_key: Annotated[Key, About(Group.PROVIDERS, "Your key for xAI.", secret=True)] = NO_SECRET

    turnkeeper_busy_mode: Annotated[
        Mode,
        Lower,
        About(
            Group.CONVERSATIONS,
            "What a message does when it arrives while the agent is working: steer adds it to that work, queue "
            "makes it wait, and interrupt stops the work for it.",
            hermes_name="HERMES_GATEWAY_BUSY_INPUT_MODE",
        ),
    ] = Mode.STEER
    turnkeeper_per_person: Annotated[
        bool, About(Group.CONVERSATIONS, "Whether each person in a group has a conversation of their own.")
    ] = False
    turnkeeper_group_users: Annotated[
        dict[str, Names],
        About(
            Group.CONVERSATIONS,
            "The only people who are answered in a platform's groups, unless a group has users of its own. In "
            "config.toml, it is the table [group_users].",
        ),
    ] = {}
    turnkeeper_chats: Annotated[
        dict[str, ChatSettings],
        About(
            Group.CONVERSATIONS,
            'Settings for single chats, such as their model. In config.toml, each is a table [chats."PLATFORM:ID"].',
        ),
    ] = {}
    turnkeeper_my_chat: Annotated[
        ChatName,
        About(
            Group.CONVERSATIONS,
            'The chat that "me" stands for in `turnkeeper send` and in hooks, such as telegram:1001. Without it, that '
            "is the private chat of the only admin.",
        ),
    ] = ""
    turnkeeper_timezone: Annotated[
        Zone,
        About(
            Group.CONVERSATIONS,
            "The time zone of people who have set none, outside the web page. Without it, the machine's is used.",
            hermes_name="HERMES_TIMEZONE",
        ),
    ] = ""
    turnkeeper_guest_grants: Annotated[
        GuestGrants,
        About(
            Group.CONVERSATIONS,
            "What guests may use besides plain chat: model (/model and /think), agent (ACP agents, and the choice "
            "of a named one), mode (an ACP agent's permission mode), folder (/cwd for an ACP agent), shell and mcp.",
        ),
    ] = ()
    turnkeeper_approval_timeout: Annotated[
        Seconds,
        About(
            Group.CONVERSATIONS, "How many seconds a request for permission waits for an answer before it is denied."
        ),
    ] = 12 * 3600

    turnkeeper_agent: Annotated[
        str,
        About(
            Group.ACP_AGENTS,
            "The agent that answers unless a chat chooses another: builtin, the name of another agent, or acp:COMMAND.",
        ),
    ] = BUILTIN
    turnkeeper_agents: Annotated[
        dict[Name, AgentSettings],
        About(
            Group.ACP_AGENTS,
            "Your own agents by name: ACP agents, and built-in ones with a model, a persona and a workspace of their "
            "own. In config.toml, each is a table [agents.NAME].",
        ),
    ] = {}
    turnkeeper_warm_agents: Annotated[
        int, Field(ge=1), About(Group.ACP_AGENTS, "How many ACP agents may run at once in chats, and how many in jobs.")
    ] = 8
    turnkeeper_agent_idle_timeout: Annotated[
        Seconds, About(Group.ACP_AGENTS, "How many seconds an ACP agent may be idle before it is ended.")
    ] = 900
    turnkeeper_agent_start_timeout: Annotated[
        Seconds, About(Group.ACP_AGENTS, "How many seconds an ACP agent may take over each step of its start.")
    ] = 120

    turnkeeper_workspace: Annotated[
        Path | None,
        About(
            Group.TOOLS,
            "The folder in which the agent works. Without it, that is workspace in the home folder. It may not "
            "contain the home folder.",
        ),
    ] = None
    turnkeeper_folders: Annotated[
        Paths,
        About(
            Group.TOOLS,
            "More folders, separated by commas, in which the agent may work for an admin, and which /cwd allows.",
        ),
    ] = ()
    turnkeeper_disabled_tools: Annotated[Names, About(Group.TOOLS, "The tools that the agent does not get.")] = ()
    turnkeeper_shell_allow: Annotated[
        Phrases, About(Group.TOOLS, "The beginnings of commands that run without approval, separated by commas.")
    ] = ()
    turnkeeper_shell_timeout: Annotated[
        Seconds, About(Group.TOOLS, "How many seconds a command may run.", hermes_name="TERMINAL_TIMEOUT")
    ] = 120
    turnkeeper_job_hours: Annotated[
        float,
        Field(gt=0, allow_inf_nan=False),
        About(Group.TOOLS, "How many hours a command may run in the background."),
    ] = 12
    turnkeeper_shell_memory_mb: Annotated[
        int,
        Field(ge=32, le=2**30),
        About(Group.TOOLS, "How many megabytes of memory a command in the sandbox may use."),
    ] = 2048
    turnkeeper_sandbox: Annotated[
        Literal["auto", "workspace", "off"],
        Lower,
        About(
            Group.TOOLS,
            "Whether commands run in a sandbox: auto uses one if the machine has one, workspace runs no command "
            "without one, and off uses one only for guests.",
        ),
    ] = "auto"
    turnkeeper_fetch_allow: Annotated[
        Phrases,
        About(
            Group.TOOLS,
            "The private hosts and address ranges that web_fetch and notifications may reach, separated by commas.",
        ),
    ] = ()
    turnkeeper_fetch_trust: Annotated[
        Phrases,
        About(
            Group.TOOLS,
            "The hosts that web_fetch may reach without asking, separated by commas: example.com, *.example.com or *.",
        ),
    ] = ()
    turnkeeper_browser: Annotated[
        bool, About(Group.TOOLS, "Whether an admin's agent has a browser. It needs Node.js, and Chromium or Chrome.")
    ] = False
    turnkeeper_browser_path: Annotated[
        str, About(Group.TOOLS, "The browser's program, if it is not found by itself.")
    ] = ""
    searxng_url: Annotated[Url | None, About(Group.TOOLS, "The address of a SearXNG server for web_search.")] = None
    brave_api_key: Annotated[
        Key,
        About(
            Group.TOOLS,
            "Your Brave Search key for web_search, if SEARXNG_URL is not set.",
            secret=True,
            hermes_name="BRAVE_SEARCH_API_KEY",
        ),
    ] = NO_SECRET
    turnkeeper_transcriber: Annotated[
        str, About(Group.TOOLS, "The model that turns voice messages into text. Without it, they cannot be read.")
    ] = ""
    turnkeeper_speech: Annotated[
        str,
        About(
            Group.TOOLS,
            "The model that speaks answers after /voice on, written as provider:name. Without it, none is spoken.",
        ),
    ] = ""
    turnkeeper_speech_voice: Annotated[
        str,
        Field(min_length=1),
        About(Group.TOOLS, "The voice of that model, by its server's name for it."),
    ] = "alloy"
    turnkeeper_skills: Annotated[
        dict[Name, SkillSettings],
        About(
            Group.TOOLS,
            "The keys that a skill gets although they are the gateway's own, or it does not declare them. In "
            "config.toml, each skill has a table [skills.NAME].",
        ),
    ] = {}
    turnkeeper_mcpservers: Annotated[
        dict[str, dict[str, Any]],
        About(
            Group.TOOLS,
            "The MCP servers whose tools the agent gets. In config.toml, each is a table [mcpServers.NAME].",
        ),
    ] = {}

    turnkeeper_host: Annotated[
        str,
        Field(min_length=1),
        About(Group.HTTP, "The address on which the web page and the API are served.", needs_restart=True),
    ] = "127.0.0.1"
    turnkeeper_port: Annotated[
        int,
        Field(ge=0, le=65535),
        About(
            Group.HTTP,
            "The port on which they are served. 0 picks a free one, and so does the default while it is in use.",
            needs_restart=True,
        ),
    ] = 8470
    turnkeeper_token: Annotated[
        Key,
        About(
            Group.HTTP,
            "The token that signs in to the page and the API. Without it, one is made and stored, and `turnkeeper "
            "token` prints it.",
            secret=True,
            gateway_only=True,
            needs_restart=True,
        ),
    ] = NO_SECRET
    turnkeeper_allowed_hosts: Annotated[
        Names, About(Group.HTTP, "More host names under which the gateway may be reached, such as a proxy's.")
    ] = ()
    turnkeeper_public_url: Annotated[
        Origin | None,
        About(
            Group.HTTP,
            "The https address at which your browser reaches the gateway, if a proxy gives it one. A sign-in to an MCP "
            "server then returns there.",
        ),
    ] = None
    turnkeeper_hooks: Annotated[
        Hooks,
        About(
            Group.HTTP,
            "The webhooks at which other services push into a chat. In config.toml, each is a table [hooks.NAME].",
            gateway_only=True,
        ),
    ] = {}

    turnkeeper_database_url: Annotated[
        DatabaseUrl,
        About(
            Group.STORAGE,
            "The postgresql:// address of a database that several nodes can share. Without it, the store is a "
            "SQLite file in the home folder.",
            secret=True,
            secret_parts=_passwords_in,
            needs_restart=True,
        ),
    ] = NO_SECRET
    turnkeeper_node_timeout: Annotated[
        float,
        Field(ge=2, le=3600),
        About(
            Group.STORAGE,
            "How many seconds a node may be silent before the others take over its work, from 2 to 3600.",
            needs_restart=True,
        ),
    ] = 15
    turnkeeper_keep_jobs_days: Annotated[
        int,
        Field(ge=0, le=36500),
        About(Group.STORAGE, "How many days a job is kept after it has ended. 0 keeps it for good."),
    ] = 14
    turnkeeper_keep_events_days: Annotated[
        int,
        Field(ge=0, le=36500),
        About(Group.STORAGE, "How many days the log of events is kept. 0 keeps it for good."),
    ] = 0
    turnkeeper_keep_attachments_days: Annotated[
        int, Field(ge=0, le=36500), About(Group.STORAGE, "How many days attachments are kept. 0 keeps them for good.")
    ] = 0

    turnkeeper_log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        Lower,
        About(Group.LOGGING, "How much is logged: debug, info, warning or error."),
    ] = "info"
    turnkeeper_log_format: Annotated[
        Literal["text", "json"], Lower, About(Group.LOGGING, "How the log is written: text or json.")
    ] = "text"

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
        toml = _read_toml(home() / "config.toml", cls)
        return env_settings, dotenv_settings, InitSettingsSource(settings_cls, hermes | toml)

    @field_validator("turnkeeper_group_users")
    @classmethod
    def _check_platforms(cls, users: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        if not set(map(channel_names.platform_of, users)) <= {*cls.platform_names, *cls.left_out_platforms}:
            raise ValueError(f"each of its keys must be one of {', '.join(cls.platform_names)}")
        return users

    @field_validator("turnkeeper_chats", mode="before")
    @classmethod
    def _check_chat_keys(cls, chats: Any) -> Any:
        platforms = (*cls.platform_names, *cls.left_out_platforms)
        channels = "|".join([*(rf"{name}(-\w+)?" for name in platforms), "web", "terminal"])
        for key in chats if isinstance(chats, dict) else ():
            if not re.fullmatch(rf"({channels}){IN_CHANNEL}", key.strip()):
                cause = 'it must be like "telegram:-1001234", or "telegram:-1001234:7" for a topic or a thread'
                # A plain ValueError would not say which chat is meant.
                raise ValidationError.from_exception_data(
                    "chats", [{"type": "value_error", "loc": (key, "[key]"), "input": key, "ctx": {"error": cause}}]
                )
        return chats

    @classmethod
    def is_passed_over(cls, name: str) -> bool:
        """Returns whether a setting's name begins with that of a channel which is left out."""
        return name.lower().startswith(tuple(f"{platform}_" for platform in cls.left_out_platforms))

    def further_accounts(self, platform: str) -> dict[str, DeclaredSettings]:
        """Returns the tables of a platform's further accounts, by their names."""
        tables: dict[str, DeclaredSettings] = getattr(self, accounts.field_name(platform))
        return tables

    @cached_property
    def mask(self) -> Mask:
        """Returns the one mask of the log, the engine and the tools, so that a new secret is hidden from all."""
        return Mask(self.secrets)

    @property
    def secrets(self) -> list[str]:
        """Returns the secret settings, and the secrets in their tables, such as an account's or an MCP server's."""
        found = super().secrets
        for platform in self.platform_names:
            for account in self.further_accounts(platform).values():
                found += account.secrets
        for endpoint in self.turnkeeper_endpoints.values():
            if endpoint.api_key is not None:
                found.append(endpoint.api_key.get_secret_value())
        for agent in self.turnkeeper_agents.values():
            found += (value for name, value in agent.env.items() if re.search("KEY|TOKEN|SECRET", name.upper()))
        for hook in self.turnkeeper_hooks.values():
            found += hook.secrets
        return found + mcp_entries.secrets(home(), self.turnkeeper_mcpservers, self._gateway_only())

    def mcp_servers(self) -> dict[str, mcp_entries.Entry]:
        """Returns the MCP servers of these settings and of mcp.json."""
        return mcp_entries.read(home(), self.turnkeeper_mcpservers, self._gateway_only())

    def mcp_entry(self, given: dict[str, Any]) -> mcp_entries.Entry:
        """Checks the settings of an MCP server that is to be added. Raises `ValueError` with the cause."""
        return mcp_entries.checked(given, home(), self._gateway_only())

    def _gateway_only(self) -> tuple[str, ...]:
        return tuple(name.upper() for name, about in self.declarations().items() if about.gateway_only)


HERMES_NAMES = {name: about.hermes_name for name, about in Settings.declarations().items() if about.hermes_name}


def home() -> Path:
    """Returns the home folder. Only the environment can set it, since the files of settings are in it."""
    return expand(Path(os.environ.get("TURNKEEPER_HOME", "").strip() or DEFAULT_HOME), "TURNKEEPER_HOME")


def expand(path: Path, setting: str) -> Path:
    try:
        return path.expanduser().resolve()
    except RuntimeError as error:
        raise SetupError(f"Cannot find {path}: {error} Set {setting} to a full path.") from None


def read(known: type[Settings]) -> Settings:
    dotenv = home() / ".env"
    try:
        if or_draft(dotenv).exists():
            _check_dotenv(dotenv, known)
        return known(_env_file=or_draft(dotenv))
    except ValidationError as error:
        fault = error.errors()[0]  # its input is never shown, since that may be a key
        path = tuple(part for part in fault["loc"] if isinstance(part, str))
        cause = fault["msg"].removeprefix("Value error, ")
        raise WrongValue(path, cause, f"Correct it in the environment or in {home()}.") from None
    except SettingsError:
        raise SetupError(
            "TURNKEEPER_ENDPOINTS, _AGENTS or _HOOKS is not JSON, or a platform's _ACCOUNTS is not. "
            "Use config.toml for them."
        ) from None
    except (OSError, UnicodeError) as error:
        raise SetupError(f"Cannot read {dotenv}: {error}. Make it a readable file, saved as UTF-8.") from None


def _check_dotenv(path: Path, known: type[Settings]) -> None:
    """Refuses a malformed line or a misspelt name, which the reader would skip. Other programs' names may stay."""
    for line in parse_stream(StringIO(or_draft(path).read_text(encoding="utf-8-sig"))):
        name = (line.key or "").lower().partition("__")[0]
        if line.error or (line.key and line.value is None):
            raise SetupError(f"Cannot read {path}, line {line.original.line}. Write it as NAME=value.")
        if name.startswith(PREFIX) and name not in known.model_fields:
            raise _unknown_setting(path, line.key or "", name, known)


def _read_toml(path: Path, known: type[Settings]) -> dict[str, Any]:
    """Returns its values by the settings' names. A key is in either case, and may leave TURNKEEPER_ off."""
    try:
        found = tomllib.loads(or_draft(path).read_text(encoding="utf-8-sig")) if or_draft(path).exists() else {}
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read {path}: {error}. Correct it, and save it as UTF-8.") from None
    values = {}
    for key, value in found.items():
        name = key.lower() if key.lower() in known.model_fields else PREFIX + key.lower()
        if name in known.model_fields:
            values[name] = value
        elif not known.is_passed_over(key):
            raise _unknown_setting(path, key, name, known)
    return values


def _unknown_setting(path: Path, key: str, name: str, known: type[Settings]) -> SetupError:
    if name == f"{PREFIX}home":
        return SetupError(f"{path} cannot set the home folder that it is in. Set TURNKEEPER_HOME in the environment.")
    near = get_close_matches(name, known.model_fields, 1, 0.85)
    fix = f"Is it {near[0].upper()}?" if near else "Remove it."
    return SetupError(f"{path} has an unknown setting, {key}. {fix}")
