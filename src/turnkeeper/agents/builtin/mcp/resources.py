"""Offers a server's resources as two more of its tools, so that they add nothing to a request."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mcp import Client, types
from mcp.shared.exceptions import MCPError

from turnkeeper.agents.builtin.mcp.results import LIST_RESOURCES, READ_RESOURCE, ListedTool
from turnkeeper.core.text import one_line

LOOK_S = 1.0  # for whether a server has any

_QUERY = {"type": "object", "properties": {"query": {"type": "string", "description": "Only those with these words"}}}
_URI = {"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]}


async def as_tools(client: Client, server: str) -> list[ListedTool]:
    """Returns the two tools, unless the server has no resources. Many declare the capability and have none."""
    if not client.server_capabilities.resources:
        return []
    examples = ""
    with suppress(TimeoutError, ValueError, MCPError):  # then it may have some, and a call will tell
        async with asyncio.timeout(LOOK_S):
            lines, _ = await _lines(client, pages=1)
        if not lines:
            return []
        examples = f" Among them: {one_line('; '.join(lines), 1000)}"
    return [
        ListedTool(f"{server}.{LIST_RESOURCES}", "List the server's resources: documents and data.", _QUERY, True),
        ListedTool(f"{server}.{READ_RESOURCE}", f"Read one of the server's resources.{examples}", _URI, True),
    ]


async def listing(client: Client, query: str, pages: int) -> types.CallToolResult:
    """Lists the resources that have all the query's words. The query is not sent to the server."""
    lines, is_whole = await _lines(client, pages)
    words = query.casefold().split()
    found = [line for line in lines if all(word in line.casefold() for word in words)] or ["No resource matches."]
    if not is_whole:
        found.append(f"[The server has more than the first {len(lines)}, which were searched]")
    return types.CallToolResult(content=[types.TextContent(type="text", text="\n".join(found))])


async def read(client: Client, uri: object) -> types.CallToolResult:
    if not (isinstance(uri, str) and uri):
        raise ValueError(f"{READ_RESOURCE} needs the argument uri")
    parts = (await client.read_resource(uri)).contents
    return types.CallToolResult(content=[types.EmbeddedResource(type="resource", resource=part) for part in parts])


async def _lines(client: Client, pages: int) -> tuple[list[str], bool]:
    """Returns a line for each resource and each template of addresses, and whether those are all."""
    kinds: list[tuple[Callable[..., Any], str, str]] = [
        (client.list_resources, "resources", "uri"),
        (client.list_resource_templates, "resource_templates", "uri_template"),
    ]
    lines, is_whole = [], True
    for ask, field, address in kinds:
        cursor = None
        for _ in range(pages):
            try:
                page = await ask(cursor=cursor)
            except MCPError as error:
                if error.code == types.METHOD_NOT_FOUND:  # a server may have only one of the two kinds
                    break
                raise
            for one in getattr(page, field):
                about = f": {one_line(one.description, 300)}" if one.description else ""
                lines.append(f"{getattr(one, address)} ({one_line(one.title or one.name)}){about}")
            if not (cursor := page.next_cursor):
                break
        is_whole = is_whole and not cursor
    return lines, is_whole
