"""Tells the commands that are running of an approved change, so that none of them is taken to have made it."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from turnkeeper.agents.builtin.instructions import Instructions
from turnkeeper.agents.builtin.sandbox.planning import STATE
from turnkeeper.agents.builtin.sandbox.warden import guarding, records, survey


def announce(record: Path, path: str, base: survey.Saved | None, new: survey.Saved | None) -> None:
    """Adds an approved change to a warden's record. The caller holds the lock on the records."""
    with suppress(OSError):
        records.append(str(record), [path, base, new])


class KnownChanges:
    """The changes to guarded files that someone has approved, or has been told of. Its methods block."""

    def __init__(self, instructions: Instructions, steps: list[tuple[str, str]]) -> None:
        self._instructions = instructions
        self._steps = steps  # the instructions' fingerprints before and after each

    @contextmanager
    def approved(self, file: Path, old: bytes, new: bytes, workspace: Path) -> Iterator[None]:
        """Surrounds the write of a file. `old` and `new` are the two sides of the diff that was approved."""
        (state := self._instructions.home / STATE).mkdir(mode=0o700, exist_ok=True)
        with records.lock(str(state), fcntl.LOCK_EX):
            fingerprint = self._instructions.fingerprint(workspace)
            base = survey.read(str(file)) if os.path.lexists(file) else None
            yield
            self._steps.append((fingerprint, self._instructions.fingerprint(workspace)))
            if (base.content if base else "") != old.decode("latin-1") or len(new) > survey.FILE_BYTES:
                return
            # The content is not read back, since a command may have changed it again already.
            mode = base.mode if base else stat.S_IFREG | 0o644
            saved = survey.Saved(mode, new.decode("latin-1"), guarding.NO_INODE, changed_ns=0, names=1)
            for record in state.glob(f"*{records.RECORD}"):
                announce(record, str(file), base, saved)

    def mark(self, workspace: Path) -> tuple[str, int]:
        """Returns what `has_unknown_since` needs to know of this moment."""
        return self._instructions.fingerprint(workspace), len(self._steps)

    def has_unknown_since(self, mark: tuple[str, int], workspace: Path) -> bool:
        """Returns whether the instructions have changed in another way. From then on, that change is known too."""
        expected, known = mark
        for before, after in self._steps[known:]:
            expected = after if before == expected else expected
        if (found := self._instructions.fingerprint(workspace)) != expected:
            self._steps.append((expected, found))
        return found != expected
