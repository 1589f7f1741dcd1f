"""Puts back the guarded files after a command, since no sandbox can forbid a name in a folder that may be written."""

import fcntl
import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress

from . import newcomers, paths, records
from .launch import Launch
from .plan import SandboxPlan, is_within
from .records import RECORD, Locks, Record, lock
from .survey import Saved, Survey, named_by, read

WATCHED_REPOSITORIES = 20
PAUSE = ".paused"  # ends the name of a file that shows that the gateway has paused the command for an approved one
NO_INODE = 0  # in an approved version, which no sandbox has locked

# The lines that `git init`, `git clone` and a change of branch write. None of them makes git run or read anything.
_HARMLESS = re.compile(
    r'\s*(\[(core|user|extensions|(remote|branch) "[\w./-]+")\]'
    r"|(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|objectformat"
    r"|refstorage|name|email|fetch|merge|vscode-merge-base) = [^\\\r]*|remote = [\w.-]+|url = /[^\\\r]*)?",
    re.IGNORECASE,
)
# A whole section of that kind about a branch. Git and editors add, change and remove these all day.
_BRANCH_SECTION = re.compile(
    r'^\[branch "[\w./-]+"\]\n([ \t]*((merge|vscode-merge-base) = [^\\\r\n]*|remote = [\w.-]+)\n)*(?=\[|\Z)',
    re.MULTILINE,
)


class Originals:
    """Knows the guarded files as they were before a command, with the changes that have been approved since."""

    def __init__(self, plan: SandboxPlan, survey: Survey, before: dict[str, Saved], locks: Locks) -> None:
        self.plan, self.survey = plan, survey
        self._before = before
        self._locks = locks

    def restore(self, approved: Iterable[str]) -> dict[str, str]:
        """Puts back each guarded file that has changed, and returns a sentence for each. The caller holds the lock."""
        self._take_in(approved)
        said = {}
        after = Survey(self.plan, after=True)
        after.guard(self.survey.places)
        for path, old in self._changed(after.files):
            try:
                said[path] = _restore(path, old, self.plan.aside) if old else _remove(path, self.plan.aside)
                paths.sync(os.path.dirname(path))  # before the record goes
            except OSError as error:
                said[path] = f"{path} could not be put back ({error.strerror}), so look at it before you go on."
        return {path: sentence for path, sentence in said.items() if sentence}

    def _take_in(self, approved: Iterable[str]) -> None:
        for path in _add_approved(self._before, approved, self.plan.writable, self._locks.places):
            if saved := self._before.get(path):  # new settings may name more hooks
                known = set(self.survey.files)
                self.survey.guard(map(os.path.realpath, named_by(path, saved)))
                self._before = {one: new for one, new in self.survey.files.items() if one not in known} | self._before

    def _changed(self, now: dict[str, Saved]) -> Iterator[tuple[str, Saved | None]]:
        """Yields each path that may not stay as it is now, with what belongs there."""
        before = self._before
        originals = {saved.stamp: (path, saved) for path, saved in before.items()}
        moved = {}  # from where each file came that has only moved with its folder
        for path, saved in now.items():
            source, original = originals.get(saved.stamp, (path, saved))
            if source != path and original.is_like(saved) and not _is_still_there(original, now.get(source)):
                moved[path] = source
        vacated = set(moved.values())
        for path in sorted(before.keys() | now.keys()):
            old = None if path in vacated else before.get(path)
            new = now.get(path)
            if old and old.inode == NO_INODE and not (new or path in self.survey.files):
                continue  # its change needed an approval for another reason, and it is not guarded
            if path not in moved and (old or new) and not _may_stay(path, old, new, self._locks):
                yield path, old


class Guard(Originals):
    """Guards the files for one running command.

    Commands may run side by side in one folder. A later one must not take what an earlier one has planted for the
    original, so each warden keeps a record, and a later warden trusts that record over the disk.
    """

    def __init__(self, plan: SandboxPlan) -> None:
        self._record = f"{plan.state}/{os.getpid()}{RECORD}"
        self._pause = f"{plan.state}/{os.getpid()}{PAUSE}"
        with suppress(FileNotFoundError):  # an earlier warden had this number
            os.unlink(self._pause)
        with lock(plan.state, fcntl.LOCK_SH):
            survey = Survey(plan)
            survey.guard(place for place in plan.fixed if not os.path.lexists(place))
            before = dict(survey.files)
            for _, record in all_records(plan.state):
                before = {path: saved for path, saved in before.items() if not is_within(path, record.plan.writable)}
                before |= {path: saved for path, saved in record.files.items() if is_within(path, plan.writable)}
            plan = newcomers.settle(plan)
            self._held = records.create(self._record, plan, survey.places, before)
        super().__init__(plan, survey, before, Locks([], {}))
        nearest = paths.nearest(self.survey.repositories, plan.folder)[:WATCHED_REPOSITORIES]
        self._git_settings = [f"{folder}/{name}" for folder in nearest for name in plan.guarded_in_git]

    def note_start(self, launch: Launch) -> None:
        """Completes the record with what the sandbox locks. From then on it outlasts a power cut."""
        found = {place: os.fstat(descriptor) for place, descriptor in launch.mounted}
        folders = {place: status.st_ino for place, status in found.items() if stat.S_ISDIR(status.st_mode)}
        self._locks = Locks(list(launch.locked), folders)
        with lock(self.plan.state, fcntl.LOCK_SH):
            records.append(self._record, self._locks._asdict())
        paths.sync(self.plan.state)

    def is_git_redirected(self) -> bool:
        """Returns whether a nearby repository has new settings. An editor may run git there before the command ends."""
        if not any(map(self._is_redirected, self._git_settings)):
            return False
        with lock(self.plan.state, fcntl.LOCK_SH):
            self._take_in(self._held)
            return not os.path.exists(self._pause) and any(map(self._is_redirected, self._git_settings))

    def _is_redirected(self, path: str) -> bool:
        old = self._before.get(path)
        with suppress(OSError):
            if old and old.changed_ns == os.lstat(path).st_ctime_ns:
                return False
            return bool(new := read(path)) and not _may_stay(path, old, new, self._locks)
        return False

    def put_back(self, *, goes_on: bool = False) -> dict[str, str]:
        """Puts back each guarded file that the command changed, and returns a sentence for each, by its path."""
        with lock(self.plan.state, fcntl.LOCK_SH):  # so that no approved change is half made
            if goes_on and os.path.exists(self._pause):
                return {}
            return ({} if goes_on else newcomers.move_aside(self.plan)) | self.restore(self._held)

    def close(self) -> None:
        with lock(self.plan.state, fcntl.LOCK_EX):  # a warden that is surveying may have seen what was planted
            records.remove(self._record)


