"""Picks out the settings that the built-in agent's tools need, and checks them."""

import re

from turnkeeper.agents.builtin.instructions import Instructions
from turnkeeper.agents.builtin.sandbox import changeable
from turnkeeper.agents.builtin.tools.base import ToolSettings
from turnkeeper.agents.builtin.tools.registry import TOOLS
from turnkeeper.app import mcp_servers
from turnkeeper.config import acp_agents
from turnkeeper.config.home import workspace
from turnkeeper.config.settings import Settings, home
from turnkeeper.core import rules
from turnkeeper.core.agent import Rights
from turnkeeper.core.errors import SetupError

_HOST_OR_RANGE = re.compile(
    r"""\*
      | (\*\.)?[\w.-]+                             # a name, or an IPv4 address
      | [\d.]+/\d+                                 # an IPv4 range
      | \[?[\da-f.]*(:[\da-f.]*){2,}\]?(/\d+)?     # an IPv6 address or range
    """,
    re.VERBOSE,
)


def tool_settings(settings: Settings) -> ToolSettings:
    for name in settings.turnkeeper_disabled_tools:
        if name not in TOOLS:
            raise SetupError(f"TURNKEEPER_DISABLED_TOOLS: there is no tool {name}. The tools are {', '.join(TOOLS)}.")
    for entry in " ".join(settings.turnkeeper_fetch_allow).split():
        if not _HOST_OR_RANGE.fullmatch(entry.lower()):
            raise SetupError(
                f"TURNKEEPER_FETCH_ALLOW: {entry} is not a host, an address or a range. Leave out ports and http://."
            )
    return ToolSettings(
        Instructions(home()),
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
        brave_key=settings.brave_api_key.get_secret_value(),
        mcp=mcp_servers.servers(settings),
    )


def warning_about(settings: Settings, command: str, folder: str) -> str:
    """Returns a warning if an admin's command would run a file that the agent can change, and otherwise nothing."""
    tools = ToolSettings(Instructions(home()), folders=acp_agents.folders(settings))
    reach = tools.workspace(workspace(settings).resolve(), Rights(folder=folder))
    return changeable.warning(command, reach.root, reach, acp_agents.foreign_environment(settings).get("PATH", ""))
