"""The record that a warden keeps of the guarded files, from before its command starts until they have been put back.

Its first line has the plan, and its second the guarded places and files. Each later line is either an approved change,
which the gateway adds, or says what the sandbox has locked, just before the command starts.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, TextIO

from . import paths
from .plan import SandboxPlan
from .survey import Saved

RECORD = ".json"  # the ending of a record's name


class Locks(NamedTuple):
    places: list[str]  # those that the sandbox keeps read-only
    folders: dict[str, int]  # the inode of each folder among them


class Record(NamedTuple):
    plan: SandboxPlan
    places: list[str]
    files: dict[str, Saved]
    locks: Locks | None  # None until the command starts
    approved: list[str]  # the lines of those changes


@contextmanager
def lock(state: str, kind: int) -> Iterator[None]:
    """Holds the lock on all the records. None is removed while anyone else holds it."""
    with open(f"{state}/lock", "w") as file:
        fcntl.flock(file, kind)
        yield


def create(path: str, plan: SandboxPlan, places: set[str], files: dict[str, Saved]) -> TextIO:
    """Returns the new record, open at its end. Its lock shows that the warden lives."""
    held = open(f"{path}.draft", "w+")  # noqa: SIM115
    fcntl.flock(held, fcntl.LOCK_EX)
    print(json.dumps(plan._replace(words=[], env={}, home_files={})), file=held)  # those may hold keys
    print(json.dumps([list(places), files]), file=held, flush=True)
    os.rename(held.name, path)
    return held


def append(path: str, line: object) -> None:
    """Adds a line, and makes the record outlast a power cut. The caller holds the lock."""
    with open(os.open(path, os.O_WRONLY | os.O_APPEND), "w") as file:
        print(json.dumps(line), file=file, flush=True)
        os.fsync(file.fileno())


def remove(path: str) -> None:
    """Removes a record for good, or else the owner's later changes would be taken for the command's."""
    with suppress(FileNotFoundError):
        os.unlink(path)
    paths.sync(os.path.dirname(path))


def listed(state: str) -> list[str]:
    try:
        return [f"{state}/{name}" for name in os.listdir(state) if name.endswith(RECORD)]
    except FileNotFoundError:
        return []


def is_abandoned(path: str) -> bool:
    """Returns whether the record's warden has died."""
    with suppress(FileNotFoundError, BlockingIOError), open(path) as file:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return True
    return False


def plan_in(path: str) -> SandboxPlan | None:
    with suppress(FileNotFoundError, ValueError, TypeError), open(path) as file:
        return SandboxPlan(*json.loads(file.readline()))
    return None


def read(path: str) -> Record | None:
    """Returns None for one that has gone, or that a power cut has torn before its command started."""
    with suppress(FileNotFoundError, ValueError, TypeError), open(path) as file:
        plan = SandboxPlan(*json.loads(file.readline()))
        places, files = json.loads(file.readline())
        later = list(file)
        locks = next((Locks(**json.loads(line)) for line in later if line[0] == "{" and line[-1] == "\n"), None)
        return Record(plan, places, {name: Saved(*saved) for name, saved in files.items()}, locks, later)
    return None
