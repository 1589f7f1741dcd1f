"""One piece of a turn's work, and the `Step` that its agent is handed."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Concatenate, ParamSpec, TypeVar

from turnkeeper.core import limits
from turnkeeper.core.agent import Agent, Done, StepInput
from turnkeeper.core.approval import Question
from turnkeeper.core.channel import Chunk, RateLimited, SupportsEdit, WatchesRows
from turnkeeper.core.errors import NoRoom, StoreError
from turnkeeper.core.record import Audience, Call, Outcome, Response, Result
from turnkeeper.core.retry import ContextFix
from turnkeeper.core.rows import Message, Turn
from turnkeeper.engine.conversation import rendering, turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.schedules import runs
from turnkeeper.engine.runtime.node import Fenced, Lease
from turnkeeper.engine.turn import calls, checkpoints, faults

T = TypeVar("T")
P = ParamSpec("P")

PREVIEW_EVERY_S = 1.5
PREVIEW_CHARS = 8000  # more than any platform shows in one message


@dataclass(frozen=True)
class Work:
    id: turns.StepId
    session_id: int
    step_input: StepInput
    audience: Audience
    context_chars: int  # with what the brief's audience may not see
    unfetched: tuple[Message, ...] = ()
    remedy: ContextFix | None = None
    unattended: bool = False  # a firing shows nothing on its way, and waits for nobody


class Overtaken(Exception):
    """The turn has gone on without this step."""


GONE = (Overtaken, Fenced, StoreError)  # whoever has the turn now knows what to do


class RunningStep:
    def __init__(self, lease: Lease, work: Work) -> None:
        self.lease, self.work = lease, work
        self.left_nothing = False  # it ended the turn, and the inbox was empty
        self._live: dict[bool, asyncio.Task[None]] = {}  # by whether it is the progress line

    async def agent(self) -> Agent:
        return await self.lease.node.agent(self.work.step_input.model)

    async def commit(
        self, change: Callable[Concatenate[ConversationTx, Turn, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def fenced(chat: ConversationTx) -> tuple[T, bool] | None:
            if chat.turn and turns.under_way(chat) == self.work.id:
                changed = change(chat, chat.turn, *args, **kwargs)
                return changed, not (chat.turn or chat.inbox)
            return None

        if (result := await faults.transact(self.lease, fenced)) is None:
            raise Overtaken
        self.left_nothing = result[1]
        return result[0]

    def show(self, text: Callable[[], str]) -> None:
        self._keep_live(text, progress=False)

    def progress(self, line: Callable[[], str]) -> None:
        self._keep_live(line, progress=True)

    async def checkpoint(self, response: Response, warnings: Sequence[str] = (), preamble: str = "") -> None:
        self.close()
        response = replace(response, audience=self.work.audience)
        size = self.work.context_chars + len(response.text)
        if not self.work.unattended:
            shown = response.text
        elif response.calls:
            shown = ""
        else:
            shown = await self.commit(runs.report, response.text)
        await self.commit(checkpoints.respond, response, await self.render(shown), warnings, preamble, size)

    async def render(self, text: str) -> rendering.Rendered:
        """Makes the agent's words fit to be queued for this conversation."""
        lease, masked = self.lease, self.lease.node.options.mask.content(text)
        with lease.node.reporting("formatting an answer, which goes as plain text", lease.id):
            return await rendering.markdown(lease.channel, masked)
        return rendering.plain(lease.channel, masked)

    async def start_tool(self, call: Call, question: Question | None = None) -> bool:
        if self.lease.node.stopping.is_set():
            raise Overtaken  # it runs after the restart
        return await self.commit(calls.start, call, question)

    async def finish_tool(self, done: Done) -> None:
        try:
            await self.commit(calls.finish, done)
        except NoRoom as error:
            refusal = Result(done.call.id, Outcome.DONE, f"Error: the file was not sent, because {error}", error=True)
            await self.commit(calls.finish, replace(done, outcome=refusal))

    def end_preview(self) -> None:
        if preview := self._live.pop(False, None):
            preview.cancel()

    def close(self) -> None:
        while self._live:
            self._live.popitem()[1].cancel()

    def _keep_live(self, text: Callable[[], str], *, progress: bool) -> None:
        if progress not in self._live and isinstance(self.lease.channel, SupportsEdit) and not self.work.unattended:
            self._live[progress] = self.lease.node.spawn(
                self._show_live(text, progress), "showing a preview", self.lease.id
            )

    async def _show_live(self, text: Callable[[], str], progress: bool) -> None:
        with suppress(*GONE):
            await self._refresh(text, progress)

    async def _refresh(self, text: Callable[[], str], progress: bool) -> None:
        lease, node = self.lease, self.lease.node
        shown: Chunk | None = None
        platform_id: str | None = None
        limited = isinstance(lease.channel, RateLimited)
        every, length = (PREVIEW_EVERY_S, PREVIEW_CHARS) if limited else (limits.TYPING_AFTER_S, None)
        await asyncio.sleep(limits.TYPING_AFTER_S if progress else limits.PREVIEW_AFTER_S)
        while True:
            so_far = node.options.mask.streaming(text())[:length]
            words = rendering.plain(lease.channel, so_far) if progress else await self.render(so_far)
            chunk = replace(words.chunks[0], partial=not progress, progress=progress) if words.chunks else None
            # Where readers follow the rows, as on the page, the text is stored before it is shown.
            in_rows = isinstance(lease.channel, WatchesRows) and chunk != shown
            if chunk and (in_rows or not platform_id) and (shown or node.rate_limiter.take_preview(lease.channel)):
                platform_id, shown = await self.commit(checkpoints.live, chunk)
            await node.make_sure()
            stale = in_rows or chunk != shown
            if (
                chunk
                and platform_id
                and stale
                and node.indicators.edit(lease.channel, lease.address, platform_id, chunk)
            ):
                shown = chunk
                if not (in_rows or progress):
                    await self.commit(checkpoints.previewed, chunk)
            await asyncio.sleep(every if chunk else limits.TYPING_AFTER_S)
