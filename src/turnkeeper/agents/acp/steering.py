"""Offers each follow-up to the agent, one at a time, for as long as our prompt is open."""

import asyncio
from typing import Any

from acp import RequestError

from turnkeeper.agents.acp.dialects import Dialect
from turnkeeper.agents.acp.session import Session
from turnkeeper.core.acp import SteerRequest, SteerResult
from turnkeeper.core.steps import AcpStep

EAGER_S, EAGER_EVERY_S, LATER_EVERY_S = 3, 0.1, 1
REPLY_S = 10  # for a reply to an offer, once the prompt has settled or if the dialect allows asking again
RESENDS = 2
METHOD_NOT_FOUND = -32601


class Steerer:
    def __init__(self, session: Session, step: AcpStep, prompt: asyncio.Task[Any], turn_id: str) -> None:
        self._session, self._step, self._prompt, self._turn_id = session, step, prompt, turn_id
        self.later = 0  # steers that went to a turn which the agent began by itself

    async def run(self) -> bool:
        """Returns when the prompt has settled and no offer is open. True if it was cancelled, to be sent again."""
        while offer := await self._next():
            uptake, refusals = await self._deal_with(offer)
            self.later += uptake is SteerResult.OWN_TURN or (self.later > 0 and uptake is SteerResult.JOINED)
            await self._step.resolve(uptake, refusals)
            if uptake is SteerResult.RESTART:
                return True
            if uptake is SteerResult.QUEUED:
                break  # and those behind it, to keep the order
        await asyncio.wait([self._prompt])
        if offer is None:
            await self._step.resolve(SteerResult.REFUSED)  # one may have been committed just as the prompt settled
        return False

    async def _next(self) -> SteerRequest | None:
        if self._prompt.done():
            return None
        offered = asyncio.ensure_future(self._step.next_offer())
        try:
            await asyncio.wait([offered, self._prompt], return_when=asyncio.FIRST_COMPLETED)
            return offered.result() if offered.done() else None
        finally:
            offered.cancel()

    async def _deal_with(self, offer: SteerRequest) -> tuple[SteerResult, int]:
        dialect = self._session.dialect
        if dialect is None:
            return await self._fall_back(offer), 0
        if offer.said.files:
            return SteerResult.QUEUED, 0
        clock, refusals = asyncio.get_running_loop().time, 0
        eager_until = clock() + EAGER_S
        while not self._prompt.done():
            uptake = await self._offer(dialect, offer)
            if uptake is not SteerResult.REFUSED:
                return uptake, refusals
            refusals += 1
            if refusals == 1:
                await self._step.first_refusal()
            await asyncio.wait([self._prompt], timeout=EAGER_EVERY_S if clock() < eager_until else LATER_EVERY_S)
        return SteerResult.REFUSED, refusals

    async def _offer(self, dialect: Dialect, offer: SteerRequest) -> SteerResult:
        for _ in range(1 + RESENDS * dialect.deduplicates):
            asking = asyncio.create_task(self._ask(dialect, offer))
            try:
                if not dialect.deduplicates:  # Codex holds its reply until the turn has begun
                    await asyncio.wait([asking, self._prompt], return_when=asyncio.FIRST_COMPLETED)
                if (await asyncio.wait([asking], timeout=REPLY_S))[0]:
                    uptake = asking.result()
                    return await self._fall_back(offer) if uptake is SteerResult.QUEUED else uptake
            finally:
                asking.cancel()
        return SteerResult.UNCONFIRMED

    async def _ask(self, dialect: Dialect, offer: SteerRequest) -> SteerResult:
        try:
            reply = await self._session.connection.send_request(
                *dialect.request(self._session.id, self._turn_id, offer)
            )
        except ConnectionError:
            return SteerResult.UNCONFIRMED
        except RequestError as error:
            return SteerResult.QUEUED if error.code == METHOD_NOT_FOUND else SteerResult.REFUSED
        return dialect.uptake(reply if isinstance(reply, dict) else {}, prompt_open=not self._prompt.done())

    async def _fall_back(self, offer: SteerRequest) -> SteerResult:
        if self._prompt.done():
            return SteerResult.REFUSED
        if not offer.may_restart:
            return SteerResult.QUEUED
        obeyed = await self._session.cancel(self._prompt)
        # An answer that beat the cancel is never withheld.
        finished = obeyed and not self._prompt.exception() and self._prompt.result().get("stopReason") != "cancelled"
        return SteerResult.REFUSED if finished else SteerResult.RESTART
