"""Serves the gateway's tools to one ACP agent, over MCP.

Every ACP agent must be able to start an MCP server as a program. That program is `relay`, which connects to a Unix
socket of this session's own, so no HTTP server is needed. A password would not keep others out, since an agent may put
its servers' settings on a command line. Instead, the system is asked whether the agent started the caller.
"""

import asyncio
import json
import logging
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from turnkeeper.agents.acp import callers, relay
from turnkeeper.agents.acp.process import Process
from turnkeeper.agents.watched import LINE_BYTES
from turnkeeper.core.record import Call, Result

log = logging.getLogger(__name__)

Json = dict[str, Any]

NAME = "turnkeeper"

_INSTRUCTIONS = "These tools reach the chat in which you are talking with a person."
_AT_HAND = {"anthropic/alwaysLoad": True}  # or Claude Code would have to search for a tool before it could call it


class ToolServer:
    def __init__(self, process: Process, call: Callable[[Call], Awaitable[Result]]) -> None:
        self.entries: list[Json] = []  # the session's `mcpServers`
        self.was_reached = False  # the agent has connected
        self._process, self._call = process, call
        self._tools: list[Json] = []
        self._listener: asyncio.Server | None = None
        self._file: Path | None = None  # of the socket, where it needs one
        self._connections: set[asyncio.Task[None]] = set()

    @property
    def names(self) -> list[str]:
        return [tool["name"] for tool in self._tools]

    async def start(self, tools: list[Json]) -> None:
        """Begins to serve those tools, if there are any."""
        if not tools:
            return
        name = f"{NAME}-{uuid4().hex}"
        if sys.platform == "linux":  # whose abstract sockets leave no file behind after a crash
            address, argument = f"\0{name}", f"@{name}"
        else:
            self._file = Path(tempfile.gettempdir(), name)
            address = argument = str(self._file)
        try:
            self._listener = await asyncio.start_unix_server(
                self._accept, address, limit=LINE_BYTES, start_serving=False
            )
            await self._listener.start_serving()  # only now, so that `close` finds it if we are cancelled
        except OSError as error:
            log.warning("%s gets none of the gateway's tools, since no socket opens: %s", self._process.name, error)
            return
        self._tools = tools
        self.entries = [{"name": NAME, "command": sys.executable, "args": ["-IS", relay.__file__, argument], "env": []}]

    def close(self) -> None:
        self.entries, self._tools = [], []
        if self._listener:
            self._listener.close()
        if self._file:
            self._file.unlink(missing_ok=True)
        for connection in self._connections:
            connection.cancel()

    @property
    def parameters(self) -> Json:
        """What a request that opens a session says of this server."""
        # Claude Code's modes that do not ask would otherwise refuse the tools, or pay a model to judge each call.
        meta = {"claudeCode": {"options": {"allowedTools": self._names_in_claude_code}}}
        return {"mcpServers": self.entries, "_meta": meta} if self.entries else {"mcpServers": []}

    @property
    def _names_in_claude_code(self) -> list[str]:
        return [f"mcp__{NAME}__{tool}" for tool in self.names]

    def is_asked_about(self, request: Json, call: Json) -> bool:
        """Returns whether the agent's request for permission is about one of these tools.

        ACP has no field for that, so each agent's own is read. A title alone is not enough: a command's title is the
        command, which the model writes.
        """
        match request, call:
            case _, {"_meta": {"claudeCode": {"toolName": str(name)}}}:
                return name in self._names_in_claude_code
            case {"_meta": {"is_mcp_tool_approval": True}}, {"rawInput": {"server": server, "tool": tool}}:  # Codex
                return server == NAME and tool in self.names
        # Gemini CLI names the server only in one of its options.
        whole_server = ("proceed_always_server", f'Allow all "{NAME}" server tools for this session')
        return bool(self.names) and whole_server in ((one["optionId"], one["name"]) for one in request["options"])

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.add(serving := asyncio.create_task(self._serve(reader, writer)))
        serving.add_done_callback(self._connections.discard)
        serving.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        is_its_own = await asyncio.to_thread(callers.descends_from, writer.get_extra_info("socket"), self._process.pid)
        if not is_its_own or self._process.ended:
            log.warning("A process that %s did not start was refused the gateway's tools.", self._process.name)
            return
        self.was_reached = True
        server = Server(NAME, instructions=_INSTRUCTIONS, on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        lines = cast(anyio.AsyncFile[str], _Lines(reader, writer))
        async with stdio_server(lines, lines) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(one | {"_meta": _AT_HAND}) for one in self._tools]
        )

    async def _call_tool(self, _: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        result = await self._call(Call(uuid4().hex, params.name, json.dumps(params.arguments or {})))
        return types.CallToolResult(content=[types.TextContent(type="text", text=result.text)], is_error=result.error)


class _Lines:
    """A connection, with as much of a text file's interface as the SDK's transport uses."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        with suppress(ConnectionError, ValueError):  # the second is for a line that is too long
            async for line in self._reader:
                yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()
