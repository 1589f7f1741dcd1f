"""Picks out the settings that each built-in agent's tools need, and checks them."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from turnkeeper.agents.builtin.instructions import Instructions
from turnkeeper.agents.builtin.mcp.server import Servers
from turnkeeper.agents.builtin.sandbox import changeable
from turnkeeper.agents.builtin.tools.base import ToolSettings
from turnkeeper.agents.builtin.tools.registry import TOOLS
from turnkeeper.app import mcp_servers
from turnkeeper.config import acp_agents, named_agents
from turnkeeper.config.home import workspace
from turnkeeper.config.settings import AgentSettings, Settings, home
from turnkeeper.core import rules
from turnkeeper.core.agent import Rights
from turnkeeper.core.errors import SetupError
from turnkeeper.core.turn_agent import BUILTIN

if TYPE_CHECKING:
    from turnkeeper.agents.builtin.browser.browsers import Browsers

_HOST_OR_RANGE = re.compile(
    r"""\*
      | (\*\.)?[\w.-]+                             # a name, or an IPv4 address
      | [\d.]+/\d+                                 # an IPv4 range
      | \[?[\da-f.]*(:[\da-f.]*){2,}\]?(/\d+)?     # an IPv6 address or range
    """,
    re.VERBOSE,
)


def instructions(settings: Settings, name: str = BUILTIN) -> Instructions:
    return Instructions(home(), name, settings)


def tool_settings(settings: Settings, name: str = BUILTIN) -> ToolSettings:
    """Returns the settings of one built-in agent."""
    return of_agent(shared(settings), settings, name)


def shared(settings: Settings) -> ToolSettings:
    """Returns what the settings of each built-in agent are made from. It has every MCP server."""
    for name in settings.turnkeeper_disabled_tools:
        if name not in TOOLS:
            raise SetupError(f"TURNKEEPER_DISABLED_TOOLS: there is no tool {name}. The tools are {', '.join(TOOLS)}.")
    for entry in " ".join(settings.turnkeeper_fetch_allow).split():
        if not _HOST_OR_RANGE.fullmatch(entry.lower()):
            raise SetupError(
                f"TURNKEEPER_FETCH_ALLOW: {entry} is not a host, an address or a range. Leave out ports and http://."
            )
    tools = ToolSettings(
        instructions(settings),
        disabled=frozenset(settings.turnkeeper_disabled_tools),
        guest_grants=frozenset(settings.turnkeeper_guest_grants),
        mask=settings.mask,
        environment=acp_agents.foreign_environment(settings),
        shell_allow=tuple(map(rules.listed, settings.turnkeeper_shell_allow)),
        shell_timeout_s=settings.turnkeeper_shell_timeout,
        shell_memory_mb=settings.turnkeeper_shell_memory_mb,
        sandbox=settings.turnkeeper_sandbox,
        fetch_allow=settings.turnkeeper_fetch_allow,
        fetch_trust=settings.turnkeeper_fetch_trust,
        folders=acp_agents.folders(settings),
        agents=acp_agents.own_folders(settings, workspace(settings)),
        searxng_url=settings.searxng_url or "",
        browsers=browsers(settings) if settings.turnkeeper_browser else None,
        brave_key=settings.brave_api_key.get_secret_value(),
        mcp=mcp_servers.servers(settings),
    )
    for name, table in settings.turnkeeper_agents.items():
        _check_names(f"tools under [agents.{name}]", "tool", table.tools or (), list(TOOLS))
        _check_names(f"mcp under [agents.{name}]", "MCP server", table.mcp, [one.name for one in tools.mcp or ()])
    return tools


def browsers(settings: Settings) -> "Browsers":
    from turnkeeper.agents.builtin.browser.browsers import Browsers
    from turnkeeper.agents.builtin.browser.launching import Launch

    environment = acp_agents.foreign_environment(settings)
    return Browsers(Launch(home(), settings.turnkeeper_fetch_allow, settings.turnkeeper_browser_path, environment))


def _check_names(setting: str, what: str, given: tuple[str, ...], known: list[str]) -> None:
    for name in given:
        if name not in known:
            choices = f"The {what}s are {', '.join(known)}." if known else "None is set up."
            raise SetupError(f"{setting}: there is no {what} {name}. {choices}")


def of_agent(tools: ToolSettings, settings: Settings, name: str) -> ToolSettings:
    """Returns the shared settings, with what that built-in agent has of its own."""
    named, workspaces = named_agents.read(settings), named_agents.workspaces(settings)
    table = settings.turnkeeper_agents.get(name, AgentSettings())
    servers = [server for server in tools.mcp or () if named_agents.has_mcp_server(settings, name, server.name)]
    others = (path for other, path in workspaces.items() if other != name)
    tools = replace(
        tools,
        name=name,
        builtins=tuple(workspaces),
        delegates=table.delegates,
        others_skills=tuple(instructions(settings, other).skills for other in workspaces if other != name),
        others_workspaces=tuple(path for path in others if not path.is_relative_to(home())),  # that is hidden anyway
        mcp=Servers(servers) if servers else None,
    )
    if name == BUILTIN:
        return tools
    return replace(
        tools,
        instructions=instructions(settings, name),
        disabled=tools.disabled | (frozenset() if table.tools is None else TOOLS.keys() - table.tools),
        folders=named[name].folders,
        agents=acp_agents.own_folders(settings, named[name].workspace),
    )


def warning_about(settings: Settings, name: str, command: str, folder: str) -> str:
    """Returns a warning if an admin's command would run a file that this agent can change, and otherwise nothing."""
    workspaces = named_agents.workspaces(settings)
    if name not in workspaces:
        return ""
    tools = of_agent(ToolSettings(Instructions(home()), folders=acp_agents.folders(settings)), settings, name)
    reach = tools.workspace(workspaces[name], Rights(folder=folder))
    return changeable.warning(command, reach.root, reach, acp_agents.foreign_environment(settings).get("PATH", ""))
