"""The part of a `Step` that a hosted agent uses. What it says and asks between turns comes this way too."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from turnkeeper.core.acp import PREFIX, SteerRequest, SteerResult
from turnkeeper.core.approval import Option, Question, Verdict
from turnkeeper.core.rows import Approval
from turnkeeper.engine.conversation import approvals
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import Lease
from turnkeeper.engine.turn.acp import offers
from turnkeeper.engine.turn.step import GONE, RunningStep, Work


class RunningAcpStep(RunningStep):
    def __init__(self, lease: Lease, work: Work) -> None:
        super().__init__(lease, work)
        self.inbox_changed = asyncio.Event()
        self.questions = 0  # that wait for a person

    async def started(self, how: str, **link: Any) -> None:
        await self.commit(offers.started, link, how)

    async def prompt(self) -> bool:
        return await self.commit(offers.prompt)

    async def remark(self, text: str, tool: str) -> None:
        self.end_preview()
        try:
            await self.commit(offers.remark, await self.render(text), tool)
        except GONE:
            await self.relink(acted=True)  # the next prompt must know

    async def answer_earlier(self, text: str, later: int) -> None:
        self.end_preview()
        await self.commit(offers.answer_earlier, await self.render(text), later)

    async def next_offer(self) -> SteerRequest:
        while True:
            await self.inbox_changed.wait()
            self.inbox_changed.clear()
            if offer := await self.commit(offers.offer):
                self.inbox_changed.set()  # there may be more
                return offer

    async def first_refusal(self) -> None:
        await self.commit(offers.first_refusal)

    async def resolve(self, uptake: SteerResult, refusals: int = 0) -> None:
        await self.commit(offers.resolve, uptake, refusals)

    async def tell(self, text: str) -> None:
        with suppress(*GONE):
            await self.lease.transact(ConversationTx.say, text)

    async def relink(self, **changes: Any) -> None:
        await self._in_session(lambda chat: chat.relink(changes))

    async def aside(self, text: str) -> None:
        model, words = self.work.step_input.model, await self.render(text)
        if not await self._in_session(lambda chat: offers.speak(chat, model, words)):
            await self.tell(f"From {model.removeprefix(PREFIX)}, in the session that you left:\n{text}")

    async def _in_session(self, change: Callable[[ConversationTx], None]) -> bool:
        """Unless the conversation has moved to another session, agent or folder since."""
        ours = self.work.session_id, self.work.step_input.link.agent, self.work.step_input.link.folder

        def guarded(chat: ConversationTx) -> bool:
            if current := (chat.session.id, chat.link.agent, chat.link.folder) == ours:
                change(chat)
            return current

        with suppress(*GONE):
            return await self.lease.transact(guarded)
        return False

    async def ask(self, question: Question) -> Option | None:
        with suppress(*GONE):
            if not self.work.unattended:
                return await self._ask(question)
        return question.once(allow=False)

    async def _ask(self, question: Question) -> Option | None:
        lease, node = self.lease, self.lease.node
        putting = asyncio.ensure_future(lease.transact(_put, question, self.work.step_input.rights.guest))
        verdict, words = Verdict.WITHDRAWN, "withdrawn: the agent no longer waits for it"
        self.questions += 1
        try:
            if asked := await asyncio.shield(putting):
                await self._wait_for(asked)
        except TimeoutError:
            verdict, words = Verdict.EXPIRED, approvals.EXPIRED
        finally:
            self.questions -= 1
            approval = await putting  # it is stored even if we were cancelled meanwhile
            if approval:
                node.approvals.pop(approval.id, None)
            answer = await lease.transact(_close, approval, verdict, words) if approval else None
        return next((option for option in question.options if option.id == answer), question.once(allow=False))

    async def _wait_for(self, approval: Approval) -> None:
        """Returns when the request has been closed. Raises `TimeoutError` when it expires."""
        node = self.lease.node
        closed = node.approvals[approval.id] = asyncio.Event()
        async with asyncio.timeout(approval.expires_at - node.now()):
            if not await self.lease.transact(lambda chat: chat.approval(approval.id).verdict is not None):
                await closed.wait()


def _put(chat: ConversationTx, question: Question, guest: int | None) -> Approval | None:
    """A guest's agent may ask after its turn has ended, too."""
    return approvals.ask(chat, question, "a guest" if guest else "")


def _close(chat: ConversationTx, asked: Approval, verdict: Verdict, words: str) -> str | None:
    """Unless it is closed already. Returns the option that was chosen."""
    where = chat.other(asked.conversation_id)
    approvals.close(where, approval := where.approval(asked.id), verdict, words)
    return approval.answer
