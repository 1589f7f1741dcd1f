"""One piece of a turn's work, and the `Step` that its agent is handed."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Concatenate, ParamSpec, TypeVar

from turnkeeper.core import limits
from turnkeeper.core.agent import Brief
from turnkeeper.core.channel import Edits
from turnkeeper.core.record import Call, Response, Result
from turnkeeper.core.retry import Remedy
from turnkeeper.core.rows import Message, Turn
from turnkeeper.engine import checkpoints, turns
from turnkeeper.engine.chat import Chat
from turnkeeper.engine.node import Lease

T = TypeVar("T")
P = ParamSpec("P")

PREVIEW_EVERY_S = 1.5
PREVIEW_CHARS = 8000  # more than any platform shows in one message


@dataclass(frozen=True)
class Work:
    id: turns.StepId
    brief: Brief
    unfetched: tuple[Message, ...] = ()
    remedy: Remedy | None = None


class Overtaken(Exception):
    """The turn has gone on without this step."""


class TurnStep:
    def __init__(self, lease: Lease, work: Work) -> None:
        self.lease, self.work = lease, work
        self._previews: asyncio.Task[None] | None = None

    async def commit(self, change: Callable[Concatenate[Chat, Turn, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        def fenced(chat: Chat) -> tuple[T] | None:
            if chat.turn and turns.under_way(chat) == self.work.id:
                return (change(chat, chat.turn, *args, **kwargs),)
            return None

        if (result := await self.lease.transact(fenced)) is None:
            raise Overtaken
        return result[0]

    def show(self, text: Callable[[], str]) -> None:
        if self._previews is None and isinstance(self.lease.channel, Edits):
            self._previews = asyncio.create_task(self._preview(text))

    async def checkpoint(self, response: Response, warning: str = "") -> None:
        self.close()
        await self.commit(checkpoints.respond, response, warning, self.work.brief.context.size + len(response.text))

    async def start_tool(self, call: Call) -> bool:
        if self.lease.node.stopping.is_set():
            raise Overtaken  # it runs after the restart
        return await self.commit(checkpoints.start_tool, call)

    async def finish_tool(self, result: Result) -> None:
        await self.commit(checkpoints.finish_tool, result)

    def close(self) -> None:
        if self._previews:
            self._previews.cancel()

    async def _preview(self, text: Callable[[], str]) -> None:
        lease, shown = self.lease, None
        platform_id: str | None = None
        await asyncio.sleep(limits.PREVIEW_AFTER_S)
        while True:
            chunks = lease.channel.render(lease.node.options.mask.streaming(text())[:PREVIEW_CHARS], markdown=True)
            chunk = replace(chunks[0], partial=True) if chunks else None
            if chunk and chunk != shown:
                try:
                    platform_id = platform_id or await self.commit(checkpoints.preview, chunk)
                except Overtaken:
                    return
                if platform_id and lease.node.hints.edit(lease.channel, lease.address, platform_id, chunk):
                    shown = chunk
            await asyncio.sleep(PREVIEW_EVERY_S if chunk else limits.TYPING_AFTER_S)
