"""Makes the keys of the marks by which an API client's history is found again.

A history has two. Its digest is that of all the lines that a client has sent. Its window key says that a longer
history ends with those lines, which is how a client is found that leaves out its oldest ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from json.encoder import encode_basestring_ascii
from typing import Self

from turnkeeper.core.channel import HistoryLine

DROPPED_LINES = 8  # the most by which a window can move on between two requests, since each place takes a mark
SHORT_LINES = 8  # a window of up to so many lines may read the same as another's by chance

# A window with less than both of these, such as "hi" and "Hello!", could be anyone's.
TELLING_LINES = 3
TELLING_CHARS = 80


def digests(seed: str, lines: Sequence[HistoryLine]) -> list[str]:
    """Returns the digest of the history up to each of the lines."""
    found = []
    digest = encode_basestring_ascii(seed)
    for from_person, text in lines:
        # Stored marks depend on these very bytes. They are what `json.dumps` gives, which takes three times as long.
        written = f"[{digest}, {'true' if from_person else 'false'}, {encode_basestring_ascii(text.strip())}]"
        found.append(sha256(written.encode()).hexdigest())
        digest = f'"{found[-1]}"'
    return found


def is_telling(lines: Sequence[HistoryLine]) -> bool:
    """Returns whether a window says enough that another client is unlikely to have made up the same."""
    return len(lines) >= TELLING_LINES or sum(len(line.text.strip()) for line in lines) >= TELLING_CHARS


@dataclass(frozen=True)
class Windows:
    """The window keys of one user's lines. It holds no text."""

    user: bytes  # as a hash
    lines: tuple[bytes, ...]  # the hash of each

    @classmethod
    def of(cls, user: str, lines: Sequence[HistoryLine]) -> Self:
        return cls(sha256(ascii(user).encode()).digest(), tuple(map(_hash, lines)))

    def followed_by(self, line: HistoryLine) -> Self:
        return replace(self, lines=(*self.lines, _hash(line)))

    def key(self, start: int, end: int) -> str:
        """Returns the key of the lines from `start` up to `end`."""
        return f"window:{sha256(self.user + b''.join(self.lines[start:end])).hexdigest()}"

    def keys_of_beginnings(self) -> list[str]:
        """Returns the key of the lines up to each one."""
        so_far, keys = sha256(self.user), []
        for line in self.lines:
            so_far.update(line)
            keys.append(f"window:{so_far.hexdigest()}")
        return keys

    def next_keys(self) -> list[str]:
        """Returns the keys of the windows that the client may come back with: these lines without the first few."""
        count = len(self.lines)
        return [self.key(start, count) for start in range(1, min(DROPPED_LINES + 1, count))]

    def far_keys(self) -> list[str]:
        """Returns the keys of the short windows that the client has if it drops more lines than `next_keys` allow."""
        count = len(self.lines)
        return [self.key(start, count) for start in range(max(DROPPED_LINES + 1, count - SHORT_LINES), count)]


def _hash(line: HistoryLine) -> bytes:
    return sha256(f"{line.from_person:d}{line.text.strip()}".encode(errors="surrogatepass")).digest()
