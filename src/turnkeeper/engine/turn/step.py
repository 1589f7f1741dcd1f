"""A step while it runs: how it commits, and what every agent can do with it."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Concatenate, ParamSpec, TypeVar

from turnkeeper.core.agent import KeepsFiles
from turnkeeper.core.channel_abilities import SupportsEdit
from turnkeeper.core.errors import StoreError
from turnkeeper.core.record import Response, Usage
from turnkeeper.core.rows import Turn
from turnkeeper.engine.conversation import rendering, turns
from turnkeeper.engine.conversation.rendering import Rendered
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import metering
from turnkeeper.engine.features.jobs import ending
from turnkeeper.engine.runtime.node import Fenced, Lease
from turnkeeper.engine.turn import checkpoints, faults, previews
from turnkeeper.engine.turn.next_step import Work

T = TypeVar("T")
P = ParamSpec("P")


class Overtaken(Exception):
    """The turn has gone on without this step."""


GONE = (Overtaken, Fenced, StoreError)  # after any of these, whoever has the turn now knows what to do


class RunningStep(ABC):
    """The engine's side of `core.steps.Step`. The built-in agent and ACP agents each have a subclass."""

    def __init__(self, lease: Lease, work: Work) -> None:
        self.lease, self.work = lease, work
        self.left_nothing = False  # its last commit ended the turn, and the inbox was empty
        self.meter = metering.Meter(lease, work.senders, work.session_id, work.id.turn)
        self._unrecorded: Usage | None = None  # of a response whose checkpoint has not been committed
        self._inbox_changed = asyncio.Event()
        self._preview: asyncio.Task[None] | None = None
        self._progress_line: asyncio.Task[None] | None = None

    # For the engine.

    @abstractmethod
    async def agent(self) -> KeepsFiles:
        """Returns the agent whose turn it is."""

    @abstractmethod
    async def run_agent(self) -> None:
        """Has the agent take this step."""

    async def let_go(self) -> None:  # noqa: B027 (the built-in agent holds nothing)
        """Frees what the agent holds for the turn loop. The loop calls this on its last step, as it returns."""

    def look_at_inbox(self) -> None:
        """Tells the step that a follow-up may be waiting."""
        self._inbox_changed.set()

    async def inbox_changes(self) -> None:
        """Returns when the inbox may have changed since it last did."""
        await self._inbox_changed.wait()
        self._inbox_changed.clear()

    def shows_typing(self) -> bool:
        return not self.work.step_input.in_job

    async def commit(
        self, change: Callable[Concatenate[ConversationTx, Turn, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs the change in a transaction. Raises `Overtaken`, and changes nothing, if the turn has gone on."""

        def if_still_ours(chat: ConversationTx) -> tuple[T, bool] | None:
            rows = chat.rows
            if rows.turn is None or turns.under_way(rows) != self.work.id:
                return None
            result = change(chat, rows.turn, *args, **kwargs)
            return result, not (rows.turn or rows.inbox or chat.conversation.unrecorded_from)

        committed = await faults.transact(self.lease, if_still_ours)
        if committed is None:
            raise Overtaken
        result, self.left_nothing = committed
        return result

    async def count_cut_off(self, *, by_a_message: bool) -> None:
        """Enters the requests that were cancelled, or whose response came too late. Call it once the step has ended."""
        used, self._unrecorded = self._unrecorded, None
        self.meter.open_bill(self.work.step_input.model).was_cancelled(used)
        await self.meter.count_cancelled(by_a_message=by_a_message)

    async def render(self, text: str) -> Rendered:
        """Makes the agent's words fit to be queued for this conversation."""
        lease, masked = self.lease, self.lease.node.options.mask.content(text)
        with lease.node.reporting("formatting an answer, which goes as plain text", lease.id):
            return await rendering.markdown(lease.channel, masked)
        return rendering.plain(lease.channel, masked)

    def end_preview(self) -> None:
        if self._preview:
            self._preview.cancel()
        self._preview = None

    def close(self) -> None:
        """Stops updating the preview and the progress line."""
        self.end_preview()
        if self._progress_line:
            self._progress_line.cancel()
        self._progress_line = None

    # For the agent.

    def show(self, text: Callable[[], str]) -> None:
        self._preview = self._preview or self._start_showing(text, progress=False)

    def progress(self, line: Callable[[], str]) -> None:
        self._progress_line = self._progress_line or self._start_showing(line, progress=True)

    async def checkpoint(self, response: Response, warnings: Sequence[str] = (), system_prompt: str = "") -> None:
        self.close()
        if response.cost is None and response.usage != Usage():
            self._unrecorded = response.usage
        response = replace(response, audience=self.work.audience)
        context_chars = self.work.context_chars + len(response.text)
        if not self.work.step_input.in_job:
            shown = response.text
        elif response.calls:
            shown = ""
        else:
            shown = await self.commit(ending.draft, response.text)
        words = await self.render(shown)

        def respond(chat: ConversationTx, turn: Turn) -> None:
            checkpoints.respond(chat, turn, response, words, warnings, system_prompt, context_chars)
            self._unrecorded = None  # in here, since the commit happens even if the step is cancelled meanwhile

        await self.commit(respond)

    # Showing work in progress.

    def _start_showing(self, text: Callable[[], str], *, progress: bool) -> asyncio.Task[None] | None:
        if self.work.step_input.in_job or not isinstance(self.lease.channel, SupportsEdit):
            return None
        return self.lease.node.spawn(self._keep_showing(text, progress), "showing a preview", self.lease.id)

    async def _keep_showing(self, text: Callable[[], str], progress: bool) -> None:
        with suppress(*GONE):
            await previews.keep_showing(self, text, progress=progress)
