"""Turns the settings and `mcp.json` into MCP servers. None is started here."""

from turnkeeper.agents.builtin.mcp.server import Server, Servers
from turnkeeper.config import acp_agents
from turnkeeper.config.settings import Settings, home


def servers(settings: Settings) -> Servers | None:
    if not (found := settings.mcp_servers()):
        return None
    environment = acp_agents.foreign_environment(settings)
    # They do not start in the workspace, where `python -m` and `npx` would run what the agent had written, unconfined.
    folder = home()
    return Servers(Server(name, entry, environment, folder) for name, entry in found.items())
