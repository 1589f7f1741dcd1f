"""Keeps the gateway from using what a confined command has written, until that has been put back. It all blocks."""

import fcntl
import logging
import os
import stat
from contextlib import nullcontext
from pathlib import Path

from turnkeeper.agents.builtin.instructions import OUTSIDE, read_within
from turnkeeper.agents.builtin.sandbox.planning import STATE
from turnkeeper.agents.builtin.sandbox.warden import guarding, records, survey
from turnkeeper.agents.builtin.sandbox.warden.plan import is_within

log = logging.getLogger(__name__)


def put_back_abandoned(home: Path) -> None:
    """Does what a power cut or a kill has kept the wardens from doing."""
    try:
        for sentence in guarding.put_back_abandoned(str(home / STATE)):
            log.warning("A confined command was cut off, and a guarded file had changed: %r", sentence)
    except OSError as error:
        log.error("The guarded files of a command that was cut off could not be put back: %s", error)


def is_in_reach(home: Path, folder: Path) -> bool:
    """Returns whether a command that was not allowed there can write a guest's or a group's folder, or could."""
    for record in records.listed(str(home / STATE)):
        plan = records.plan_in(record)
        if plan and is_within(str(folder), plan.for_newcomers) and str(folder) not in plan.writable:
            if records.is_abandoned(record):
                put_back_abandoned(home)
            return True
    return False


def read_approved(home: Path, file: Path, within: Path) -> bytes:
    """Does what `read_within` does for a guarded file, but as if every command's changes had been put back."""
    state = home / STATE
    with records.lock(str(state), fcntl.LOCK_SH) if state.exists() else nullcontext():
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
