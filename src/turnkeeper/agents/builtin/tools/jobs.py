"""The tools that start a sub-agent, and that look after the work in the background."""

from typing import Literal

from pydantic import Field

from turnkeeper.agents.builtin.tools.base import Tool, ToolContext, ToolSettings
from turnkeeper.agents.builtin.tools.output import visible
from turnkeeper.core import delegation, limits, tool_effects
from turnkeeper.core.approval import Question, plain_question
from turnkeeper.core.rules import Rule
from turnkeeper.core.tool_facts import Trace

TASK_CHARS = 20_000
WAIT_S = 60


class Delegate(Tool):
    """Hand a long task to a sub-agent, which works in the background with a fresh context. You get its result later."""

    tool = "delegate"
    trace = Trace("handed on", "task", fails_cleanly=True)

    task: str = Field(min_length=1, max_length=TASK_CHARS, description="All that it needs to know")
    agent: str = Field("", max_length=64, description="Only if the person names one, such as claude or codex")
    model: str = Field("", max_length=200)
    folder: str = Field("", max_length=1000, description="Where that agent works")

    @classmethod
    def description(cls, settings: ToolSettings) -> str:
        others = (
            f" You may also hand one to these agents: {', '.join(settings.delegates)}." if settings.delegates else ""
        )
        return f"{cls.__doc__}{others}"

    async def question(self, context: ToolContext) -> Question | None:
        wanted = self._resolved(context)  # which raises for what would be refused, so that nobody is asked about it
        settings = context.settings
        if wanted.agent == settings.name or (wanted.agent in settings.delegates and not wanted.model):
            return None
        if wanted.agent in settings.builtins:
            return self._question_for_builtin(wanted, settings.name)
        # An ACP agent runs its own tools outside our sandbox, and /undo does not cover what it changes.
        model = f" on the model {visible(wanted.model)}," if wanted.model else ""
        detail = f"{visible(self.task)}\n\nIt works in {wanted.folder},{model} with its own tools and permissions."
        where = f"{wanted.agent} in {wanted.folder}"
        return plain_question(f"Hand a task to {where}", detail, Rule(self.tool, where), where)

    def _question_for_builtin(self, wanted: tool_effects.Delegate, asker: str) -> Question:
        """No rule is offered. With one, any injected text could have the other agent read out its notes and files."""
        model = f" on the model {visible(wanted.model)}" if wanted.model else ""
        reach = f"It works{model} with its own notes, files and tools, and {asker} is given its answer."
        return plain_question(f"Hand a task to the agent {wanted.agent}", f"{visible(self.task)}\n\n{reach}")

    async def run(self, context: ToolContext) -> tool_effects.ToolEffect:
        return self._resolved(context)

    def _resolved(self, context: ToolContext) -> tool_effects.Delegate:
        settings, rights = context.settings, context.rights
        return delegation.resolved(
            tool_effects.Delegate(self.task, self.agent, self.model, self.folder),
            delegation.Choices(settings.name, settings.builtins, settings.agents, settings.folders, rights.folder),
            may=lambda right: rights.guest is None or right in settings.guest_grants,
        )


class Jobs(Tool):
    """List the background jobs, read one's output so far, wait for it, or stop it."""

    tool = "job"

    action: Literal["list", "read", "wait", "stop"]
    number: int = 0
    seconds: float = Field(WAIT_S, ge=0, allow_inf_nan=False, description=f"to wait, up to {limits.JOB_WAIT_S:.0f}")

    async def run(self, context: ToolContext) -> tool_effects.ToolEffect:
        if self.action == "list":
            return tool_effects.ListJobs()
        if self.action == "stop":
            return tool_effects.StopJob(self.number)
        return tool_effects.ReadJob(self.number, self.seconds if self.action == "wait" else 0)
