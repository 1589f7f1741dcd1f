"""Works out the command, the folder and the environment of each ACP agent that the settings name."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from turnkeeper.config.settings import PREFIX, AgentSettings, Settings, expand
from turnkeeper.core.errors import SetupError
from turnkeeper.core.turn_agent import ACP_PREFIX, BUILTIN


@dataclass(frozen=True)
class Preset:
    """An ACP agent that can be chosen by its name alone."""

    command: str = ""
    login: str = ""  # what to do when it asks for a login
    keys: tuple[str, ...] = ()  # the provider keys that it gets without being given them under [agents.NAME]


# The adapters are pinned, since on an old Node npm would pick a release that cannot be steered.
PRESETS = {
    "claude": Preset("npx -y @agentclientprotocol/claude-agent-acp@0.117.1", "run `claude` and then /login"),
    "codex": Preset("npx -y @agentclientprotocol/codex-acp@2.13.0", "run `codex login`"),
    "gemini": Preset(
        "gemini --acp", "set GEMINI_API_KEY in the home folder's .env", ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    ),
    "goose": Preset("goose acp", "run `goose configure`"),
    "hermes": Preset("hermes acp", "run `hermes setup`"),
}
# These are settings of ours too, but they are no secret, and other programs need them.
_SHARED = ("AWS_REGION", "AWS_DEFAULT_REGION")


@dataclass(frozen=True)
class Spec:
    """How to start an ACP agent."""

    command: tuple[str, ...]
    folder: Path
    env: Mapping[str, str]
    login: str


def default(settings: Settings) -> str:
    """Returns the default agent's name. One that is given as a command line is called "acp"."""
    chosen = settings.turnkeeper_agent
    if chosen.startswith(ACP_PREFIX):
        return "acp"
    if chosen in {BUILTIN, *PRESETS, *settings.turnkeeper_agents}:
        return chosen
    raise SetupError(
        f"TURNKEEPER_AGENT: there is no agent {chosen!r}. Write acp:COMMAND, or one of "
        f"{', '.join(dict.fromkeys((BUILTIN, *PRESETS, *settings.turnkeeper_agents)))}."
    )


def is_default(settings: Settings) -> bool:
    """Returns whether the default agent is an ACP agent."""
    name = default(settings)
    table = settings.turnkeeper_agents.get(name)
    return name != BUILTIN and not (table and table.builtin_keys)


def specs(settings: Settings, workspace: Path) -> dict[str, Spec]:
    named = {name: AgentSettings() for name in PRESETS} | settings.turnkeeper_agents
    if settings.turnkeeper_agent.startswith(ACP_PREFIX):
        command = settings.turnkeeper_agent.removeprefix(ACP_PREFIX)
        named["acp"] = named.get("acp", AgentSettings()).model_copy(update={"command": command})
    inherited = foreign_environment(settings)
    tables = {name: own for name, own in named.items() if name != BUILTIN and not own.builtin_keys}
    return {name: _spec(settings, name, own, workspace, inherited) for name, own in tables.items()}


def own_folders(settings: Settings, workspace: Path) -> dict[str, str]:
    """Returns the folder in which each agent works until /cwd, by the agent's name."""
    return {name: str(spec.folder) for name, spec in specs(settings, workspace).items()}


def folders(settings: Settings) -> tuple[str, ...]:
    return tuple(str(existing_folder(Path(path), "TURNKEEPER_FOLDERS")) for path in settings.turnkeeper_folders)


def existing_folder(path: Path, setting: str) -> Path:
    if not (folder := expand(path, setting)).is_dir():
        raise SetupError(f"{setting}: there is no folder {folder}. Create it, or correct the path.")
    return folder


def _spec(settings: Settings, name: str, own: AgentSettings, workspace: Path, inherited: dict[str, str]) -> Spec:
    preset = PRESETS.get(name, Preset())
    try:
        command = shlex.split(own.command or preset.command) if isinstance(own.command, str) else list(own.command)
    except ValueError as error:
        raise SetupError(f"The command of the agent {name} cannot be read: {error}. Close its quotes.") from None
    if not command:
        raise SetupError(
            f"The agent {name} has no command. Give one after acp:, or under [agents.{name}]. "
            "For a built-in agent, give a model or a persona there instead."
        )
    command = [str(Path.home()) + part[1:] if part.startswith("~/") else part for part in command]
    folder = existing_folder(own.folder, f"folder under [agents.{name}]") if own.folder else workspace
    return Spec(tuple(command), folder, inherited | _environment(settings, name, own, preset), preset.login)


def foreign_environment(settings: Settings) -> dict[str, str]:
    """Returns the user's environment without our settings and secrets, for a program that we start."""
    secrets = {secret for secret in settings.secrets if len(secret) >= 16}
    ours = type(settings).model_fields
    return {
        variable: value
        for variable, value in os.environ.items()
        if not _is_the_gateways(variable, settings)
        and (variable in _SHARED or variable.lower() not in ours)
        and not (variable == "PGPASSWORD" and settings.turnkeeper_database_url)
        and not any(secret in value for secret in secrets)
    }


def _is_the_gateways(variable: str, settings: Settings) -> bool:
    """Tells whether a variable's name begins like those of the gateway itself or of a chat platform."""
    platforms = (*settings.platform_names, *settings.left_out_platforms)
    return variable.lower().startswith((PREFIX, *(f"{name}_" for name in platforms)))


def _environment(settings: Settings, name: str, own: AgentSettings, preset: Preset) -> dict[str, str]:
    """Returns an agent's own variables. A provider's key would replace the user's subscription, so it must be named."""
    env = {}
    for key in (*preset.keys, *own.keys):
        if _is_the_gateways(key, settings) or key.lower() not in type(settings).model_fields:
            raise SetupError(f"keys under [agents.{name}] cannot name {key}. It takes provider keys and base URLs.")
        value = getattr(settings, key.lower())
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        if text:
            env[key.upper()] = text
    return env | own.env
