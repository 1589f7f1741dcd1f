"""Keeps the gateway from using what a confined command has written, until that has been put back."""

import asyncio
import fcntl
import logging
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from turnkeeper.agents.builtin.instructions import OUTSIDE, read_within
from turnkeeper.agents.builtin.sandbox.planning import STATE
from turnkeeper.agents.builtin.sandbox.warden import guarding, records, survey
from turnkeeper.agents.builtin.sandbox.warden.plan import is_within

T = TypeVar("T")

log = logging.getLogger(__name__)


def has_abandoned(home: Path) -> bool:
    return any(map(records.is_abandoned, records.listed(str(home / STATE))))


def put_back_abandoned(home: Path) -> list[str]:
    """Finishes the work of the wardens that have died. Logs and returns a sentence for each file."""
    try:
        sentences = guarding.put_back_abandoned(str(home / STATE))
    except OSError as error:
        sentences = [f"Not all could be put back ({error}), so look at them before you go on."]
    for sentence in sentences:
        log.warning("A confined command was cut off, and its guarded files were checked: %r", sentence)
    return sentences


def is_in_reach(home: Path, folder: Path) -> bool:
    """Returns whether a command that was not allowed there can write a guest's or a group's folder, or could.

    It blocks while it puts back what a dead warden has left.
    """
    for record in records.listed(str(home / STATE)):
        plan = records.plan_in(record)
        if plan and is_within(str(folder), plan.for_newcomers) and str(folder) not in plan.writable:
            if records.is_abandoned(record):
                put_back_abandoned(home)
            return True
    return False


async def with_records_locked(home: Path, read: Callable[[], T]) -> T:
    """Calls `read` under the records' lock. That takes a thread only if there are records, or the lock is taken."""
    state = str(home / STATE)

    def read_locked(kind: int) -> T:
        with records.lock(state, kind):
            return read()

    if not (home / STATE).exists():  # no command has run yet
        return read()
    if not records.listed(state):
        with suppress(BlockingIOError):
            return read_locked(fcntl.LOCK_SH | fcntl.LOCK_NB)
    return await asyncio.to_thread(read_locked, fcntl.LOCK_SH)


def read_approved(home: Path, file: Path, within: Path) -> bytes:
    """Does what `read_within` does for a guarded file, but as if every command's changes had been put back.

    Call it through `with_records_locked`.
    """
    state = home / STATE
    if not records.listed(str(state)):
        data = read_within(file, within)
        if not records.listed(str(state)):  # a command may have begun meanwhile
            return data
    saved = _approved(state, file)
    if saved and stat.S_ISLNK(saved.mode):
        real = Path(os.path.realpath(file.parent / (saved.content or "")))
        if not real.is_relative_to(within):
            raise ValueError(OUTSIDE)
        saved = _approved(state, real)
    if saved is None:
        return b""
    if saved.content is None or not stat.S_ISREG(saved.mode):
        raise ValueError("it is too large, or is not a regular file that can be read")
    return saved.content.encode("latin-1")


def _approved(state: Path, file: Path) -> survey.Saved | None:
    try:
        found = survey.read(str(file))
    except (FileNotFoundError, NotADirectoryError):
        found = None
    return guarding.as_approved(str(state), str(file), found)
