"""Words the files that take the place of messages which are too long for a model, and finds them again in a view."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from turnkeeper.core.record import Entry, UserEntry
from turnkeeper.core.retry import BIG
from turnkeeper.core.speakers import escaped

_STUB = re.compile(r"\[These [\d,]+ characters are too many to show\. ")
_IN_THAT_FILE = "[In that file too]"


@dataclass(frozen=True)
class LongText:
    """A file, and the short text that stands for each of the entries in it."""

    path: str  # within the agent's folder. It has the id of a turn, with which it is erased
    text: str
    swaps: dict[int, str | None]


def as_files(turn_id: int, runs: Sequence[Sequence[Entry]]) -> list[LongText]:
    """Returns a file for each run of neighbouring entries, unless the run is shorter than what would stand for it."""
    found = []
    for run in runs:
        path, text = f"received/message-{turn_id}.{run[0].number}.txt", "\n\n".join(e.body.text for e in run)
        files = "".join(
            f" Attached: {file.path}." for e in run if isinstance(e.body, UserEntry) for file in e.body.files
        )
        shown = BIG // 5 // len(runs) or 1
        stub = (
            f"[These {len(text):,} characters are too many to show. They are in the file {path}; read it in parts."
            f"{files} Its beginning and end:]\n{text[:shown]}\n[…]\n{escaped(text[-shown:])}"
        )
        if len(stub) < sum(entry.size for entry in run):
            found.append(LongText(path, text, {e.number: stub if e is run[0] else _IN_THAT_FILE for e in run}))
    return found


def runs_in_files(entries: Sequence[Entry], swaps: Mapping[int, str | None]) -> list[list[Entry]]:
    """Returns the runs of those entries that a view with these swaps has moved to files."""
    runs: list[list[Entry]] = []
    for entry in entries:
        swap = swaps.get(entry.number) or ""
        if _STUB.match(swap):
            runs.append([entry])
        elif swap == _IN_THAT_FILE and runs:
            runs[-1].append(entry)
    return runs
