"""Holds the agents of one process, swaps them when the settings change, and closes what is no longer used."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.undo import copies
from turnkeeper.app.agent_set import AgentSet
from turnkeeper.config import acp_agents, home, named_agents
from turnkeeper.config.settings import Settings
from turnkeeper.core.agent import Agent
from turnkeeper.core.extensions import Extensions
from turnkeeper.core.failure import Failed
from turnkeeper.core.sign_in import McpSignIns
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.features.sign_ins import tell_once
from turnkeeper.engine.runtime.node import Node
from turnkeeper.store.db.store import Store
from turnkeeper.store.sign_ins import StoredKeyring

if TYPE_CHECKING:
    from turnkeeper.agents.acp.agent import AcpAgent


class Agents:
    """Holds the built-in agents and the ACP agents.

    A task that is given a built-in agent may use it until that task ends, whatever the settings become meanwhile. The
    ACP presets are set up in every gateway, so their SDK is imported only when a turn first needs it.
    """

    def __init__(self, settings: Settings, models: Models, own: Agent | None = None) -> None:
        self.current = AgentSet(settings, models, own)
        self.sign_ins: McpSignIns | None = None
        self._users: dict[AgentSet, set[asyncio.Task[Any]]] = {self.current: set()}  # of each set that is still open
        self._closing: set[asyncio.Task[None]] = set()
        self._acp: AcpAgent | None = None
        self._keyring: StoredKeyring | None = None
        self._store: Store | None = None
        self._pruning: asyncio.Task[None] | None = None

    def attach(self, node: Node) -> None:
        """Gives the MCP servers the store's sign-ins, and a way to tell the admins. Call it before the engine runs."""
        self._store = node.store
        if self.current.servers:
            self._keyring = StoredKeyring.open_now(node.store, self.current.settings.mask, partial(tell_once, node))
            self._give_sign_ins()

    def builtin(self, name: str = BUILTIN) -> Agent:
        return self._held().builtins[name]

    async def extensions(self) -> Extensions:
        await asyncio.to_thread(import_module, "turnkeeper.app.extensions.running")
        from turnkeeper.app.extensions.running import RunningExtensions

        agents = self._held()
        assert self._store
        return RunningExtensions(agents.settings, agents.servers, self._store)

    async def acp(self) -> "AcpAgent":
        if self._acp is None:
            await asyncio.to_thread(import_module, "turnkeeper.agents.acp.agent")
            self._acp = self._acp or self.current.build_acp()
        return self._acp

    def release(self, conversation: int) -> None:
        if self._acp:
            self._acp.release(conversation)

    def start_upkeep(self) -> None:
        self._pruning = asyncio.create_task(copies.keep_pruning(home.prepare()))

    async def warm_up(self) -> None:
        """Loads the default agent's libraries. A turn that comes meanwhile waits for the rest of that work."""
        if acp_agents.is_default(self.current.settings):
            await self.acp()
        elif model := named_agents.default_model(self.current.settings):
            with suppress(Failed):  # the first turn fails the same way, and tells its chat
                await self._held().models.load(model)

    async def get_ready_for(self, new: AgentSet, node: Node) -> None:
        """Does what has to be waited for before `swap`, so that the swap itself is one moment."""
        if new.servers and not self._keyring:
            self._keyring = await StoredKeyring.open(node.store, new.settings.mask, partial(tell_once, node))

    def swap(self, new: AgentSet, node: Node) -> None:
        """Gives out the new agents from now on. What only the old ones had is closed once their last user has ended."""
        old, self.current = self.current, new
        self._users[new] = set()
        new.take_over()
        if (new.servers, new.settings.turnkeeper_public_url) != (old.servers, old.settings.turnkeeper_public_url):
            self._give_sign_ins()
        if self._acp:
            earlier, self._acp = self._acp, new.build_acp()
            self._acp.take_over(earlier)
        task = node.spawn(self._retire(old), "closing the clients of earlier settings")
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)

    async def close(self) -> None:
        if self._pruning:
            self._pruning.cancel()
        closers = self._closers()
        for task in self._closing:
            task.cancel()
        await asyncio.gather(*self._closing, return_exceptions=True)
        for close in closers:
            await close()
        if self._acp:
            await self._acp.close()

    def _held(self) -> AgentSet:
        """Returns the current set, which then stays open until the calling task has ended."""
        users = self._users[self.current]
        if (task := asyncio.current_task()) and task not in users:
            users.add(task)
            task.add_done_callback(users.discard)
        return self.current

    async def _retire(self, old: AgentSet) -> None:
        if users := list(self._users[old]):
            await asyncio.wait(users)
        del self._users[old]
        still_used = self._closers()
        closing = asyncio.gather(*(close() for close in old.closers if close not in still_used))
        try:
            await asyncio.shield(closing)
        except asyncio.CancelledError:  # the gateway is stopping, and must leave no server's process behind
            await closing
            raise

    def _closers(self) -> list[Callable[[], Awaitable[None]]]:
        """Returns what closes each client, server and browser of the open sets. One that they share is there once."""
        return list(dict.fromkeys(close for agents in self._users for close in agents.closers))

    def _give_sign_ins(self) -> None:
        self.sign_ins = None
        if self.current.servers and self._keyring:
            from turnkeeper.app import mcp_sign_ins

            self.sign_ins = mcp_sign_ins.attach(self.current.servers, self.current.settings, self._keyring)
