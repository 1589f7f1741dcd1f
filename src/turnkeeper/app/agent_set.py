"""Builds the agents that one version of the settings describes."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from turnkeeper.agents.builtin.agent import BuiltinAgent
from turnkeeper.agents.builtin.mcp.server import Server, Servers
from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.tools.base import ToolSettings
from turnkeeper.agents.workspace import FileKeeper
from turnkeeper.app import tool_settings
from turnkeeper.config import acp_agents, named_agents
from turnkeeper.config.settings import Settings
from turnkeeper.core.agent import Agent
from turnkeeper.core.turn_agent import BUILTIN

if TYPE_CHECKING:
    from turnkeeper.agents.acp.agent import AcpAgent


class AgentSet:
    """The agents, with their models' clients, MCP servers and browsers. Making it starts and changes nothing.

    It shares with the `earlier` set whatever has the same settings, so that a change restarts only what it concerns.
    """

    def __init__(
        self, settings: Settings, models: Models, own: Agent | None = None, earlier: "AgentSet | None" = None
    ) -> None:
        self.settings = settings
        self.models = models
        self._workspaces = named_agents.workspaces(settings)
        self._acp_specs = acp_agents.specs(settings, self._workspaces[BUILTIN])
        self._wanted = tool_settings.shared(settings)
        self._shared: ToolSettings = _carried_over(self._wanted, earlier._shared) if earlier else self._wanted
        self._tools = {name: tool_settings.of_agent(self._shared, settings, name) for name in self._workspaces}
        self.builtins: dict[str, Agent] = {
            name: BuiltinAgent(models, self._workspaces[name], tools) for name, tools in self._tools.items()
        }
        if own:
            self.builtins[BUILTIN] = own.moved_to(self._workspaces[BUILTIN]) if isinstance(own, FileKeeper) else own

    @property
    def servers(self) -> list[Server]:
        return list(self._shared.mcp or ())

    @property
    def closers(self) -> list[Callable[[], Awaitable[None]]]:
        """What closes each thing that holds a connection or a process. Those of a shared thing are equal."""
        browsers = [self._shared.browsers.close] if self._shared.browsers else []
        return [self.models.close, *(server.close for server in self.servers), *browsers]

    def take_over(self) -> None:
        """Has the browsers that it shares with the earlier set follow these settings."""
        if self._shared.browsers and self._wanted.browsers:
            self._shared.browsers.follow(self._wanted.browsers.launch)

    def build_acp(self) -> "AcpAgent":
        from turnkeeper.agents.acp.agent import AcpAgent
        from turnkeeper.agents.acp.process import Launch
        from turnkeeper.agents.acp.session import Timing
        from turnkeeper.agents.builtin.tools.for_acp import ToolsForAcp

        settings = self.settings
        launches = {name: Launch(spec.command, spec.env, spec.login) for name, spec in self._acp_specs.items()}
        timing = Timing(settings.turnkeeper_agent_start_timeout, settings.turnkeeper_agent_idle_timeout)

        @cache
        def tools(name: str) -> ToolsForAcp:
            return ToolsForAcp(self._tools[name], self._workspaces[name])

        return AcpAgent(launches, self._workspaces, tools, settings.turnkeeper_warm_agents, timing)


def _carried_over(wanted: ToolSettings, earlier: ToolSettings) -> ToolSettings:
    """Returns the wanted settings, with the earlier ones' unchanged servers and what they know of running commands."""
    servers = [next(filter(server.is_like, earlier.mcp or ()), server) for server in wanted.mcp or ()]
    return replace(
        wanted,
        mcp=Servers(servers) if servers else None,
        browsers=wanted.browsers and (earlier.browsers or wanted.browsers),  # two would fight over a profile
        confined_jobs=earlier.confined_jobs,
        known_steps=earlier.known_steps,
    )
