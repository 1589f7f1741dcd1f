"""Starts an MCP server when it is first needed, and again after it has died."""

import asyncio
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from turnkeeper.agents.builtin.mcp.results import Answer, ListedTool, ServerError, SessionForgotten, SignInNeeded
from turnkeeper.config.mcp_entries import Entry
from turnkeeper.core.extensions import ServerState

if TYPE_CHECKING:  # it imports the SDK, so it is loaded only when a server starts
    from turnkeeper.agents.builtin.mcp.connection import Connection
    from turnkeeper.agents.builtin.mcp.sign_ins import SignIns

log = logging.getLogger(__name__)

WAIT_S = 15.0  # for a start, by all its callers together
START_S = 120.0  # it goes on without them, since a first start may be a download
REST_S = 60.0  # after a failed start
CALL_S = 120.0
FRESH_S = 60.0  # how long a list of tools is kept
REFRESH_S = 2.0  # how long a new list is waited for


@dataclass
class _Life:
    """The state of a server from one start until it dies."""

    began: float = field(default_factory=monotonic)
    settled: asyncio.Event = field(default_factory=asyncio.Event)  # it has started, or failed to
    connection: "Connection | None" = None
    failed_at: float | None = None
    sign_in_needed: SignInNeeded | None = None  # then it does not rest, since any node may get one at any moment

    @property
    def is_over(self) -> bool:
        if self.sign_in_needed:
            return True
        if self.failed_at is not None:
            return monotonic() - self.failed_at >= REST_S
        return bool(self.connection and self.connection.lost.is_set())


class Server:
    def __init__(self, name: str, entry: Entry, environment: Mapping[str, str], folder: Path) -> None:
        self.name = name
        self.entry = entry
        self._environment = environment
        self._folder = folder
        self.fault = ""  # why its last start failed
        self.instructions = ""  # its own words on how to use it, once it has started
        self.sign_ins: SignIns | None = None  # set once the store is open
        self._life: _Life | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._tools: list[ListedTool] = []
        self._listed_at = 0.0

    @property
    def state(self) -> ServerState:
        life = self._life
        if life and life.sign_in_needed and self.sign_ins and self.sign_ins.has_refused(self.name):
            return "needs_sign_in"
        if life and not life.settled.is_set():
            return "starting"
        if life and life.connection and not life.is_over:
            return "running"
        return "failed" if self.fault else "idle"

    @property
    def known_tools(self) -> list[ListedTool]:
        """The tools that it last listed. Unlike `tools`, this starts nothing."""
        return self._tools

    def is_like(self, other: "Server") -> bool:
        """Returns whether the other has the same settings, so that this one can serve in its place."""
        return (self.name, self.entry, self._environment) == (other.name, other.entry, other._environment)

    async def tools(self, wait_s: float | None = None) -> list[ListedTool]:
        connection = await self._connection(WAIT_S if wait_s is None else wait_s)
        if monotonic() - self._listed_at >= FRESH_S:
            self._listed_at = monotonic()
            with suppress(Exception):  # the old list will do, and a call will say what is wrong
                self._tools = await asyncio.wait_for(connection.tools(), REFRESH_S)
        return self._tools

    async def call(self, tool: str, arguments: dict[str, Any]) -> Answer:
        """Calls a tool. If the server has forgotten the session it did nothing, so it is called once more."""
        with suppress(SessionForgotten):
            return await self._call(tool, arguments)
        return await self._call(tool, arguments)

    async def close(self) -> None:
        self._life = None
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _call(self, tool: str, arguments: dict[str, Any]) -> Answer:
        connection = await self._connection(WAIT_S)
        try:
            return await asyncio.wait_for(connection.call(tool, arguments), CALL_S)
        except TimeoutError:
            connection.lost.set()
            raise ServerError(f"{self.name} gave no answer in {CALL_S:g} s, so the outcome is unknown") from None

    async def _connection(self, wait_s: float) -> "Connection":
        if not self._life or self._life.is_over:
            self._life = _Life()
            self._tasks.add(task := asyncio.create_task(self._live(self._life)))
            task.add_done_callback(self._tasks.discard)
        life = self._life
        with suppress(TimeoutError):
            await asyncio.wait_for(life.settled.wait(), life.began + wait_s - monotonic())
        if life.connection:
            return life.connection
        if life.sign_in_needed:
            raise life.sign_in_needed
        raise ServerError(f"The MCP server {self.name} cannot be used: {self.fault or 'it is still starting'}")

    async def _live(self, life: _Life) -> None:
        """Starts the server, and holds its connection until that is lost.

        This is a task of its own, since the SDK's connections must end in the task that began them.
        """
        await asyncio.to_thread(import_module, f"{__package__}.connection")
        from turnkeeper.agents.builtin.mcp.connection import Connection

        connection = Connection(self.name, self.entry, self.sign_ins)
        try:
            async with asyncio.timeout(START_S) as limit, connection.opened(self._environment, self._folder):
                self._tools = await connection.tools()
                self._listed_at = monotonic()
                self.instructions = connection.instructions
                limit.reschedule(None)
                life.connection = connection
                self.fault = ""
                life.settled.set()
                await connection.lost.wait()
        except Exception as error:
            if not life.connection:
                life.failed_at = monotonic()
            too_slow = ServerError(f"it did not start in {START_S:g} s")
            refusal = await connection.refusal(too_slow if limit.expired() else error)
            if isinstance(refusal, SignInNeeded):
                life.sign_in_needed = refusal
                self.fault = ""
                return
            log.warning("The MCP server %s failed: %s", self.name, refusal)
            if not life.connection:
                self.fault = str(refusal)
        finally:
            connection.lost.set()
            life.settled.set()


class Servers:
    def __init__(self, servers: Iterable[Server]) -> None:
        self._servers = list(servers)

    def __iter__(self) -> Iterator[Server]:
        return iter(self._servers)

    def __str__(self) -> str:
        return ", ".join(server.name for server in self)

    def owner(self, name: str) -> tuple[Server, str]:
        """Splits `server.tool` into the server and the tool's own name. Either part may hold dots."""
        for server in sorted(self, key=lambda server: len(server.name), reverse=True):
            if name.startswith(f"{server.name}."):
                return server, name.removeprefix(f"{server.name}.")
        raise ValueError(f"the name must be SERVER.TOOL, as find_tools gives it; the servers are {self}")

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self))
