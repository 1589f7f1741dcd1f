"""Two tools that stand for all those of the MCP servers, so that a request stays small and its prefix cached."""

import asyncio
import json
import re
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from turnkeeper.agents.builtin.mcp.results import LIST_RESOURCES, ListedTool, ServerError
from turnkeeper.agents.builtin.mcp.server import Server, Servers
from turnkeeper.agents.builtin.tools.base import PICTURES, Illustrated, Tool, ToolContext, ToolError, ToolSettings
from turnkeeper.agents.builtin.tools.output import capped, keep_picture, visible
from turnkeeper.agents.media.child import run_in_child
from turnkeeper.agents.media.parsers import images
from turnkeeper.core.approval import Option, Question, plain_question
from turnkeeper.core.errors import Unreadable
from turnkeeper.core.record import File
from turnkeeper.core.rules import Rule
from turnkeeper.core.text import as_json, clip
from turnkeeper.core.tool_facts import Trace

MATCHES = 5
INSTRUCTION_CHARS = 2000  # of each server's, unless the search names that server
RETRY_WAIT_S = 1.0

# Some models write an object that has no schema as a string.
Arguments = Annotated[dict[str, Any], BeforeValidator(lambda it: json.loads(it) if isinstance(it, str) else it)]


class _Mcp(Tool):
    guest_grant = "mcp"

    @classmethod
    def is_set_up(cls, settings: ToolSettings) -> bool:
        return settings.mcp is not None


class FindTools(_Mcp):
    """Search by keywords for more tools, to use with call_tool."""

    tool = "find_tools"
    read_only = True

    query: str
    server: Annotated[str, BeforeValidator(lambda it: it or "")] = ""

    @classmethod
    def description(cls, settings: ToolSettings) -> str:
        return f"{cls.__doc__} Servers: {settings.mcp}."

    async def run(self, context: ToolContext) -> str:
        chosen = [server for server in _servers(context) if not self.server or self.server == server.name]
        if not chosen:
            raise ValueError(f"there is no server {self.server!r}; the servers are {_servers(context)}")
        outcomes = await asyncio.gather(*map(self._list, chosen))
        tools = [tool for outcome in outcomes if isinstance(outcome, list) for tool in outcome]
        faults = [f"{outcome}." for outcome in outcomes if isinstance(outcome, ServerError)]
        if faults and not tools:
            raise ToolError("\n".join(faults))
        return await asyncio.to_thread(lambda: capped("\n\n".join([*faults, *self._report(tools, context)]), context))

    async def _list(self, server: Server) -> list[ListedTool] | ServerError:
        try:
            if server.fault and not self.server:  # one that has failed before must not hold up a search of the others
                return await server.tools(RETRY_WAIT_S)
            return await server.tools()
        except ServerError as error:
            return error

    def _report(self, tools: list[ListedTool], context: ToolContext) -> list[str]:
        """Returns a paragraph for each of the best matches, one that names the other tools, and the instructions."""
        best = _ranked(tools, self.query)[:MATCHES]
        parts = [f"{tool.name}: {clip(tool.description, 1500)}\nArguments: {as_json(tool.schema)}" for tool in best]
        if not best:
            parts.append("No tool matches.")
        if others := ", ".join(tool.name for tool in tools if tool not in best):
            parts.append(f"Other tools: {clip(others, 1500)}")
        owners = dict.fromkeys(_servers(context).owner(tool.name)[0] for tool in best)
        named = [server for server in _servers(context) if server.name == self.server]
        return parts + [self._instructions(server, context) for server in named or owners if server.instructions]

    def _instructions(self, server: Server, context: ToolContext) -> str:
        """Returns a server's instructions. They are outside text, so they come in a result and never in the prompt."""
        text = context.settings.mask.content(server.instructions)
        if len(text) > INSTRUCTION_CHARS and not self.server:
            text = f"{clip(text, INSTRUCTION_CHARS)}\n[The rest comes with a search that names this server]"
        return f"What the server {server.name} says about using it:\n{text}"


