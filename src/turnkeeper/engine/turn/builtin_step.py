"""A running step of the built-in agent."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from turnkeeper.core import limits
from turnkeeper.core.agent import Agent
from turnkeeper.core.approval import Question
from turnkeeper.core.errors import NoRoom
from turnkeeper.core.record import Call, Outcome, Result
from turnkeeper.core.rows import Turn
from turnkeeper.core.steps import Done
from turnkeeper.core.tool_effects import KeepRunning, ReadJob, StopJob
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.turn import calls, job_calls
from turnkeeper.engine.turn.step import GONE, Overtaken, RunningStep
from turnkeeper.store.queries import jobs

LOOK_EVERY_S = 2  # at a job that is waited for, since the end of a silent run or of another's job rings no bell here


class RunningBuiltinStep(RunningStep):
    """The engine's side of `core.steps.BuiltinStep`."""

    async def agent(self) -> Agent:
        return self.lease.node.agents.builtin(self.work.agent.name)

    async def run_agent(self) -> None:
        await (await self.agent()).step(self.work.step_input, self)

    async def start_tool(self, call: Call, question: Question | None = None) -> bool:
        if self.lease.node.stopping.is_set():
            raise Overtaken  # the call runs after the restart
        return await self.commit(calls.start, call, question)

    async def finish_tool(self, done: Done) -> None:
        if isinstance(done.outcome, KeepRunning):
            await self._see_through(asyncio.create_task(self._hand_over(done, done.outcome)))
            return
        if isinstance(done.outcome, StopJob):
            await self._stop_job(done, done.outcome)
            return
        if isinstance(done.outcome, ReadJob):
            done = await self._wait_for_job(done, done.outcome)
        try:
            await self.commit(calls.finish, done)
        except NoRoom as error:
            refusal = Result(done.call.id, Outcome.DONE, f"Error: the file was not sent, because {error}", error=True)
            await self.commit(calls.finish, replace(done, outcome=refusal))

    async def should_make_way(self) -> None:
        while True:
            # An error here would pass for the tool's, and end a command that is doing nothing wrong. If the turn has
            # gone on, the loop cancels this step.
            with suppress(*GONE):
                if await self.commit(job_calls.should_make_way):
                    return
            await self.inbox_changes()

    async def _see_through(self, handing_over: asyncio.Task[None]) -> None:
        """Waits for it, but a cancellation leaves it running, so that the command never has two owners, or none."""

        async def wait_without_step() -> None:
            with suppress(*GONE):
                await handing_over

        try:
            await asyncio.shield(handing_over)
        except asyncio.CancelledError:
            self.lease.node.spawn(wait_without_step(), "handing a command to its job", self.lease.id)
            raise

    async def _hand_over(self, done: Done, effect: KeepRunning) -> None:
        """Commits the command's job. The job's worker finds the command in the node, so it is put there first."""
        key, commands = job_calls.key(self.work.id, done.call.id), self.lease.node.commands

        def finish(chat: ConversationTx, turn: Turn) -> bool:
            calls.finish(chat, turn, done)
            return jobs.keyed(chat.tx, key) is not None

        commands[key] = effect.command
        is_a_job = False
        try:
            is_a_job = await self.commit(finish)
        finally:
            if not is_a_job:
                del commands[key]
                await effect.command.end()

    async def _stop_job(self, done: Done, effect: StopJob) -> None:
        """Returns only when the job's process has gone, since the next call may want its port or its files."""
        key, _ = await self.commit(job_calls.look, effect.number)
        command = self.lease.node.commands.get(key)
        await self.commit(calls.finish, done)
        if command:
            await command.end()

    async def _wait_for_job(self, done: Done, effect: ReadJob) -> Done:
        """Waits until the job ends, someone writes, or the time is up. Returns the call with the latest output."""
        clock = asyncio.get_running_loop().time
        began = clock()
        deadline = began + min(effect.wait_s, limits.JOB_WAIT_S)
        while True:
            key, goes_on = await self.commit(job_calls.look, effect.number)
            if not goes_on or clock() >= deadline or self.lease.node.stopping.is_set():
                break
            with suppress(TimeoutError):
                async with asyncio.timeout_at(min(deadline, clock() + LOOK_EVERY_S)):
                    await self.inbox_changes()
        command = self.lease.node.commands.get(key)
        output_now = command.output_so_far() if command else None
        return replace(done, outcome=replace(effect, output_now=output_now), seconds=clock() - began)
