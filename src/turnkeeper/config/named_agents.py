"""Reads and checks the named agents: the tables [agents.NAME] that describe a built-in agent."""

import os
import re
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from turnkeeper.config import acp_agents, home
from turnkeeper.config.settings import AgentSettings, Settings, expand
from turnkeeper.core.errors import SetupError
from turnkeeper.core.turn_agent import ACP_PREFIX, BUILTIN

NAME_CHARS = 40

_FOR_BUILTIN = ("delegates", "mcp")  # the gateway's own settings say the rest


@dataclass(frozen=True)
class NamedAgent:
    name: str
    table: AgentSettings
    model: str
    fallbacks: tuple[str, ...]
    workspace: Path
    folders: tuple[str, ...]


def read(settings: Settings) -> dict[str, NamedAgent]:
    """Returns the named agents by name, after making their workspaces. Raises `SetupError`."""
    tables = {name: table for name, table in settings.turnkeeper_agents.items() if table.builtin_keys}
    for name, table in tables.items():
        _check_table(settings, name, table)
    agents = {name: _agent(settings, name, table) for name, table in tables.items() if name != BUILTIN}
    if agents:
        _check_apart(settings, agents)
    for agent in agents.values():
        try:
            agent.workspace.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = f"Cannot use {agent.workspace}: {error.strerror}"
            raise SetupError(f"{cause}. Set workspace under [agents.{agent.name}] to another folder.") from None
    return agents


def names(settings: Settings) -> list[str]:
    """Returns the name of every agent, of whatever kind."""
    given_as_command = ["acp"] if settings.turnkeeper_agent.startswith(ACP_PREFIX) else []
    return list(dict.fromkeys((BUILTIN, *acp_agents.PRESETS, *settings.turnkeeper_agents, *given_as_command)))


def default_model(settings: Settings) -> str:
    """Returns the model of the default agent, if that is a built-in one, and otherwise the gateway's."""
    table = settings.turnkeeper_agents.get(settings.turnkeeper_agent)
    return (table.model if table else "") or settings.turnkeeper_model


def workspaces(settings: Settings) -> dict[str, Path]:
    """Returns the workspace of each built-in agent, by its name."""
    return {BUILTIN: home.workspace(settings)} | {name: agent.workspace for name, agent in read(settings).items()}


def workspaces_on_disk(settings: Settings) -> list[Path]:
    """Returns those workspaces, and the ones that removed agents have left in the home folder."""
    left = (path.resolve() for path in sorted((home.prepare() / home.AGENTS).glob(f"*/{home.WORKSPACE}/")))
    return list(dict.fromkeys((*workspaces(settings).values(), *left)))


def has_mcp_server(settings: Settings, name: str, server: str) -> bool:
    """Returns whether a built-in agent has that server. The usual one also has each server that no table lists."""
    listed_by = [agent for agent, table in settings.turnkeeper_agents.items() if server in table.mcp]
    return name in (listed_by or [BUILTIN])


def _check_table(settings: Settings, name: str, table: AgentSettings) -> None:
    where, key = f"[agents.{name}]", table.builtin_keys[0]
    if name == BUILTIN:
        if wrong := sorted(table.model_fields_set.difference(_FOR_BUILTIN)):
            raise SetupError(f"{where} takes only {' and '.join(_FOR_BUILTIN)}, and not {wrong[0]}. Use another name.")
    elif name in acp_agents.PRESETS or name == "acp":
        raise SetupError(
            f"{name} is an ACP agent, which takes no {key}. Remove that from {where}, or use another name."
        )
    elif table.acp_keys:
        raise SetupError(
            f"{where} has {table.acp_keys[0]}, which is for an ACP agent, and {key}, which is for a built-in one. "
            "Remove one of them."
        )
    elif not re.fullmatch(rf"[A-Za-z0-9_-]{{1,{NAME_CHARS}}}", name):
        raise SetupError(f"{where} also names a folder, so use up to {NAME_CHARS} of a to z, digits, - and _.")
    known = names(settings)
    if twins := [other for other in known if other != name and other.lower() == name.lower()]:
        raise SetupError(f"{where} differs from the agent {twins[0]} only in its case. Use another name.")
    builtins = [BUILTIN, *(other for other, one in settings.turnkeeper_agents.items() if one.builtin_keys)]
    for other in table.delegates:
        if other not in builtins:
            choices = ", ".join(dict.fromkeys(builtins))
            raise SetupError(f"delegates under {where}: there is no built-in agent {other}. They are {choices}.")


def _agent(settings: Settings, name: str, table: AgentSettings) -> NamedAgent:
    usual = home.prepare() / home.AGENTS / name / home.WORKSPACE
    setting = f"workspace under [agents.{name}]"
    workspace = expand(table.workspace or usual, setting)
    if table.workspace and not table.workspace.expanduser().is_absolute():
        raise SetupError(f"{setting} must be a full path, such as ~/{name}.")
    private = (home.prepare() / part for part in (".", home.STORE, ".env", "config.toml", "skills", home.AGENTS))
    is_usual = workspace == Path(os.path.realpath(usual.parent), home.WORKSPACE)
    if not is_usual and any(_overlap(workspace, path.resolve()) for path in private):
        raise SetupError(
            f"{setting}: {workspace} overlaps the gateway's own files in {home.prepare()}. Choose another folder."
        )
    folders = (acp_agents.existing_folder(Path(path), f"folders under [agents.{name}]") for path in table.folders)
    # An agent may have a model of its own so that its talk goes to no other provider.
    has_own_models = table.model or "fallback_models" in table.model_fields_set
    return NamedAgent(
        name,
        table,
        model=table.model or settings.turnkeeper_model,
        fallbacks=table.fallback_models if has_own_models else settings.turnkeeper_fallback_models,
        workspace=workspace,
        folders=tuple(map(str, folders)),
    )


def _check_apart(settings: Settings, agents: dict[str, NamedAgent]) -> None:
    """Refuses a workspace or an allowed folder that lies in another agent's workspace."""
    usual = home.workspace(settings)
    if _overlap(usual, (home.prepare() / home.AGENTS).resolve()):
        raise SetupError(f"TURNKEEPER_WORKSPACE: {usual} overlaps the named agents' own files. Choose another folder.")
    spaces = {BUILTIN: usual} | {name: agent.workspace for name, agent in agents.items()}
    folders = {BUILTIN: acp_agents.folders(settings)} | {name: agent.folders for name, agent in agents.items()}
    for name, other in permutations(spaces, 2):
        for what, path in (("workspace", spaces[name]), *(("folder", Path(one)) for one in folders[name])):
            if _is_within(path, spaces[other]):
                raise SetupError(
                    f"The {what} {path} of the agent {name} lies in the workspace of the agent {other}, "
                    f"{spaces[other]}. Give each a place of its own, and list a third under both if they should share."
                )


def _overlap(one: Path, other: Path) -> bool:
    return _is_within(one, other) or _is_within(other, one)


def _is_within(path: Path, folder: Path) -> bool:
    return Path(str(path).casefold()).is_relative_to(str(folder).casefold())  # some file systems ignore case
