"""Shows an answer while it is being written, and a turn's progress line. Both are posts that are edited in place."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from turnkeeper.core import limits
from turnkeeper.core.channel import Chunk
from turnkeeper.core.channel_abilities import RateLimited, WatchesRows
from turnkeeper.core.rows import DeliveryKind, Turn
from turnkeeper.core.states import DeliveryState
from turnkeeper.engine.conversation import rendering
from turnkeeper.engine.conversation.rendering import Rendered
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.runtime.node import Lease
from turnkeeper.engine.runtime.rate_limit import Extra

T = TypeVar("T")
P = ParamSpec("P")

PREVIEW_EVERY_S = 1.5
PREVIEW_CHARS = 8000  # more than any platform shows in one message


class _Step(Protocol):
    """As much of a running step as a preview needs."""

    lease: Lease

    async def commit(
        self, change: Callable[Concatenate[ConversationTx, Turn, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T: ...

    async def render(self, text: str) -> Rendered: ...


async def keep_showing(step: _Step, text: Callable[[], str], *, progress: bool) -> None:
    """Posts the text through the outbox, and then edits that post until this is cancelled."""
    lease, node = step.lease, step.lease.node
    shown: Chunk | None = None
    platform_id: str | None = None  # None until the sender has posted it
    every_s = PREVIEW_EVERY_S if isinstance(lease.channel, RateLimited) else limits.TYPING_AFTER_S
    await asyncio.sleep(limits.TYPING_AFTER_S if progress else limits.PREVIEW_AFTER_S)
    while True:
        # Nothing is rendered until there is room, since a busy account has room for few of its turns.
        async with node.rate_limiter.room_for(lease.channel, Extra.EDIT if shown else Extra.PREVIEW):
            if chunk := await _first_chunk(step, text(), progress=progress):
                platform_id, shown = await _show(step, chunk, platform_id, shown)
        await asyncio.sleep(every_s if chunk else limits.TYPING_AFTER_S)


async def _show(
    step: _Step, chunk: Chunk, platform_id: str | None, shown: Chunk | None
) -> tuple[str | None, Chunk | None]:
    """Brings the post as far towards that chunk as the rate limits allow. Returns its id, and what it says now."""
    lease, node = step.lease, step.lease.node
    # Where readers follow the rows, as on the page, each new text is stored before it is shown.
    in_rows = isinstance(lease.channel, WatchesRows) and chunk != shown
    if (in_rows or not platform_id) and (shown or node.rate_limiter.take_preview(lease.channel)):
        platform_id, shown = await step.commit(_queue, chunk)
    await node.make_sure()
    stale = in_rows or chunk != shown
    if platform_id and stale and node.indicators.edit(lease.channel, lease.address, platform_id, chunk):
        shown = chunk
        if not (in_rows or chunk.progress):
            await step.commit(_note_edit, chunk)
    return platform_id, shown


async def _first_chunk(step: _Step, text: str, *, progress: bool) -> Chunk | None:
    """Returns as much of the text as one post holds."""
    lease = step.lease
    text = lease.node.options.mask.streaming(text)
    if isinstance(lease.channel, RateLimited):
        text = text[:PREVIEW_CHARS]
    words = rendering.plain(lease.channel, text) if progress else await step.render(text)
    return replace(words.chunks[0], partial=not progress, progress=progress) if words.chunks else None


def _queue(chat: ConversationTx, turn: Turn, chunk: Chunk) -> tuple[str | None, Chunk]:
    """Queues the post, or freshens it if it has not left. Returns its id on the platform, and what it says."""
    delivery_id = turn.progress_id if chunk.progress else chat.conversation.preview_id
    if delivery_id is None:
        if chunk.progress:
            turn.progress_id = chat.queue(DeliveryKind.STATUS, chunk).id
        else:
            chat.conversation.preview_id = chat.queue(DeliveryKind.PREVIEW, chunk).id
        return None, chunk
    delivery = chat.rows.outbox.get(delivery_id)
    if isinstance(chat.channel, WatchesRows) or (delivery.state is DeliveryState.PENDING and not delivery.repeats):
        delivery.chunk = chunk
    return delivery.platform_id, delivery.chunk


def _note_edit(chat: ConversationTx, _: Turn, chunk: Chunk) -> None:
    """Stores what the preview has been edited to say, so that a /stop can record it."""
    if preview := chat.rows.outbox.preview:
        preview.chunk = chunk
