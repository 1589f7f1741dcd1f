"""Enters the requests that get no checkpoint: those that are cut off, and those for summaries, searches and the like.

Providers bill a request that is cut off, but report tokens only at its end, so it is entered as an estimate. While the
gateway lives, the agent makes that estimate. For a crash, something must be in the rows beforehand. A turn's own
request shows in the turn's phase, which costs no commit. Any other request reserves its estimate in the ledger.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from turnkeeper.core.context import CHARS_PER_TOKEN
from turnkeeper.core.record import Usage
from turnkeeper.core.states import Phase
from turnkeeper.engine.conversation import contexts
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import usage
from turnkeeper.engine.runtime.node import Lease
from turnkeeper.store.queries import spending


@dataclass
class Meter:
    """The engine's side of `core.meter.Meter`, for the requests of one step, one summary or one explanation."""

    lease: Lease
    payers: Sequence[int]
    session_id: int
    turn_id: int | None = None
    cancelled: list[tuple["Bill", Usage | None]] = field(default_factory=list)  # and yet to be entered

    def open_bill(self, model: str) -> "Bill":
        return Bill(self, model)

    async def count_cancelled(self, *, by_a_message: bool = False) -> None:
        """Enters the requests that were cancelled. Call it once their task has ended."""
        while self.cancelled:
            bill, estimate = self.cancelled.pop()
            payers = await self.lease.transact(usage.interrupter, self.payers) if by_a_message else self.payers
            await bill.settle(payers, estimate)


class Bill:
    """The engine's side of `core.meter.Bill`. Unlike a step's commits, it works after the turn has gone on."""

    def __init__(self, meter: Meter, model: str) -> None:
        self._meter, self._model = meter, model
        self._fee: float | None = None  # for the provider's web searches
        self._has_asked_to_reserve = False
        self._reserved: list[int] = []  # the rows' ids, which are known only once the store has run that operation

    async def reserve(self, estimate: Usage, searches: int = 0) -> None:
        def add_rows(chat: ConversationTx) -> None:
            # The ids are kept from inside the transaction, which commits even if its caller is cancelled meanwhile.
            self._reserved = self._add_rows(chat, self._meter.payers, estimate)

        self._fee = await self._fee_for(searches)
        self._has_asked_to_reserve = True
        await self._meter.lease.transact(add_rows)

    async def count(self, used: Usage, searches: int = 0) -> None:
        self._fee = await self._fee_for(searches)
        await self.settle(self._meter.payers, used)

    async def count_failed(self, estimate: Usage | None) -> None:
        await self.settle([], estimate)  # a provider's fault counts against nobody's cap

    def was_cancelled(self, estimate: Usage | None) -> None:
        if estimate or self._has_asked_to_reserve:
            self._meter.cancelled.append((self, estimate))

    async def settle(self, payers: Sequence[int], used: Usage | None) -> None:
        """Enters what the request has used, if anything, in place of what was reserved."""

        def replace_rows(chat: ConversationTx) -> None:
            if used:
                self._add_rows(chat, payers, used)
                usage.measure(chat, used)
            if self._reserved:
                spending.delete(chat.tx, self._reserved)

        if used or self._has_asked_to_reserve:
            await self._meter.lease.transact(replace_rows)

    def _add_rows(self, chat: ConversationTx, payers: Sequence[int], used: Usage) -> list[int]:
        session_id, turn_id = self._meter.session_id, self._meter.turn_id
        ids = usage.add_rows(chat, payers, self._model, used, session_id=session_id, turn_id=turn_id)
        if self._fee:  # it has a row of its own, since the tokens are priced later
            ids += usage.add_rows(chat, payers, self._model, Usage(), self._fee, session_id=session_id, turn_id=turn_id)
        return ids

    async def _fee_for(self, searches: int) -> float | None:
        if not searches:
            return None
        node = self._meter.lease.node
        return await asyncio.to_thread(node.options.prices.search_fee, self._model, searches, node.now())


def count_lost_request(chat: ConversationTx) -> None:
    """Enters the request that the open turn was making when its process died, if it was making one."""
    turn, retry = chat.rows.turn, chat.conversation.retry
    if turn is None or turn.phase is not Phase.ASKING:
        return
    model = retry.model(chat.options.chain(turn.agent))
    if ":" not in model:  # no provider serves it: it is a library user's function, or no model is set
        return
    context = contexts.for_next_request(chat.rows)
    # The rows lack the tools' descriptions, but the model's last count includes them.
    read = max((len(chat.rows.session.preamble) + context.size) // CHARS_PER_TOKEN, context.last_usage(model).read)
    preview = chat.rows.outbox.preview
    written = len(preview.chunk.text) // CHARS_PER_TOKEN if preview else 0
    usage.record(chat, model, Usage(read, min(read, context.cached_tokens(model)), written))
