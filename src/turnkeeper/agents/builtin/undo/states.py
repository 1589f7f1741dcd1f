"""What a file, a folder or a link is at one moment, and how that is read from the disk."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from turnkeeper.agents import nofollow

PIECE_BYTES = 2**20
DIGEST_BYTES = 32


class State(NamedTuple):
    """The state of one path. Where nothing is, or only a pipe or a socket, there is no state."""

    mode: int  # its kind and its permissions
    size: int = 0
    stamp: str = ""  # while this stays the same, so does the content; empty if that cannot be relied on
    content: bytes | None = b""  # a link's target, or the digests of a file's pieces; None if there is no copy

    @property
    def kind(self) -> int:
        """The part of the mode that tells a file, a folder and a link apart."""
        return stat.S_IFMT(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def digests(self) -> Iterator[bytes]:
        content = self.content if self.content and self.is_file else b""
        return (content[at : at + DIGEST_BYTES] for at in range(0, len(content), DIGEST_BYTES))


UNKNOWN = State(stat.S_IFREG, content=None)  # it is the same as no state, not even itself


@dataclass(frozen=True)
class Author:
    """The turn to which a change belongs."""

    conversation: int = 0
    turn: int = 0
    person: int | None = None  # who began it
    guest: int | None = None  # as in its rights

    @classmethod
    def of_check(cls, conversation: int, schedule: int, person: int) -> "Author":
        """Returns the author for a schedule's check. All its runs count as one turn, whose number no real turn has."""
        return cls(conversation, -schedule, person)

    @property
    def is_check(self) -> bool:
        return self.turn < 0


@dataclass(frozen=True)
class Change:
    path: Path
    before: State | None
    after: State | None


def same(one: State | None, other: State | None) -> bool:
    """Returns whether the two are known to be the same. Without a copy of the content, the stamps decide."""
    if one is None or other is None:
        return one is other
    if one.content is None or other.content is None:
        return one.mode == other.mode and one.stamp != "" and one.stamp == other.stamp
    return (one.mode, one.content) == (other.mode, other.content)


def outline(status: os.stat_result) -> State | None:
    """Returns as much of a state as is known without reading the file or the link."""
    mode = status.st_mode
    if stat.S_ISDIR(mode):
        return State(mode)
    if stat.S_ISREG(mode) or stat.S_ISLNK(mode):
        # No program can set the time of the last status change, so no change leaves the stamp as it was.
        return State(mode, status.st_size, f"{status.st_ctime_ns} {status.st_ino} {status.st_size}", None)
    return None


def changed_at(state: State) -> float:
    """Returns when the file or link of an outline last changed."""
    return int(state.stamp.partition(" ")[0] or 0) / 1e9


def inode(state: State) -> int | None:
    """Returns the number of the file's inode, if that is known."""
    return int(state.stamp.split()[1]) if state.stamp else None


def read(path: Path, keep: Callable[[bytes, bytes], None] = lambda digest, piece: None) -> State | None:
    """Returns a path's state, and gives `keep` each piece of a file. Raises `OSError` if it cannot be read."""
    try:
        with nofollow.folder(path.parent) as parent:
            state = outline(os.lstat(path.name or ".", dir_fd=parent))
            if state is None or state.is_folder:
                return state
            stamp = state.stamp if _has_settled(state) else ""
            if not state.is_file:
                return state._replace(stamp=stamp, content=os.fsencode(os.readlink(path.name, dir_fd=parent)))
            digests = []
            with nofollow.open_file(path.name, parent) as file:
                for at in range(0, state.size, PIECE_BYTES):
                    piece = file.read(min(PIECE_BYTES, state.size - at))
                    digests.append(sha256(piece).digest())
                    keep(digests[-1], piece)
            return state._replace(stamp=stamp, content=b"".join(digests))
    except (FileNotFoundError, NotADirectoryError):
        return None


def _has_settled(state: State) -> bool:
    """Returns whether the stamp can be relied on. A second change within one tick of the clock would not alter it."""
    at = changed_at(state)
    tick_s = 2 if at.is_integer() else 0.02
    return time.time() - at > tick_s
