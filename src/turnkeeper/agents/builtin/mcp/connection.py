"""Holds one connection to an MCP server, through the SDK."""

import asyncio
import logging
import shutil
from base64 import b64decode
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.shared.message import SessionMessage

from turnkeeper.agents.builtin.mcp import resources
from turnkeeper.agents.builtin.mcp.results import (
    LIST_RESOURCES,
    READ_RESOURCE,
    Answer,
    ListedTool,
    ServerError,
    SessionForgotten,
)
from turnkeeper.agents.builtin.mcp.sign_ins import SignIns
from turnkeeper.agents.watched import Peer
from turnkeeper.config.mcp_entries import Entry
from turnkeeper.core.sign_in import SignInError
from turnkeeper.core.text import as_json, one_line

log = logging.getLogger(__name__)

PAGES = 100


class Connection:
    def __init__(self, name: str, entry: Entry, sign_ins: SignIns | None) -> None:
        self._name = name
        self._entry = entry
        self._sign_ins = sign_ins
        self._process: Peer | None = None
        self._refusal = ""  # over HTTP, what the last request was refused with, if it was
        self.lost = asyncio.Event()

    @asynccontextmanager
    async def opened(self, environment: Mapping[str, str], base: Path) -> AsyncIterator[None]:
        transport = self._http() if self._entry.url else self._stdio({**environment, **self._entry.env}, base)
        async with AsyncExitStack() as stack:
            streams = await stack.enter_async_context(transport)  # outside the SDK's scopes, which cancel a clean-up
            client = Client(_given(streams), cache=None, validate_tool_results=False)
            self._client = await stack.enter_async_context(client)
            yield

    @property
    def instructions(self) -> str:
        return (self._client.instructions or "").strip()

    async def tools(self) -> list[ListedTool]:
        """Returns the server's tools, and the two that stand for its resources if it has any."""
        return [*await self._own_tools(), *await resources.as_tools(self._client, self._name)]

    async def _own_tools(self) -> list[ListedTool]:
        if not self._client.server_capabilities.tools:
            return []
        found = {}
        cursor = None
        for _ in range(PAGES):
            page = await self._client.list_tools(cursor=cursor)
            for tool in page.tools:
                read_only = bool(tool.annotations and tool.annotations.read_only_hint)
                name = f"{self._name}.{tool.name}"
                found[name] = ListedTool(name, tool.description or "", tool.input_schema, read_only)
            if not (cursor := page.next_cursor):
                break
        if cursor:
            log.warning("The MCP server %s has more tools than the first %d, which are used.", self._name, len(found))
        return list(found.values())

    async def call(self, tool: str, arguments: dict[str, Any]) -> Answer:
        try:
            result = await self._request(tool, arguments)
        except OAuthError as error:
            raise await self.refusal(error) from None
        except SessionNotFoundError:
            self.lost.set()
            raise SessionForgotten(f"{self._name} has forgotten its session") from None
        except ConnectionClosedError as error:
            self.lost.set()
            raise ServerError(
                f"the call to {self._name} was cut off ({self.cause(error)}), so its outcome is unknown"
            ) from None
        except (MCPError, ValueError, RuntimeError) as error:
            return Answer(self.cause(error) if self._refusal else str(error), failed=True)
        texts, pictures = [], []
        for part in result.content:
            if (picture := _picture(part)) is None:
                texts.append(_text(part))
            else:
                pictures.append(picture)
                texts.append(f"[Picture {len(pictures)}]")
        structured = as_json(result.structured_content) if result.structured_content is not None else ""
        return Answer("\n".join(texts) or structured, result.is_error, tuple(pictures))

    async def _request(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if tool == LIST_RESOURCES:
            return await resources.listing(self._client, str(arguments.get("query") or ""), PAGES)
        if tool == READ_RESOURCE:
            return await resources.read(self._client, arguments.get("uri"))
        return await self._client.call_tool(tool, arguments)

    async def refusal(self, error: Exception) -> ServerError:
        """Returns the error to report for a failed request. If it needs a sign-in, the admins are asked for one."""
        inner: BaseException = error
        while isinstance(inner, BaseExceptionGroup):
            inner = inner.exceptions[0]
        if isinstance(inner, OAuthError) and not isinstance(inner, AuthorizationRequiredError):
            return ServerError(f"the sign-in to {self._name} does not work just now: {one_line(str(inner), 300)}")
        if not (isinstance(inner, AuthorizationRequiredError) and self._sign_ins):
            return ServerError(self.cause(error))
        try:
            return await self._sign_ins.ask_admins(self._name, inner.challenge)
        except SignInError as failure:
            return ServerError(f"{self.cause(error)}. {str(failure).removesuffix('.')}")

    def cause(self, error: BaseException) -> str:
        """Returns why the connection failed, in words for a person."""
        while inner := (error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__):
            error = inner
        if not (process := self._process):
            return self._refusal or one_line(str(error)) or type(error).__name__
        if process.fault:
            return process.fault.cause
        closed = isinstance(error, ConnectionClosedError) and process.exited.is_set()
        return (f"it {process.ending}" if closed else one_line(str(error))) + process.last_words

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        async def note(response: httpx2.Response) -> None:  # the SDK's error leaves the status out
            if response.request.method == "POST":
                self._refusal = f"it answered HTTP {response.status_code}" if response.status_code > 400 else ""

        http = await asyncio.to_thread(  # it loads the system's certificates
            httpx2.AsyncClient,
            auth=await self._sign_ins.auth(self._name) if self._sign_ins else None,
            headers={name: value.strip() for name, value in self._entry.headers.items()},
            timeout=httpx2.Timeout(10, read=None),
            event_hooks={"response": [note]},
        )
        async with (
            http,
            streamable_http_client(self._entry.url, http_client=http, keep_open_on_network_error=True) as streams,
        ):
            yield streams

    @asynccontextmanager
    async def _stdio(self, env: Mapping[str, str], base: Path) -> AsyncIterator[Any]:
        """Starts the server, and yields its streams. The SDK's transport would leave it running if we were killed."""
        folder = base / Path(self._entry.cwd).expanduser()
        command = self._entry.command
        if not folder.is_dir():
            raise ServerError(f"there is no folder {folder}")
        path = folder / Path(command).expanduser() if "/" in command else command
        if not (program := shutil.which(path, path=env.get("PATH"))):
            raise ServerError(f"the command {command} was not found")
        process = Peer(self._name, "MCP")
        await process.spawn((Path(program).absolute(), *self._entry.args), env, folder)
        self._process = process
        received, incoming = anyio.create_memory_object_stream[SessionMessage]()
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()

        async def read() -> None:
            with received, suppress(anyio.BrokenResourceError):
                while message := await process.receive():
                    with suppress(ValueError):
                        parsed = types.jsonrpc_message_adapter.validate_python(message, by_name=False)
                        await received.send(SessionMessage(parsed))
                self.lost.set()

        async def write() -> None:
            async for one in to_send:
                with suppress(OSError):  # the reader sees that it has gone
                    await process.send(one.message.model_dump(mode="json", by_alias=True, exclude_unset=True))

        pumps = [asyncio.create_task(pump()) for pump in (read, write)]
        try:
            with incoming, outgoing, to_send:
                yield incoming, outgoing
        finally:
            for pump in pumps:
                pump.cancel()
            await process.close()


@asynccontextmanager
async def _given(streams: Any) -> AsyncIterator[Any]:
    """Wraps streams that are open already as the transport that the SDK expects."""
    yield streams


def _picture(part: types.ContentBlock) -> bytes | None:
    """Returns the data of an image, or of an embedded file that is one."""
    match part:
        case types.ImageContent(data=encoded):
            pass
        case types.EmbeddedResource(resource=types.BlobResourceContents(blob=encoded, mime_type=str(media_type))) if (
            media_type.startswith("image/")
        ):
            pass
        case _:
            return None
    try:
        return b64decode(encoded)
    except ValueError:
        return b""  # it is reported as damaged


def _text(part: types.ContentBlock) -> str:
    if isinstance(part, types.TextContent):
        return part.text
    if isinstance(part, types.ResourceLink):
        return f"[{part.name}: {part.uri}]"
    if isinstance(part, types.EmbeddedResource) and isinstance(part.resource, types.TextResourceContents):
        return part.resource.text
    return f"[Content of the type {part.type} is left out]"