class CallTool(_Mcp):
    """Call a tool that find_tools gave."""

    tool = "call_tool"
    trace = Trace("called", "name")

    name: str
    arguments: Arguments = Field(default_factory=dict)

    async def question(self, context: ToolContext) -> Question | None:
        server, tool = _servers(context).owner(self.name)
        if not tool or visible(tool).split() != [tool]:
            raise ValueError(f"{tool!r} is not a tool's name")
        if server.entry.trusts(tool) or tool == LIST_RESOURCES:  # which sends the server nothing of the model's
            return None
        arguments = visible(json.dumps(self.arguments, ensure_ascii=False, indent=2))
        question = plain_question(f"Call {self.name}", arguments, Rule("mcp", self.name), self.name)
        try:
            is_read_only = any(listed.read_only for listed in await server.tools() if listed.name == self.name)
        except ServerError as error:  # nobody should be asked about a call that cannot be made
            raise ToolError(f"{error}.") from None
        return _with_read_only_option(question, server) if is_read_only else question

    async def run(self, context: ToolContext) -> Illustrated:
        server, tool = _servers(context).owner(self.name)
        try:
            answer = await server.call(tool, self.arguments)
        except ServerError as error:
            raise ToolError(f"{error}.") from None
        text = await asyncio.to_thread(capped, answer.text or "[No output]", context)
        files, faults = await _keep_pictures(answer.pictures, context)
        return Illustrated("\n".join([f"Error: {text}" if answer.failed else text, *faults]), files, answer.failed)


def _with_read_only_option(question: Question, server: Server) -> Question:
    rule = Rule("mcp", f"every read-only tool of {server.name}")
    option = Option("group", "Allow all read-only tools", "allow_always")
    leaves = "leaves this machine" if server.entry.url else "goes to that server, and may leave this machine"
    terms = (
        f"{option.name} covers: every tool that {server.name} itself marks as read-only, now or later. "
        f"Whatever the agent puts into their arguments {leaves}."
    )
    return replace(question, detail=f"{question.detail}\n{terms}", options=(*question.options, option), group_rule=rule)


async def _keep_pictures(pictures: tuple[bytes, ...], context: ToolContext) -> tuple[tuple[File, ...], list[str]]:
    """Returns the pictures to show, and a line for what is left out. The call has run, so none of this fails it."""
    files, faults = [], []
    for number, data in enumerate(pictures[:PICTURES], 1):
        try:
            drawn = await run_in_child(images.draw, data)
            files.append(await asyncio.to_thread(keep_picture, drawn, context.workspace))
        except (Unreadable, OSError) as error:
            faults.append(f"[Picture {number} cannot be shown: {error}]")
    if len(pictures) > PICTURES:
        faults.append(f"[Only the first {PICTURES} of {len(pictures)} pictures are shown]")
    return tuple(files), faults


def _servers(context: ToolContext) -> Servers:
    return context.settings.mcp or Servers(())


def _ranked(tools: list[ListedTool], query: str) -> list[ListedTool]:
    """Returns the tools that match, the best first. A word counts for less the more tools have it."""
    scores = [100.0 if query.strip() in (tool.name, tool.name.rpartition(".")[2]) else 0.0 for tool in tools]
    words = {word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", query.casefold())}
    for word in words:
        points = [_points(tool, word) for tool in tools]
        matching = len(points) - points.count(0)
        weight = min(len(word), 4) / max(matching, 1)
        scores = [score + one * weight for score, one in zip(scores, points, strict=True)]
    best_first = sorted(zip(tools, scores, strict=True), key=lambda pair: pair[1], reverse=True)
    return [tool for tool, score in best_first if score or not words]


def _points(tool: ListedTool, word: str) -> int:
    """Returns what a word is worth to a tool, which is more in its name than in its description."""
    points = 0
    if word in tool.name.casefold():
        points += 3
    if word in tool.description.casefold():
        points += 1
    return points
