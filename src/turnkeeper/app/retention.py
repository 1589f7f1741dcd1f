"""Prunes old jobs, posts, events, updates that were set aside, and attachments while `serve` runs."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from pathlib import Path

from turnkeeper.agents.builtin.undo import copies
from turnkeeper.app import removal
from turnkeeper.config import home, named_agents
from turnkeeper.config.settings import Settings
from turnkeeper.core.compose import attachments
from turnkeeper.store.db.store import Store
from turnkeeper.store.maintenance import job_pruning, pruning
from turnkeeper.store.queries import aside

log = logging.getLogger(__name__)

EVERY_S = 3600
DAY_S = 86_400
COPIES = 100  # looked up at a time


async def keep_pruning(
    store: Store,
    in_force: Callable[[], Settings],
    now: Callable[[], float] = time.time,
    report: Callable[[str, Exception], None] | None = None,
) -> None:
    """Prunes every hour, by the settings that are then in force. `report` tells the admins of a failure."""
    while True:
        settings = in_force()
        events_s = settings.turnkeeper_keep_events_days * DAY_S  # 0 keeps them for good
        files_s = settings.turnkeeper_keep_attachments_days * DAY_S
        jobs_s = settings.turnkeeper_keep_jobs_days * DAY_S
        try:
            if events_s:
                await store.submit(partial(aside.prune, before=now() - events_s))
                await _prune_events(store, now() - events_s)
            if files_s:
                await _in_batches(store, pruning.prune_files, now() - files_s)
                for workspace in named_agents.workspaces_on_disk(settings):
                    await _prune_copies(store, workspace, now() - files_s)
            if jobs_s:
                await prune_jobs(store, now(), jobs_s)
        except Exception as error:
            if report:
                report("pruning old data", error)
            else:
                log.exception("Pruning failed, and is tried again in an hour.")
        await asyncio.sleep(EVERY_S)


async def _prune_events(store: Store, before: float) -> None:
    for span in await store.submit(pruning.held_spans):
        await store.submit(partial(pruning.revisit, span=span, before=before))
    while await store.submit(partial(pruning.prune_events, before=before)):
        pass


async def prune_jobs(store: Store, now: float, kept_s: float) -> None:
    """Prunes what background work has left behind, once it has been kept for that long."""
    before = now - kept_s
    await _in_batches(store, job_pruning.prune_jobs, before)
    for chat_id, newest in await store.submit(job_pruning.chats_with_many_posts):
        await _in_batches(store, partial(job_pruning.prune_posts, chat_id=chat_id, newest=newest), before)
    await _in_batches(store, job_pruning.prune_push_ids, now - job_pruning.PUSH_IDS_S)
    while await store.submit(partial(job_pruning.prune_spending, before=now - job_pruning.SPENDING_S)):
        pass
    while await store.submit(partial(job_pruning.prune_skipped_runs, before=before)):
        pass


async def _in_batches(store: Store, step: Callable[..., int | None], before: float) -> None:
    after: int | None = 0
    while after is not None:
        after = await store.submit(partial(step, after=after, before=before))


async def _prune_copies(store: Store, workspace: Path, before: float) -> None:
    """Removes the workspace's copies of old attachments.

    They are found in the folder and not by the stored bytes, since each node may have a workspace of its own.
    """
    await asyncio.to_thread(removal.remove_outputs, workspace, before=before)
    found = await asyncio.to_thread(removal.received, workspace)
    oldest_first = sorted((copy for copy in found if copy.message_id), key=attrgetter("message_id"))
    for start in range(0, len(oldest_first), COPIES):
        batch = oldest_first[start : start + COPIES]
        ids = {copy.message_id for copy in batch if copy.message_id}
        messages = await store.submit(partial(pruning.messages_in, ids=ids))
        old = (message for message in messages if message.settled_at is not None and message.settled_at < before)
        due = {path for message in old for path, _ in attachments(message)}
        for copy in batch:
            if f"received/{copy.name}" in due:
                await _remove(workspace, copy)
        if any(message.stored_at >= before for message in messages):  # and so are all that follow
            return


def remove_received(settings: Settings, message_ids: set[int], turn_ids: set[int]) -> None:
    """Removes those messages' and turns' files from every workspace, along with the copies of them for /undo."""
    removed = []
    for workspace in named_agents.workspaces_on_disk(settings):
        for file in removal.received(workspace):
            if file.message_id in message_ids or file.turn_id in turn_ids:
                removal.remove(workspace, file.folder, file.name)
                removed.append(workspace.joinpath(*file.folder, file.name))
    for kept in copies.of_every_agent(home.prepare()) if removed else ():
        kept.erase_versions((), removed)


def remove_outputs(settings: Settings, names: set[str]) -> None:
    """Removes the long results and the pictures of those names from every workspace."""
    for workspace in named_agents.workspaces_on_disk(settings):
        removal.remove_outputs(workspace, names=names)


async def _remove(workspace: Path, copy: removal.ReceivedFile) -> None:
    try:
        await asyncio.to_thread(removal.remove, workspace, copy.folder, copy.name)
    except OSError as error:
        log.warning("Cannot prune %s: %s.", workspace.joinpath(*copy.folder, copy.name), error.strerror)
