"""A running step of an ACP agent. What the agent says and asks between turns comes through its last step too."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from turnkeeper.core.acp import SteerRequest, SteerResult
from turnkeeper.core.agent import AcpAgents
from turnkeeper.core.approval import Option, Question, Verdict
from turnkeeper.core.errors import NoRoom
from turnkeeper.core.record import Call, Result, failed
from turnkeeper.core.rows import Approval, Turn
from turnkeeper.core.steps import Done
from turnkeeper.engine.conversation import acp_sessions, approvals, turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import Lease
from turnkeeper.engine.turn import calls
from turnkeeper.engine.turn.acp import commits, tool_calls
from turnkeeper.engine.turn.next_step import Work
from turnkeeper.engine.turn.step import GONE, Overtaken, RunningStep


class RunningAcpStep(RunningStep):
    """The engine's side of `core.steps.AcpStep`, which says what each of the agent's methods does."""

    def __init__(self, lease: Lease, work: Work) -> None:
        super().__init__(lease, work)
        self._open_questions = 0

    # For the engine.

    async def agent(self) -> AcpAgents:
        return await self.lease.node.agents.acp()

    async def run_agent(self) -> None:
        await (await self.agent()).step(self.work.step_input, self)

    async def let_go(self) -> None:
        # A job's agent lives as long as its loop, however that ends: with the job, at a park, or in a takeover.
        if self.work.step_input.in_job:
            (await self.agent()).release(self.lease.id)

    def shows_typing(self) -> bool:
        return super().shows_typing() and not self._open_questions

    # For the agent, during its turn.

    async def started(self, how: str, **changes: Any) -> None:
        def record(chat: ConversationTx, turn: Turn) -> None:
            commits.started(chat, turn, changes if self._is_in_session(chat) else None, how)

        await self.commit(record)

    async def prompt(self) -> bool:
        def record(chat: ConversationTx, turn: Turn) -> bool:
            if self._is_in_session(chat):
                return commits.prompt(chat, turn)
            turns.end_step(chat)  # the settings have just given the chat another agent or folder
            return False

        return await self.commit(record)

    async def remark(self, text: str, tool: str) -> None:
        self.end_preview()
        try:
            await self.commit(commits.remark, await self.render(text), tool)
        except GONE:
            await self.update_session(acted=True)  # the next prompt must know

    async def answer_earlier(self, text: str, later: int) -> None:
        self.end_preview()
        await self.commit(commits.answer_earlier, await self.render(text), later)

    async def next_offer(self) -> SteerRequest:
        while True:
            await self.inbox_changes()
            if request := await self.commit(commits.offer):
                self.look_at_inbox()  # there may be more
                return request

    async def first_refusal(self) -> None:
        await self.commit(commits.first_refusal)

    async def resolve(self, result: SteerResult, refusals: int = 0) -> None:
        await self.commit(commits.resolve, result, refusals)

    # For the agent, at any time.

    async def tell(self, text: str) -> None:
        with suppress(*GONE):
            await self.lease.transact(ConversationTx.say, text)

    async def update_session(self, **changes: Any) -> None:
        await self._in_session(lambda chat: acp_sessions.update(chat, **changes))

    async def aside(self, text: str) -> None:
        agent, words = self.work.agent, await self.render(text)
        if not await self._in_session(lambda chat: commits.speak(chat, agent.label, words)):
            await self.tell(f"From {agent.name}, in the session that you left:\n{text}")

    async def ask(self, question: Question) -> Option | None:
        with suppress(*GONE):
            return await self._ask(question)
        return question.once(allow=False)

    async def approve_tool(self, call: Call, question: Question) -> Result | None:
        try:
            await self.commit(lambda *_: None)
        except GONE:  # nobody should be asked about what could not be done
            return tool_calls.without_turn(call)
        option = await self.ask(question)
        if option and option.kind.startswith("allow"):
            return None
        return calls.denied(call, "the request was refused, or nobody answered it. Do not try to get round that")

    async def finish_tool(self, done: Done) -> Result:
        def between_turns(chat: ConversationTx) -> Result:
            if not self._is_in_session(chat):
                return failed(done.call, "the chat has left your session")
            return tool_calls.finish_between_turns(chat, done)

        try:
            with suppress(Overtaken):
                return await self.commit(tool_calls.finish, done)
            return await self.lease.transact(between_turns)
        except NoRoom as error:
            return failed(done.call, f"the file was not sent, because {error}")
        except GONE:
            return failed(done.call, "the chat cannot be reached just now")

    def _is_in_session(self, chat: ConversationTx) -> bool:
        ours, link = self.work.step_input.link, acp_sessions.of_conversation(chat)
        return (chat.rows.session.id, link.agent, link.folder) == (self.work.session_id, ours.agent, ours.folder)

    async def _in_session(self, change: Callable[[ConversationTx], None]) -> bool:
        """Commits the change and returns True, unless the conversation has left this session, agent or folder."""

        def if_still_there(chat: ConversationTx) -> bool:
            if not self._is_in_session(chat):
                return False
            change(chat)
            return True

        with suppress(*GONE):
            return await self.lease.transact(if_still_there)
        return False

    async def _ask(self, question: Question) -> Option | None:
        """Puts the question to a person, waits, and closes the request however the wait ends."""
        lease = self.lease
        # The turn may be over by now, and its messages would no longer show that it was a guest's.
        guest = "a guest" if self.work.step_input.rights.guest else ""
        putting = asyncio.ensure_future(lease.transact(_put, question, guest))
        verdict, words = Verdict.WITHDRAWN, "withdrawn: the agent no longer waits for it"
        answer = None
        self._open_questions += 1
        try:
            if asked := await asyncio.shield(putting):
                await self._wait_for(asked)
        except TimeoutError:
            verdict, words = Verdict.EXPIRED, approvals.EXPIRED
        finally:
            self._open_questions -= 1
            if approval := await putting:  # it is stored even if we were cancelled meanwhile
                lease.node.approvals.pop(approval.id, None)
                answer = await lease.transact(_close, approval, verdict, words)
        return next((option for option in question.options if option.id == answer), question.once(allow=False))

    async def _wait_for(self, approval: Approval) -> None:
        """Returns when the request has been closed. Raises `TimeoutError` when it expires."""
        node = self.lease.node
        closed = node.approvals[approval.id] = asyncio.Event()
        async with asyncio.timeout(approval.expires_at - node.now()):
            if not await self.lease.transact(lambda chat: chat.tx.get(Approval, approval.id).verdict is not None):
                await closed.wait()


def _put(chat: ConversationTx, question: Question, guest: str) -> Approval | None:
    """Stores the request, unless it comes from the agent of a job that has just ended."""
    return None if chat.rows.job and chat.rows.job.ended_at is not None else approvals.ask(chat, question, guest)


def _close(chat: ConversationTx, asked: Approval, verdict: Verdict, words: str) -> str | None:
    """Closes the request, unless it is closed already. Returns the id of the option that was chosen."""
    where = chat.other(asked.conversation_id)
    approval = chat.tx.get(Approval, asked.id)
    approvals.close(where, approval, verdict, words)
    return approval.answer
