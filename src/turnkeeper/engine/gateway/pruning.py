"""The part of the running gateway that deletes old rows. It works in small transactions, so that turns go on."""

from collections.abc import Callable
from functools import partial

from turnkeeper.core.rows import Message
from turnkeeper.store.db.store import Store
from turnkeeper.store.maintenance import job_pruning, pruning
from turnkeeper.store.queries import aside


class Pruning:
    def __init__(self, store: Store) -> None:
        self._submit = store.submit

    async def events(self, before: float) -> None:
        """Prunes the events, and the updates that were set aside."""
        await self._submit(partial(aside.prune, before=before))
        for span in await self._submit(pruning.held_spans):
            await self._submit(partial(pruning.revisit, span=span, before=before))
        while await self._submit(partial(pruning.prune_events, before=before)):
            pass

    async def files(self, before: float) -> None:
        await self._in_batches(pruning.prune_files, before)

    async def jobs(self, now: float, kept_s: float) -> None:
        """Prunes what background work has left behind, once it has been kept for that long."""
        before = now - kept_s
        await self._in_batches(job_pruning.prune_jobs, before)
        for chat_id, newest in await self._submit(job_pruning.chats_with_many_posts):
            await self._in_batches(partial(job_pruning.prune_posts, chat_id=chat_id, newest=newest), before)
        await self._in_batches(job_pruning.prune_push_ids, now - job_pruning.PUSH_IDS_S)
        while await self._submit(partial(job_pruning.prune_spending, before=now - job_pruning.SPENDING_S)):
            pass
        while await self._submit(partial(job_pruning.prune_skipped_runs, before=before)):
            pass

    async def messages(self, ids: set[int]) -> list[Message]:
        """Returns those messages, whose ages say whether the copies of their files are to be pruned."""
        return await self._submit(partial(pruning.messages_in, ids=ids))

    async def _in_batches(self, step: Callable[..., int | None], before: float) -> None:
        after: int | None = 0
        while after is not None:
            after = await self._submit(partial(step, after=after, before=before))
