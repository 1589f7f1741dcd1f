"""Puts back the guarded files after a command, since no sandbox can forbid a name in a folder that may be written."""

import fcntl
import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from . import paths
from .plan import SandboxPlan, is_within
from .survey import Saved, Survey, read

WATCHED_REPOSITORIES = 20

# The lines that `git init`, `git clone` and a change of branch write. None of them makes git run or read anything.
_HARMLESS = re.compile(
    r'\s*(\[(core|user|extensions|(remote|branch) "[\w./-]+")\]'
    r"|(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|objectformat"
    r"|refstorage|name|email|fetch|merge|vscode-merge-base) = [^\\\r]*|remote = [\w.-]+|url = /[^\\\r]*)?",
    re.IGNORECASE,
)


class Guard:
    """Knows the guarded files as they were before the command.

    Commands may run side by side in one folder. A later one must not take what an earlier one has planted for the
    original, so each warden keeps a record while it runs, and a later warden trusts that record over the disk.
    """

    def __init__(self, plan: SandboxPlan) -> None:
        self._plan = plan
        self._record = f"{plan.state}/{os.getpid()}.json"
        with self._lock(fcntl.LOCK_SH):
            self.survey = Survey(plan)
            self.survey.guard(place for place in plan.fixed if not os.path.lexists(place))
            self._before = dict(self.survey.files)
            for folders, files in self._other_records():
                self._before = {path: saved for path, saved in self._before.items() if not is_within(path, folders)}
                self._before |= {path: saved for path, saved in files.items() if is_within(path, plan.writable)}
            self._held = open(f"{self._record}.draft", "w")  # noqa: SIM115 (its lock shows that this warden lives)
            fcntl.flock(self._held, fcntl.LOCK_EX)
            json.dump([plan.writable, self._before], self._held)
            self._held.flush()
            os.rename(self._held.name, self._record)
        self.locked: tuple[str, ...] = ()  # the places that the sandbox keeps read-only
        nearest = paths.nearest(self.survey.repositories, plan.folder)[:WATCHED_REPOSITORIES]
        self._git_settings = [f"{folder}/{name}" for folder in nearest for name in plan.guarded_in_git]

    def is_git_redirected(self) -> bool:
        """Returns whether a nearby repository has new settings. An editor may run git there before the command ends."""
        for path in self._git_settings:
            with suppress(OSError):
                old = self._before.get(path)
                if old and old.changed_ns == os.lstat(path).st_ctime_ns:
                    continue
                if (new := read(path)) and not _is_acceptable(path, old, new, is_within(path, self.locked)):
                    return True
        return False

    def put_back(self) -> list[str]:
        """Puts back each guarded file that the command changed, and returns a sentence for each."""
        after = Survey(self._plan, after=True)
        after.guard(self.survey.places)
        before, now = self._before, after.files
        originals = {saved.stamp: (path, saved) for path, saved in before.items()}
        moved = {}  # from where each file came that has only moved with its folder
        for path, saved in now.items():
            source, original = originals.get(saved.stamp, (path, saved))
            if source != path and original.is_like(saved) and not _is_still_there(original, now.get(source)):
                moved[path] = source
        said = []
        vacated = set(moved.values())
        for path in sorted(before.keys() | now.keys()):
            old = None if path in vacated else before.get(path)
            new = now.get(path)
            if path in moved or not (old or new):
                continue
            if new and _is_acceptable(path, old, new, is_within(path, self.locked)):
                continue
            try:
                said.append(_restore(path, old, self._plan.aside) if old else _remove(path, self._plan.aside))
            except OSError as error:
                said.append(f"{path} could not be put back ({error.strerror}), so look at it before you go on.")
        with self._lock(fcntl.LOCK_EX):  # a warden that is surveying may have seen what was planted
            os.unlink(self._record)
        return list(filter(None, said))

    @contextmanager
    def _lock(self, kind: int) -> Iterator[None]:
        with open(f"{self._plan.state}/lock", "w") as file:
            fcntl.flock(file, kind)
            yield

    def _other_records(self) -> Iterator[tuple[list[str], dict[str, Saved]]]:
        for name in os.listdir(self._plan.state):
            if name.endswith(".json"):
                with suppress(FileNotFoundError), open(path := f"{self._plan.state}/{name}") as file:
                    try:
                        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    except BlockingIOError:
                        folders, files = json.load(file)
                        yield folders, {path: Saved(*saved) for path, saved in files.items()}
                    else:
                        os.unlink(path)  # its warden has died


def _is_still_there(original: Saved, found: Saved | None) -> bool:
    return found is not None and found.stamp == original.stamp  # then the other path is a hard link to it


def _is_acceptable(path: str, old: Saved | None, new: Saved, was_locked: bool) -> bool:
    """Returns whether a guarded file may stay as it is now."""
    if old and old.is_like(new):
        return True
    if old and was_locked and (old.inode, old.names) == (new.inode, 1):
        return True  # the command could not write this file, so its owner has
    if not (path.endswith("/config") and stat.S_ISREG(new.mode) and new.content):
        return False
    # A line's meaning depends on the section above it, so harmless lines may only be added at the end.
    start = (old.content or "") if old else ""
    added = new.content[len(start) :].split("\n")
    if old and (not start.endswith("\n") or start.endswith("\\\n") or any("url" in line.lower() for line in added)):
        return False
    return new.content.startswith(start) and added[0].startswith("[") and all(map(_HARMLESS.fullmatch, added))


def _remove(path: str, ending: str) -> str:
    aside = _move_aside(path, ending)
    return f"{path} was new, and is now {aside}." if aside else ""


def _restore(path: str, old: Saved, ending: str) -> str:
    """Moves aside whatever is at the path now, so that nothing is lost, and writes the old file there."""
    for above in paths.between(path, [""]):
        if os.path.islink(above) or not os.path.isdir(above):
            _move_aside(above, ending)
    aside = _move_aside(path, ending)
    kept = f" What was there is now {aside}." if aside else ""
    if old.content is None:
        return f"{path} was changed, and no copy of it could be kept.{kept}"
    with paths.parent_of(path, create=True) as (folder, name):
        if stat.S_ISLNK(old.mode):
            os.symlink(old.content, name, dir_fd=folder)
        else:
            with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
                file.write(old.content.encode("latin-1"))
                os.fchmod(file.fileno(), stat.S_IMODE(old.mode))
    return f"{path} has been put back.{kept}"


def _move_aside(path: str, ending: str) -> str:
    """Returns the new path, or nothing if there was nothing to move."""
    above, name = os.path.split(path)
    aside = name[:50] + ending
    if os.path.lexists(f"{above}/{aside}"):
        aside = f"{name[:50]}.{os.urandom(4).hex()}{ending}"
    paths.open_up(above)
    try:
        with paths.parent_of(path) as (folder, _):
            os.rename(name, aside, src_dir_fd=folder, dst_dir_fd=folder)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    return f"{above}/{aside}"
