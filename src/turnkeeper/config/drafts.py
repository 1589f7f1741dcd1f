"""Lets a change be tried before it is saved: for one caller, a draft is read in place of a file of settings."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_DRAFTS: ContextVar[Mapping[Path, Path]] = ContextVar("drafts")


def or_draft(file: Path) -> Path:
    """Returns the file to read: this one, unless the caller is trying a draft of it."""
    return _DRAFTS.get({}).get(file, file)


@contextmanager
def trying(drafts: Mapping[Path, Path]) -> Iterator[None]:
    """Has its body read each draft in place of its file. Other threads and tasks go on reading the files."""
    token = _DRAFTS.set(drafts)
    try:
        yield
    finally:
        _DRAFTS.reset(token)
