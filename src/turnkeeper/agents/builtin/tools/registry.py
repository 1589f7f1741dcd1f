"""Lists the tools, and runs one step's calls."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache
from itertools import groupby

from pydantic import ValidationError

from turnkeeper.agents.builtin.models.provider import Json
from turnkeeper.agents.builtin.tools import browser, files, gateway, jobs, mcp, schedule, search, sending, shell, web
from turnkeeper.agents.builtin.tools.base import Illustrated, Tool, ToolContext, ToolError
from turnkeeper.core.approval import Question
from turnkeeper.core.record import Call, Outcome, Result
from turnkeeper.core.steps import BuiltinStep, Done
from turnkeeper.core.text import clip, progress_line
from turnkeeper.core.tool_effects import ToolEffect
from turnkeeper.core.tool_facts import FactsByTool, ToolFacts
from turnkeeper.plumbing.pools import FILE_MEMORY

log = logging.getLogger(__name__)

AT_ONCE = 8

_DECLARED: tuple[type[Tool], ...] = (
    files.ReadFile,
    files.WriteFile,
    files.EditFile,
    files.ListFiles,
    search.SearchFiles,
    shell.Shell,
    web.WebFetch,
    web.WebSearch,
    browser.BrowserOpen,
    browser.BrowserAct,
    mcp.FindTools,
    mcp.CallTool,
    gateway.SendFile,
    sending.SendTo,
    gateway.Remember,
    gateway.SearchHistory,
    schedule.Schedule,
    jobs.Delegate,
    jobs.Jobs,
)
TOOLS = {kind.tool: kind for kind in _DECLARED}


def facts() -> FactsByTool:
    """Returns what the engine needs to know of each tool. A disabled one counts too: a record may hold its calls."""
    return {name: ToolFacts(kind.trace, kind.web_use, kind.only_saves) for name, kind in TOOLS.items()}


def offered(context: ToolContext) -> dict[str, type[Tool]]:
    """Returns the tools that this turn has, by name."""
    return {name: kind for name, kind in TOOLS.items() if _is_offered(kind, context)}


def _is_offered(kind: type[Tool], context: ToolContext) -> bool:
    if kind.tool in context.settings.disabled or not kind.is_usable(context):
        return False
    if context.for_acp and not kind.for_acp:
        return False
    if context.rights.guest is None:
        return True
    return not kind.admins_only and (kind.guest_grant is None or kind.guest_grant in context.settings.guest_grants)


def describe(context: ToolContext) -> list[Json]:
    """Returns this turn's tools in the form in which a model is given them."""
    return [
        {"name": name, "description": kind.description(context.settings), "parameters": _parameters(kind)}
        for name, kind in offered(context).items()
    ]


@cache
def _parameters(kind: type[Tool]) -> Json:
    """Returns the schema of a tool's arguments, without what every request would pay for and no model needs."""
    schema = kind.model_json_schema()
    kept = ("type", "description", "enum", "items", "additionalProperties")
    properties = {name: {key: one[key] for key in kept if key in one} for name, one in schema["properties"].items()}
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


class Calls:
    """Runs one step's calls. Whatever is wrong with a call becomes its result, so that the model can do better."""

    def __init__(self, context: ToolContext, step: BuiltinStep, earlier_calls: int) -> None:
        self._context = context
        self._step = step
        self._begun = earlier_calls  # in this turn
        self._latest = ""

    async def run(self, calls: Sequence[Call]) -> None:
        """Runs the calls in order, except that neighbours which only read run together."""
        for read_only, group in groupby(calls, lambda call: call.name in TOOLS and TOOLS[call.name].read_only):
            neighbours = list(group)
            at_once = AT_ONCE if read_only else 1
            for first in range(0, len(neighbours), at_once):
                await self._run_together(neighbours[first : first + at_once])

    async def _run_together(self, calls: Sequence[Call]) -> None:
        tasks = [asyncio.create_task(self._run(call)) for call in calls]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _run(self, call: Call) -> None:
        try:
            tool = parse(call, self._context)
            question = await tool.question(self._context)
        except Exception as error:
            refusal = failure(call, error)
        else:
            await self._carry_out(call, tool, question)
            return
        if await self._step.start_tool(call):
            await self._step.finish_tool(Done(call, refusal, notices=self._take_notices()))

    async def _carry_out(self, call: Call, tool: Tool, question: Question | None) -> None:
        if not await self._step.start_tool(call, question):
            return
        self._begun += 1
        self._latest = f"{call.name} {tool.subject}"
        self._step.progress(lambda: progress_line(self._latest, self._begun))
        size = tool.file_bytes(self._context)
        async with FILE_MEMORY.hold(size) if size else nullcontext():  # a file to send is held until it is stored
            clock = asyncio.get_running_loop().time
            began = clock()
            outcome = await attempt(call, tool, self._context)
            await self._step.finish_tool(Done(call, outcome, not tool.read_only, self._take_notices(), clock() - began))

    def _take_notices(self) -> tuple[str, ...]:
        notices = tuple(self._context.notices)
        self._context.notices.clear()
        return notices


def parse(call: Call, context: ToolContext) -> Tool:
    """Returns the call as an instance of its tool. Raises `ValueError` if it cannot be run."""
    if call.fault:
        raise ValueError(call.fault)
    if call.name not in (tools := offered(context)):
        raise ValueError(f"there is no tool {call.name!r}; the tools are {', '.join(tools)}")
    return tools[call.name].model_validate_json(call.arguments or "{}")


async def attempt(call: Call, tool: Tool, context: ToolContext) -> Result | ToolEffect:
    """Runs the tool, and returns its result or the effect that it asks of the gateway."""
    try:
        outcome = await tool.run(context)
    except Exception as error:
        return failure(call, error)
    if isinstance(outcome, Illustrated):
        return Result(call.id, Outcome.DONE, outcome.text, outcome.error, outcome.pictures)
    return Result(call.id, Outcome.DONE, outcome) if isinstance(outcome, str) else outcome


def failure(call: Call, error: Exception) -> Result:
    """Returns the result that tells the model of an error."""
    if isinstance(error, ValidationError):
        faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
        cause = clip(f"bad arguments, so nothing was done. {'; '.join(faults)}", 1000)
    elif isinstance(error, ToolError):
        cause = str(error)
    elif isinstance(error, OSError | ValueError | RecursionError):
        cause = clip(getattr(error, "strerror", None) or str(error), 1000)
    else:
        log.error("The tool %s failed unexpectedly.", call.name, exc_info=error)
        cause = f"the tool broke ({type(error).__name__})"
    return Result(call.id, Outcome.DONE, f"Error: {cause}", error=True)
