"""Builds the agents of one process, and closes them."""

import asyncio
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING

from turnkeeper.agents.builtin.agent import BuiltinAgent
from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.undo import copies
from turnkeeper.app import tool_settings
from turnkeeper.config import acp_agents, home, named_agents
from turnkeeper.config.settings import Settings
from turnkeeper.core.agent import Agent
from turnkeeper.core.extensions import Extensions
from turnkeeper.core.failure import Failed
from turnkeeper.core.sign_in import McpSignIns
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.features.sign_ins import tell_once
from turnkeeper.engine.runtime.node import Node

if TYPE_CHECKING:
    from turnkeeper.agents.acp.agent import AcpAgent


class Agents:
    """Holds the built-in agents and the ACP agents.

    The ACP presets are set up in every gateway, so their SDK is imported only when a turn first needs it.
    """

    def __init__(self, settings: Settings, models: Models, own: Agent | None = None) -> None:
        self._settings = settings
        self._models = models
        self._workspaces = named_agents.workspaces(settings)
        self._tool_settings = tool_settings.shared(settings)
        self._builtins = {name: self._build_builtin(name) for name in self._workspaces}
        if own:
            self._builtins[BUILTIN] = own
        self._acp: AcpAgent | None = None
        self._pruning: asyncio.Task[None] | None = None
        self.sign_ins: McpSignIns | None = None

    def attach(self, node: Node) -> None:
        """Gives the MCP servers the store's sign-ins, and a way to tell the admins. Call it before the engine runs."""
        if servers := self._tool_settings.mcp:
            from turnkeeper.app import mcp_sign_ins

            self.sign_ins = mcp_sign_ins.attach(servers, self._settings, node.store, partial(tell_once, node))

    def builtin(self, name: str = BUILTIN) -> Agent:
        return self._builtins[name]

    async def extensions(self) -> Extensions:
        await asyncio.to_thread(import_module, "turnkeeper.app.extensions.running")
        from turnkeeper.app.extensions.running import RunningExtensions

        return RunningExtensions(self._settings, self._tool_settings.mcp or ())

    async def acp(self) -> "AcpAgent":
        if self._acp is None:
            await asyncio.to_thread(import_module, "turnkeeper.agents.acp.agent")
            self._acp = self._acp or self._build_acp()
        return self._acp

    async def warm_up(self) -> None:
        """Starts the agents' upkeep, and loads now what the first turn would otherwise wait for."""
        self._pruning = asyncio.create_task(copies.keep_pruning(home.prepare()))
        if acp_agents.is_default(self._settings):
            await self.acp()
        elif model := named_agents.default_model(self._settings):
            with suppress(Failed):  # the first turn fails the same way, and tells its chat
                await self._models.load(model)

    async def close(self) -> None:
        if self._pruning:
            self._pruning.cancel()
        await self._models.close()
        if self._tool_settings.mcp:
            await self._tool_settings.mcp.close()
        if self._tool_settings.browsers:
            await self._tool_settings.browsers.close()
        if self._acp:
            await self._acp.close()

    def _build_builtin(self, name: str) -> Agent:
        tools = tool_settings.of_agent(self._tool_settings, self._settings, name)
        return BuiltinAgent(self._models, self._workspaces[name], tools)

    def _build_acp(self) -> "AcpAgent":
        from turnkeeper.agents.acp.agent import AcpAgent
        from turnkeeper.agents.acp.process import Launch
        from turnkeeper.agents.acp.session import Timing
        from turnkeeper.agents.builtin.tools.for_acp import ToolsForAcp

        settings = self._settings
        specs = acp_agents.specs(settings, self._workspaces[BUILTIN])
        launches = {name: Launch(spec.command, spec.env, spec.login) for name, spec in specs.items()}
        timing = Timing(settings.turnkeeper_agent_start_timeout, settings.turnkeeper_agent_idle_timeout)

        @cache
        def tools(name: str) -> ToolsForAcp:
            return ToolsForAcp(tool_settings.of_agent(self._tool_settings, settings, name), self._workspaces[name])

        return AcpAgent(launches, self._workspaces, tools, settings.turnkeeper_warm_agents, timing)
