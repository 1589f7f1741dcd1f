"""The agent's tools. Their runs are counted, and the shell's processes are simulated."""

import asyncio

from tests.simulation.clock import LIFE, now
from tests.simulation.history import Check, Run, tags
from turnkeeper.agents.builtin.tools.base import Tool
from turnkeeper.agents.builtin.tools.gateway import Remember, SearchHistory
from turnkeeper.agents.builtin.tools.jobs import Delegate, Jobs
from turnkeeper.agents.builtin.tools.shell import Shell
from turnkeeper.agents.builtin.tools.shell_command import Confinement
from turnkeeper.core.approval import plain_question
from turnkeeper.core.shell import CommandEnd
from turnkeeper.core.tool_effects import KeepRunning


def _history():
    return LIFE.get().gateway.history


class Work(Tool):
    """Takes a while."""

    tool = "work"
    call: str
    seconds: float
    guarded: bool
    detail: str

    async def question(self, context):
        return plain_question("Work", self.call) if self.guarded else None

    async def run(self, context):
        _history().runs.append(run := Run(self.call, now(), self.guarded, until=now() + self.seconds))
        await asyncio.sleep(self.seconds)
        run.finished = True
        return f"Finished. S{self.call[1:]}"


class Look(Work):
    """Takes a while, beside others."""

    tool = "look"
    read_only = True


class Process:
    """A `core.shell.Command`. It dies with its node."""

    def __init__(self, run, seconds, end):
        self._run, self._seconds, self._end, self._task = run, seconds, end, None

    def output_so_far(self):
        return "Begun." if self._task else ""

    def take_notices(self):
        return ()

    def become_job(self):
        """Nothing changes for a process that has no files to change."""

    async def wait(self):
        if self._task is None:
            self._run.at = now()
            _history().runs.append(self._run)
            LIFE.get().on_end.append(self._note_end)
            self._task = asyncio.create_task(asyncio.sleep(self._seconds))
            self._task.add_done_callback(lambda _: self._note_end())
        await asyncio.wait([self._task])
        return CommandEnd("Begun.", "was ended") if self._task.cancelled() else self._end

    async def end(self):
        if self._task is None:
            return CommandEnd("", "was not started")
        self._task.cancel()
        return await self.wait()

    def _note_end(self):
        if self._run.until is None:
            self._run.until, self._run.finished = now(), self._task.done() and not self._task.cancelled()


class SimulatedShell(Shell):
    """Runs a command. When that becomes a job is decided by the real tool."""

    guest_grant = None
    call: str
    seconds: float
    guarded: bool

    async def question(self, context):
        return plain_question("Run", self.call) if self.guarded else None

    def choose_confinement(self, context):
        # The call takes the place of the scope, and so comes to `shell_command`.
        return Confinement(context.workspace.root, scope=self, sandbox=None, confined=True, network=False)

    async def run(self, context):
        outcome = await super().run(context)
        if isinstance(outcome, KeepRunning):
            _history().jobs[tags("J", self.command)[0]].let_go_at = now()
        return outcome


def shell_command(text, how, context):
    """Stands in for `ShellCommand`."""
    (number,), call = tags("J", text), how.scope
    return Process(Run(call.call, now(), call.guarded), call.seconds, CommandEnd(f"Finished. Y{number}", digest=text))


def again(commands, job):
    """Starts a job's command anew, as only a planted fault does."""
    if job.kind == "command" and job.ended_at is None:
        (number,) = tags("J", job.task)
        commands[job.key] = Process(Run(_history().jobs[number].call, now()), 1, CommandEnd(f"Finished. Y{number}"))
    return commands.get(job.key)


def check(text):
    """Returns the process of a schedule's check, which prints one of two things or nothing, or fails."""
    luck, history = LIFE.get().luck, _history()
    output, failure = luck.choice((("up", ""), ("up", ""), ("down", ""), ("", ""), ("", "exited with status 1")))
    run = Run(f"check{len(history.checks)}", now())
    history.checks.append(Check(tags("C", text)[0], run, output, bool(failure)))
    return Process(run, luck.choice((0.2, 3)), CommandEnd(output, failure, digest=f"of {output}"))


TOOLS = {tool.tool: tool for tool in (Work, Look, Remember, SearchHistory, SimulatedShell, Delegate, Jobs)}
