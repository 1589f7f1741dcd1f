"""Which tools a turn has, and how one step's calls are run."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache
from itertools import groupby

from pydantic import ValidationError

from turnkeeper.agents.builtin.models.provider import Json
from turnkeeper.agents.builtin.tools import files, gateway, mcp, search, shell, web
from turnkeeper.agents.builtin.tools.base import Illustrated, Tool, ToolContext, ToolError
from turnkeeper.core.record import Call, Outcome, Result
from turnkeeper.core.steps import BuiltinStep, Done
from turnkeeper.core.text import clip, progress_line
from turnkeeper.core.tool_effects import ToolEffect
from turnkeeper.plumbing.pools import FILE_MEMORY

log = logging.getLogger(__name__)

AT_ONCE = 8

TOOLS: dict[str, type[Tool]] = {
    kind.tool: kind
    for kind in (
        *(files.ReadFile, files.WriteFile, files.EditFile, files.ListFiles, search.SearchFiles),
        *(shell.Shell, web.WebFetch, web.WebSearch, mcp.FindTools, mcp.CallTool),
        *(gateway.SendFile, gateway.Remember, gateway.SearchHistory, gateway.Schedule),
    )
}
_FAULTS = (ToolError, OSError, ValueError, RecursionError)


def offered(kit: ToolContext) -> dict[str, type[Tool]]:
    return {name: kind for name, kind in TOOLS.items() if name not in kit.equipment.disabled and kind.offered(kit)}


def describe(kit: ToolContext) -> list[Json]:
    return [
        {"name": name, "description": kind.description(kit), "parameters": _parameters(kind)}
        for name, kind in offered(kit).items()
    ]


@cache
def _parameters(kind: type[Tool]) -> Json:
    """Without what every request would pay for and no model needs."""
    schema = kind.model_json_schema()
    kept = ("type", "description", "enum", "items", "additionalProperties")
    properties = {name: {key: one[key] for key in kept if key in one} for name, one in schema["properties"].items()}
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


class Calls:
    """Whatever is wrong with a call is its result, so that the model can do better."""

    def __init__(self, kit: ToolContext, step: BuiltinStep, earlier: int) -> None:
        self._kit, self._step, self._begun, self._latest = kit, step, earlier, ""

    async def run(self, calls: Sequence[Call]) -> None:
        for read_only, group in groupby(calls, lambda call: call.name in TOOLS and TOOLS[call.name].read_only):
            together, size = list(group), AT_ONCE if read_only else 1
            for first in range(0, len(together), size):
                tasks = [asyncio.create_task(self._run(call)) for call in together[first : first + size]]
                try:
                    await asyncio.gather(*tasks)
                finally:
                    for task in tasks:
                        task.cancel()
                    await asyncio.wait(tasks)

    async def _run(self, call: Call) -> None:
        tool: Tool | Result
        try:
            tool = parse(call, self._kit)
            question = await tool.question(self._kit)
        except Exception as error:
            tool, question = failure(call, error), None
        if not await self._step.start_tool(call, question):
            return
        if isinstance(tool, Tool):
            self._begun, self._latest = self._begun + 1, f"{call.name} {tool.subject}"
            self._step.progress(lambda: progress_line(self._latest, self._begun))
        size = tool.file_bytes(self._kit) if isinstance(tool, Tool) else 0
        async with FILE_MEMORY.hold(size) if size else nullcontext():  # a file to send is held until it is stored
            clock = asyncio.get_running_loop().time
            began = clock()
            outcome = await attempt(call, tool, self._kit) if isinstance(tool, Tool) else tool
            notices, self._kit.notices[:] = tuple(self._kit.notices), ()
            changes = isinstance(tool, Tool) and not tool.read_only
            await self._step.finish_tool(Done(call, outcome, changes, notices, clock() - began))


def parse(call: Call, kit: ToolContext) -> Tool:
    if call.fault:
        raise ValueError(call.fault)
    if call.name not in (tools := offered(kit)):
        raise ValueError(f"there is no tool {call.name!r}; the tools are {', '.join(tools)}")
    return tools[call.name].model_validate_json(call.arguments or "{}")


async def attempt(call: Call, tool: Tool, kit: ToolContext) -> Result | ToolEffect:
    try:
        outcome = await tool.run(kit)
    except Exception as error:
        return failure(call, error)
    if isinstance(outcome, Illustrated):
        return Result(call.id, Outcome.DONE, outcome.text, outcome.error, outcome.pictures)
    return Result(call.id, Outcome.DONE, outcome) if isinstance(outcome, str) else outcome


def failure(call: Call, error: Exception) -> Result:
    if isinstance(error, ValidationError):
        faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
        cause = clip(f"bad arguments, so nothing was done. {'; '.join(faults)}", 1000)
    elif isinstance(error, ToolError):
        cause = str(error)
    elif isinstance(error, _FAULTS):
        cause = clip(getattr(error, "strerror", None) or str(error), 1000)
    else:
        log.error("The tool %s failed unexpectedly.", call.name, exc_info=error)
        cause = f"the tool broke ({type(error).__name__})"
    return Result(call.id, Outcome.DONE, f"Error: {cause}", error=True)