def all_records(state: str) -> Iterator[tuple[str, Record]]:
    """Yields each record by its path, with the approved changes among its files. The caller holds the lock."""
    for path in records.listed(state):
        if record := records.read(path):
            _add_approved(record.files, record.approved, record.plan.writable, ())
            yield path, record


def put_back_abandoned(state: str) -> list[str]:
    """Finishes the work of each warden that has died, and returns a sentence for each file that is put back."""
    said: dict[str, str] = {}
    if any(map(records.is_abandoned, records.listed(state))):
        with lock(state, fcntl.LOCK_EX):
            for path in filter(records.is_abandoned, records.listed(state)):
                if (record := records.read(path)) and record.locks:
                    said |= _put_back_from(record, record.locks)
                records.remove(path)
    return list(said.values())


def _put_back_from(record: Record, locks: Locks) -> dict[str, str]:
    plan = record.plan._replace(writable=list(filter(os.path.isdir, record.plan.writable)))  # none is made anew
    before = {path: saved for path, saved in record.files.items() if is_within(path, plan.writable)}
    survey = Survey(plan, after=True)
    survey.guard(record.places)
    survey.files |= before
    return newcomers.move_aside(plan) | Originals(plan, survey, before, locks).restore(record.approved)


def as_approved(state: str, path: str, found: Saved | None) -> Saved | None:
    """Returns what was found at a guarded path, or else what will be put back there. The caller holds the lock."""
    for record in filter(None, map(records.read, records.listed(state))):
        plan, locks = record.plan, record.locks or Locks([], {})
        holders = (place for place in (*plan.hidden, *plan.fixed, *plan.writable) if is_within(path, [place]))
        if max(holders, key=len, default="") not in plan.writable:
            continue
        _add_approved(record.files, record.approved, plan.writable, locks.places)
        old = record.files.get(path)
        is_unchanged = found and any(found.stamp == one.stamp and found.is_like(one) for one in record.files.values())
        if not (is_unchanged or _may_stay(path, old, found, locks)):
            return old
    return found


def _may_stay(path: str, old: Saved | None, new: Saved | None, locks: Locks) -> bool:
    if new and _is_acceptable(path, old, new, is_within(path, locks.places)):
        return True
    # In a folder that the command cannot write, the owner may add, replace and delete files.
    for folder, inode in locks.folders.items():
        with suppress(OSError):
            if is_within(path, [folder]) and os.lstat(folder).st_ino == inode:
                return new is None or (new.names == 1 and (old is None or old.names == 1))
    return False


def _add_approved(
    files: dict[str, Saved], lines: Iterable[str], folders: list[str], locked: Iterable[str]
) -> list[str]:
    """Takes in approved changes, and returns their paths. One that was made to a planted file does not count."""
    taken = []
    for line in (line for line in lines if line.startswith("[")):
        with suppress(ValueError):  # the disk was full
            path, base, new = json.loads(line)
            is_sound = not base or _is_acceptable(path, files.get(path), Saved(*base), is_within(path, locked))
            if is_sound and is_within(path, folders):
                taken.append(path)
                files.pop(path, None)
                if new:
                    files[path] = Saved(*new)._replace(inode=NO_INODE)
    return taken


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
    start = (old.content or "") if old else ""
    has_split_line = "\\\n" in start + new.content or "\\\r" in start + new.content  # its rest may look like a section
    if start and not has_split_line and _BRANCH_SECTION.sub("", start) == _BRANCH_SECTION.sub("", new.content):
        return True
    # A line's meaning depends on the section above it, so other harmless lines may only be added at the end.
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
                file.flush()
                os.fchmod(file.fileno(), stat.S_IMODE(old.mode))
                os.fsync(file.fileno())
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
