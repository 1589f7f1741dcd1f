"""The page's own routes for conversations on any channel: lists, timelines, accounts and retries."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, FiniteFloat
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.core.jobs import Job
from turnkeeper.core.rows import Conversation
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import revival, why
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import status, timeline
from turnkeeper.server.http import Json, Problem, query
from turnkeeper.server.native import Number
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import accounts, browse
from turnkeeper.store.queries.conversations import ConversationRows

T = TypeVar("T")

LISTED = 50
UNFINISHED = 200


class _Which(BaseModel):
    channel: str = ""
    before: FiniteFloat | None = None


class _Of(BaseModel):
    id: Number
    before: Number = 0
    number: Number = 0


class Overview:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.routes = [
            Route("/ui/overview", self._unfinished),
            Route("/ui/conversations", self._latest),
            Route("/ui/conversations/{id}/timeline", self._timeline),
            Route("/ui/conversations/{id}/why/{number}", self._why),
            Route("/ui/conversations/{id}/retry", self._retry, methods=["POST"]),
        ]

    async def _unfinished(self, _: Request) -> Response:
        def read(tx: Transaction) -> dict[str, Any]:
            failing = (one for one in accounts.faults(tx) if (one.channel, one.account) in self._node.channels)
            return {
                "channels": [{"name": one.channel, "fault": one.fault} for one in failing],
                "conversations": [self._summary(tx, found) for found in browse.unfinished(tx, UNFINISHED)],
            }

        return Json(await self._node.store.submit(read))

    async def _latest(self, request: Request) -> Response:
        which = query(request, _Which)

        def read(tx: Transaction) -> dict[str, Any]:
            found = browse.latest(tx, LISTED + 1, which.channel, which.before)
            return {"conversations": [self._summary(tx, one) for one in found[:LISTED]], "more": len(found) > LISTED}

        return Json(await self._node.store.submit(read))

    async def _timeline(self, request: Request) -> Response:
        def read(rows: ConversationRows, wanted: _Of) -> dict[str, Any]:
            whole = {"conversation": self._summary(rows.tx, rows.conversation), "now": rows.now}
            return whole | timeline.of(rows, wanted.before)

        return Json(await self._in(request, read))

    async def _why(self, request: Request) -> Response:
        def read(rows: ConversationRows, wanted: _Of) -> str:
            if message := rows.past.message_numbered(wanted.number):
                return why.account(rows, message)
            raise Problem(404, f"That conversation has no message {wanted.number}.", "number")

        return Json({"text": await self._in(request, read)})

    async def _retry(self, request: Request) -> Response:
        wanted, node = query(request, _Of), self._node

        def revive(tx: Transaction) -> tuple[ConversationTx | None, str]:
            rows = self._book(tx, wanted)
            if not (said := revival.revive(rows)):
                raise Problem(409, "Nothing there is parked, backing off or undeliverable.")
            if not node.drives(rows.conversation.address):
                return None, f"{said} That happens once its {rows.conversation.channel} channel is running."
            chat = node.open(tx, rows.conversation)
            chat.effects.wake(Job.DRIVE)
            chat.effects.wake(Job.SEND)
            return chat, said

        return Json({"said": (await node.commit(revive))[1]})

    async def _in(self, request: Request, use: Callable[[ConversationRows, _Of], T]) -> T:
        wanted = query(request, _Of)
        return await self._node.store.submit(lambda tx: use(self._book(tx, wanted), wanted))

    def _book(self, tx: Transaction, wanted: _Of) -> ConversationRows:
        if conversation := browse.conversation(tx, wanted.id):
            return ConversationRows(tx, conversation, self._node.now())
        raise Problem(404, f"There is no conversation {wanted.id}.", "id")

    def _summary(self, tx: Transaction, conversation: Conversation) -> dict[str, Any]:
        summary = status.summary(tx, conversation, now := self._node.now(), self._node.options.chats)
        return vars(summary) | {"status": vars(summary.status) | {"now": now}}
