"""Sends each follow-up to the agent as a steer, one at a time, for as long as our prompt is open."""

import asyncio
from typing import Any

from acp import RequestError

from turnkeeper.agents.acp.dialects import Dialect
from turnkeeper.agents.acp.session import Session
from turnkeeper.core.acp import SteerRequest, SteerResult
from turnkeeper.core.steps import AcpStep

# A steer that is refused is sent again: often for the first few seconds, and less often later.
EAGER_S = 3
EAGER_EVERY_S = 0.1
LATER_EVERY_S = 1
REPLY_S = 10  # for a reply to a steer, once the prompt has settled or if the dialect allows asking again
RESENDS = 2
METHOD_NOT_FOUND = -32601


class Steerer:
    def __init__(self, session: Session, step: AcpStep, prompt: asyncio.Task[Any], turn_id: str) -> None:
        self._session = session
        self._step = step
        self._prompt = prompt
        self._turn_id = turn_id
        self.later = 0  # steers that went to a turn which the agent began by itself

    async def run(self) -> bool:
        """Steers until the prompt has settled. Returns whether it was cancelled, to be sent again with a steer."""
        while steer := await self._next():
            result, refusals = await self._deal_with(steer)
            if result is SteerResult.OWN_TURN or (self.later > 0 and result is SteerResult.JOINED):
                self.later += 1
            await self._step.resolve(result, refusals)
            if result is SteerResult.RESTART:
                return True
            if result is SteerResult.QUEUED:
                break  # those behind it wait too, to keep the order
        await asyncio.wait([self._prompt])
        if steer is None:
            await self._step.resolve(SteerResult.REFUSED)  # one may have been committed just as the prompt settled
        return False

    async def _next(self) -> SteerRequest | None:
        """Waits for a steer. Returns None once the prompt has settled."""
        if self._prompt.done():
            return None
        waiting = asyncio.ensure_future(self._step.next_offer())
        try:
            await asyncio.wait([waiting, self._prompt], return_when=asyncio.FIRST_COMPLETED)
            return waiting.result() if waiting.done() else None
        finally:
            waiting.cancel()

    async def _deal_with(self, steer: SteerRequest) -> tuple[SteerResult, int]:
        """Tries until the steer's fate is clear. Returns that, and how often the agent refused it."""
        dialect = self._session.dialect
        if dialect is None:
            return await self._fall_back(steer), 0
        if steer.said.files:
            return SteerResult.QUEUED, 0
        refusals = 0
        clock = asyncio.get_running_loop().time
        eager_until = clock() + EAGER_S
        while not self._prompt.done():
            result = await self._send(dialect, steer)
            if result is not SteerResult.REFUSED:
                return result, refusals
            refusals += 1
            if refusals == 1:
                await self._step.first_refusal()
            await asyncio.wait([self._prompt], timeout=EAGER_EVERY_S if clock() < eager_until else LATER_EVERY_S)
        return SteerResult.REFUSED, refusals

    async def _send(self, dialect: Dialect, steer: SteerRequest) -> SteerResult:
        """Sends the steer. If no reply comes, it is sent again only where that cannot make it count twice."""
        tries = 1 + RESENDS if dialect.deduplicates else 1
        for _ in range(tries):
            asking = asyncio.create_task(self._ask(dialect, steer))
            try:
                if not dialect.deduplicates:  # Codex holds its reply until the turn has begun
                    await asyncio.wait([asking, self._prompt], return_when=asyncio.FIRST_COMPLETED)
                answered, _pending = await asyncio.wait([asking], timeout=REPLY_S)
                if answered:
                    result = asking.result()
                    return await self._fall_back(steer) if result is SteerResult.QUEUED else result
            finally:
                asking.cancel()
        return SteerResult.UNCONFIRMED

    async def _ask(self, dialect: Dialect, steer: SteerRequest) -> SteerResult:
        method, params = dialect.request(self._session.id, self._turn_id, steer)
        try:
            reply = await self._session.connection.send_request(method, params)
        except ConnectionError:
            return SteerResult.UNCONFIRMED
        except RequestError as error:
            return SteerResult.QUEUED if error.code == METHOD_NOT_FOUND else SteerResult.REFUSED
        return dialect.result_of(reply if isinstance(reply, dict) else {}, prompt_open=not self._prompt.done())

    async def _fall_back(self, steer: SteerRequest) -> SteerResult:
        """Restarts the prompt of an agent that cannot be steered, if that does no harm, or else queues the steer."""
        if self._prompt.done():
            return SteerResult.REFUSED
        if not steer.may_restart:
            return SteerResult.QUEUED
        obeyed = await self._session.cancel(self._prompt)
        # An answer that beat the cancel is never withheld.
        finished = obeyed and not self._prompt.exception() and self._prompt.result().get("stopReason") != "cancelled"
        return SteerResult.REFUSED if finished else SteerResult.RESTART
