"""Prunes old jobs, posts, events, updates that were set aside, and attachments while `serve` runs."""

import asyncio
import logging
import time
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path

from turnkeeper.app import removal
from turnkeeper.config import named_agents
from turnkeeper.config.settings import Settings
from turnkeeper.core.compose import attachments
from turnkeeper.engine.gateway import Pruning

log = logging.getLogger(__name__)

EVERY_S = 3600
DAY_S = 86_400
COPIES = 100  # looked up at a time


async def keep_pruning(
    rows: Pruning,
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
                await rows.events(now() - events_s)
            if files_s:
                await rows.files(now() - files_s)
                for workspace in named_agents.workspaces_on_disk(settings):
                    await _prune_copies(rows, workspace, now() - files_s)
            if jobs_s:
                await rows.jobs(now(), jobs_s)
        except Exception as error:
            if report:
                report("pruning old data", error)
            else:
                log.exception("Pruning failed, and is tried again in an hour.")
        await asyncio.sleep(EVERY_S)


async def _prune_copies(rows: Pruning, workspace: Path, before: float) -> None:
    """Removes the workspace's copies of old attachments.

    They are found in the folder and not by the stored bytes, since each node may have a workspace of its own.
    """
    await asyncio.to_thread(removal.remove_outputs, workspace, before=before)
    found = await asyncio.to_thread(removal.received, workspace)
    oldest_first = sorted((copy for copy in found if copy.message_id), key=attrgetter("message_id"))
    for start in range(0, len(oldest_first), COPIES):
        batch = oldest_first[start : start + COPIES]
        ids = {copy.message_id for copy in batch if copy.message_id}
        messages = await rows.messages(ids)
        old = (message for message in messages if message.settled_at is not None and message.settled_at < before)
        due = {path for message in old for path, _ in attachments(message)}
        for copy in batch:
            if f"received/{copy.name}" in due:
                await _remove(workspace, copy)
        if any(message.stored_at >= before for message in messages):  # and so are all that follow
            return


async def _remove(workspace: Path, copy: removal.ReceivedFile) -> None:
    try:
        await asyncio.to_thread(removal.remove, workspace, copy.folder, copy.name)
    except OSError as error:
        log.warning("Cannot prune %s: %s.", workspace.joinpath(*copy.folder, copy.name), error.strerror)
