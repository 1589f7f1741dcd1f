"""A running step of the built-in agent."""

from dataclasses import replace

from turnkeeper.core.agent import Agent
from turnkeeper.core.approval import Question
from turnkeeper.core.errors import NoRoom
from turnkeeper.core.record import Call, Outcome, Result
from turnkeeper.core.steps import Done
from turnkeeper.engine.turn import calls
from turnkeeper.engine.turn.step import Overtaken, RunningStep


class RunningBuiltinStep(RunningStep):
    """The engine's side of `core.steps.BuiltinStep`."""

    async def agent(self) -> Agent:
        return self.lease.node.agents.builtin

    async def run_agent(self) -> None:
        await self.lease.node.agents.builtin.step(self.work.step_input, self)

    def look_at_inbox(self) -> None:
        """Does nothing, since a follow-up reaches the built-in agent in the context of its next step."""

    async def start_tool(self, call: Call, question: Question | None = None) -> bool:
        if self.lease.node.stopping.is_set():
            raise Overtaken  # the call runs after the restart
        return await self.commit(calls.start, call, question)

    async def finish_tool(self, done: Done) -> None:
        try:
            await self.commit(calls.finish, done)
        except NoRoom as error:
            refusal = Result(done.call.id, Outcome.DONE, f"Error: the file was not sent, because {error}", error=True)
            await self.commit(calls.finish, replace(done, outcome=refusal))
