"""The tool that makes and changes schedules, and sets the person's time zone."""

import asyncio
from typing import Literal

from pydantic import Field

from turnkeeper.agents.builtin.tools.base import Tool, ToolContext, ToolError
from turnkeeper.agents.builtin.tools.output import visible
from turnkeeper.agents.builtin.tools.shell import Shell
from turnkeeper.core import limits, tool_effects
from turnkeeper.core.approval import Question, plain_question
from turnkeeper.core.shell import CommandLine
from turnkeeper.core.text import one_line


class Schedule(Tool):
    """remind: send the text later as is. run: do it later, in a fresh context. zone: set their time zone to text."""

    tool = "schedule"
    for_acp = True
    only_saves = True

    action: Literal["remind", "run", "list", "edit", "run_now", "remove", "remove_check", "zone"]
    when: str = Field(
        "",
        description='"2031-05-09 09:00", "in 20m", "every 2h" or cron "0 8 * * 1-5", '
        "in the person's time zone unless an IANA name follows",
    )
    text: str = ""
    number: int = 0
    check: str = Field(
        "", max_length=limits.SCHEDULE_CHARS, description="A command; a run is skipped unless it prints something new"
    )
    unconfined: bool = Field(False, description="for the check")

    async def question(self, context: ToolContext) -> Question | None:
        """Asks about every check. No rule covers one, since it will run again and again with nobody there."""
        if not (check := self._check()):
            return None
        if context.rights.guest is not None or context.in_job:
            raise ToolError("a check can be set only for an admin, in their chat")
        if Shell.tool in context.settings.disabled:
            raise ToolError("the shell is turned off, so no check can run")
        call = Shell(command=check.text, unconfined=check.unconfined)
        how = await asyncio.to_thread(call.choose_confinement, context)
        if how.network and not check.unconfined:
            raise ToolError("no command can be confined here, so a check must be unconfined")
        reach = "It has no network, and can change only the agent's folders."
        if how.network:
            reach = await asyncio.to_thread(call.caution, context, how)
        which = f"schedule {self.number}" if self.action == "edit" else "a new schedule"
        times = f" ({visible(one_line(self.when, 200))})" if self.when else ""
        detail = f"It will run in {visible(str(how.folder))} each time that the schedule is due{times}, without asking."
        title = f"Give {which} {'an unconfined' if how.network else 'a confined'} command as its check"
        return plain_question(title, f"{visible(check.text)}\n\n{detail} {reach}")

    async def run(self, context: ToolContext) -> tool_effects.ToolEffect:
        match self.action:
            case "remind" | "run":
                return tool_effects.CreateSchedule(self.when, self.text, self.action == "remind", self._check())
            case "edit":
                return tool_effects.EditSchedule(self.number, self.when, self.text, self._check())
            case "run_now":
                return tool_effects.RunSchedule(self.number)
            case "remove":
                return tool_effects.RemoveSchedule(self.number)
            case "remove_check":
                return tool_effects.RemoveCheck(self.number)
            case "zone":
                return tool_effects.SetZone(self.text)
            case "list":
                return tool_effects.ListSchedules()

    def _check(self) -> CommandLine | None:
        if not self.check.strip():
            return None
        if self.action not in ("run", "edit"):
            raise ToolError("only run and edit take a check")
        return CommandLine(self.check.strip(), self.unconfined)
