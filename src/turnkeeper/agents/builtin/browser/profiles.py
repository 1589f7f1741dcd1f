"""Keeps the browser's folders. They are all in the home folder, which file tools and confined commands cannot read."""

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from turnkeeper.core.turn_agent import BUILTIN

PROFILES = "browser-profiles"
_SCRATCH = "browser-scratch"
_LOCKS = "Singleton*"  # Chromium's own, which name a process and a machine


@dataclass(frozen=True)
class Owner:
    """Whose browser it is. Each chat and agent has its own profile, so that none has the sign-ins of another."""

    person: int
    chat: int
    conversation: int  # the same as the chat, except in a job
    agent: str = BUILTIN


@contextmanager
def scratch(home: Path) -> Iterator[Path]:
    """Yields a new folder that lasts as long as one browser, and removes those that a crash has left."""
    parent = home / _SCRATCH
    parent.mkdir(mode=0o700, exist_ok=True)
    for old in parent.glob("*/settings.json"):  # one that lacks this file may be about to be locked
        with suppress(OSError), _locked(old.parent) as is_abandoned:
            if is_abandoned:
                shutil.rmtree(old.parent)
    with TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as name, _locked(Path(name)):
        yield Path(name)


@contextmanager
def profile(home: Path, owner: Owner | None, spare: Path) -> Iterator[Path]:
    """Yields the profile to start with. Without an owner, that is an empty one at `spare`.

    Only one browser can use a profile. So a job gets a copy of its chat's, as does a second process in the same home.
    """
    if owner is None:
        yield spare
        return
    own = home / PROFILES / str(owner.person) / f"{owner.agent}-{owner.chat}"
    own.mkdir(mode=0o700, parents=True, exist_ok=True)
    if owner.conversation == owner.chat:
        with _locked(own) as is_free:
            if is_free:
                for stale in own.glob(_LOCKS):
                    stale.unlink()
                yield own
                return
    with suppress(shutil.Error):  # it copies all that it can first, and a running browser deletes files meanwhile
        shutil.copytree(own, spare, symlinks=True, ignore=shutil.ignore_patterns(_LOCKS, "*Cache"))
    yield spare


def erase(home: Path, person_ids: Iterable[int]) -> None:
    for person_id in person_ids:
        with suppress(FileNotFoundError):
            shutil.rmtree(home / PROFILES / str(person_id))


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Locks a folder if nobody else has, and yields whether it did."""
    opened = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = True
        except BlockingIOError:
            is_ours = False
        yield is_ours
    finally:
        os.close(opened)
