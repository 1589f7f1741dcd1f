"""Builds the agents of one process, and closes them."""

import asyncio
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from turnkeeper.agents.builtin.agent import BuiltinAgent
from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.app.tool_settings import tool_settings
from turnkeeper.config import acp_agents, home
from turnkeeper.config.settings import Settings
from turnkeeper.core.agent import Agent
from turnkeeper.core.failure import Failed
from turnkeeper.core.turn_agent import BUILTIN

if TYPE_CHECKING:
    from turnkeeper.agents.acp.agent import AcpAgent


class Agents:
    """Holds the built-in agent and the ACP agents.

    The ACP presets are set up in every gateway, so their SDK is imported only when a turn first needs it.
    """

    def __init__(self, settings: Settings, models: Models, own: Agent | None = None) -> None:
        self._settings = settings
        self._models = models
        self._workspace = home.workspace(settings)
        self._tool_settings = tool_settings(settings)
        self.builtin: Agent = own or BuiltinAgent(models, self._workspace, self._tool_settings)
        self._acp: AcpAgent | None = None
        self._pruning: asyncio.Task[None] | None = None

    async def acp(self) -> "AcpAgent":
        if self._acp is None:
            await asyncio.to_thread(import_module, "turnkeeper.agents.acp.agent")
            self._acp = self._acp or self._build_acp()
        return self._acp

    async def warm_up(self) -> None:
        """Starts the agents' upkeep, and loads now what the first turn would otherwise wait for."""
        self._pruning = asyncio.create_task(self._tool_settings.copies.keep_pruning())
        if acp_agents.default(self._settings) != BUILTIN:
            await self.acp()
        elif self._settings.turnkeeper_model:
            with suppress(Failed):  # the first turn fails the same way, and tells its chat
                await self._models.load(self._settings.turnkeeper_model)

    async def close(self) -> None:
        if self._pruning:
            self._pruning.cancel()
        await self._models.close()
        if self._tool_settings.mcp:
            await self._tool_settings.mcp.close()
        if self._acp:
            await self._acp.close()

    def _build_acp(self) -> "AcpAgent":
        from turnkeeper.agents.acp.agent import AcpAgent
        from turnkeeper.agents.acp.process import Launch
        from turnkeeper.agents.acp.session import Timing

        settings = self._settings
        specs = acp_agents.specs(settings, self._workspace)
        launches = {name: Launch(spec.command, spec.env, spec.login) for name, spec in specs.items()}
        timing = Timing(settings.turnkeeper_agent_start_timeout, settings.turnkeeper_agent_idle_timeout)
        return AcpAgent(launches, self._workspace, settings.turnkeeper_warm_agents, timing)
