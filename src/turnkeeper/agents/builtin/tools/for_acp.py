"""Runs the tools that are marked `for_acp`, when an ACP agent calls them."""

import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from turnkeeper.agents.builtin.models.provider import Json
from turnkeeper.agents.builtin.sandbox import unsettled
from turnkeeper.agents.builtin.tools import registry
from turnkeeper.agents.builtin.tools.base import ToolContext, ToolSettings
from turnkeeper.agents.gateway_tools import SEND_FILE
from turnkeeper.core.agent import StepInput
from turnkeeper.core.record import Call, Result
from turnkeeper.core.steps import AcpStep, Done
from turnkeeper.plumbing.pools import FILE_MEMORY


class ToolsForAcp:
    """Implements `agents.gateway_tools.GatewayTools`, which says what each method does."""

    def __init__(self, settings: ToolSettings, workspace: Path) -> None:
        self._settings = settings
        self._workspace = workspace.resolve()

    def describe(self, step_input: StepInput) -> list[Json]:
        return [
            {
                "name": tool["name"],
                "description": tool["description"],
                "inputSchema": tool["parameters"],
                "annotations": {"readOnlyHint": registry.TOOLS[tool["name"]].read_only},
            }
            for tool in registry.describe(self._context(step_input, sending=False))
        ]

    async def call(self, call: Call, step_input: StepInput, step: AcpStep) -> Result:
        context = self._context(step_input, sending=call.name == SEND_FILE)
        try:
            tool = registry.parse(call, context)
            question = await tool.question(context)
        except Exception as error:
            return registry.failure(call, error)
        if question and (denial := await step.approve_tool(call, question)):
            return denial
        size = tool.file_bytes(context)
        async with FILE_MEMORY.hold(size) if size else nullcontext():
            outcome = await registry.attempt(call, tool, context)
            return await step.finish_tool(Done(call, outcome, notices=tuple(context.notices)))

    def sending_folder(self, step_input: StepInput) -> Path:
        return self._context(step_input, sending=True).workspace.folder

    def is_in_reach(self, folder: Path) -> bool:
        return unsettled.is_in_reach(self._settings.instructions.home, folder)

    def persona(self) -> tuple[str, str]:
        return self._settings.instructions.read_persona()

    def _context(self, step_input: StepInput, *, sending: bool) -> ToolContext:
        """Returns what the built-in agent would work with in the ACP agent's folder.

        That folder need not be an allowed one. An admin's turn can send from it all the same, but a schedule's check
        would not run there, and its request must not say that it would.
        """
        folder = os.path.realpath(step_input.link.folder)
        rights = replace(step_input.rights, folder=folder)
        reach = replace(self._settings, folders=(*self._settings.folders, folder)) if sending else self._settings
        workspace = reach.workspace(self._workspace, rights)
        return ToolContext(self._settings, rights, workspace, in_job=step_input.in_job, for_acp=True)
