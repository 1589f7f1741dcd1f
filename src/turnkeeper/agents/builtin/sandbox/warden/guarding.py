"""Puts back the guarded files after a command, since no sandbox can forbid a name in a folder that may be written."""

import fcntl
import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from . import paths
from .launch import Launch
from .newcomers import Newcomers
from .plan import SandboxPlan, is_within
from .survey import Saved, Survey, named_by, read

WATCHED_REPOSITORIES = 20
RECORD = ".json"  # the ending of a warden's record
PAUSE = ".paused"  # of a file that shows that the gateway has paused the command, while an approved one runs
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


class Guard:
    """Knows the guarded files as they were before the command, with the changes that have been approved since.

    Commands may run side by side in one folder. A later one must not take what an earlier one has planted for the
    original, so each warden keeps a record while it runs, and a later warden trusts that record over the disk.
    The first line of a record has the folders and the files. The gateway adds a line for each approved change.
    """

    def __init__(self, plan: SandboxPlan) -> None:
        self._plan = plan
        self._newcomers = Newcomers(plan)
        self._record = f"{plan.state}/{os.getpid()}{RECORD}"
        self._pause = f"{plan.state}/{os.getpid()}{PAUSE}"
        with suppress(FileNotFoundError):  # an earlier warden had this number
            os.unlink(self._pause)
        self._locked: tuple[str, ...] = ()  # the places that the sandbox keeps read-only
        self._locked_folders: dict[str, os.stat_result] = {}
        with lock(plan.state, fcntl.LOCK_SH):
            self.survey = Survey(plan)
            self.survey.guard(place for place in plan.fixed if not os.path.lexists(place))
            self._before = dict(self.survey.files)
            for _, folders, files in live_records(plan.state):
                self._before = {path: saved for path, saved in self._before.items() if not is_within(path, folders)}
                self._before |= {path: saved for path, saved in files.items() if is_within(path, plan.writable)}
            self._held = open(f"{self._record}.draft", "w+")  # noqa: SIM115 (its lock shows that this warden lives)
            fcntl.flock(self._held, fcntl.LOCK_EX)
            print(json.dumps([plan.writable, self._before]), file=self._held, flush=True)
            os.rename(self._held.name, self._record)
        nearest = paths.nearest(self.survey.repositories, plan.folder)[:WATCHED_REPOSITORIES]
        self._git_settings = [f"{folder}/{name}" for folder in nearest for name in plan.guarded_in_git]

    def note_locked(self, launch: Launch) -> None:
        self._locked = launch.locked
        found = {place: os.fstat(descriptor) for place, descriptor in launch.mounted}
        self._locked_folders = {place: status for place, status in found.items() if stat.S_ISDIR(status.st_mode)}

    def is_git_redirected(self) -> bool:
        """Returns whether a nearby repository has new settings. An editor may run git there before the command ends."""
        if not any(map(self._is_redirected, self._git_settings)):
            return False
        with lock(self._plan.state, fcntl.LOCK_SH):
            self._take_in_approved()
            return not os.path.exists(self._pause) and any(map(self._is_redirected, self._git_settings))

    def _is_redirected(self, path: str) -> bool:
        old = self._before.get(path)
        with suppress(OSError):
            if old and old.changed_ns == os.lstat(path).st_ctime_ns:
                return False
            return bool(new := read(path)) and not self._may_stay(path, old, new)
        return False

    def put_back(self, *, goes_on: bool = False) -> dict[str, str]:
        """Puts back each guarded file that the command changed, and returns a sentence for each, by its path."""
        with lock(self._plan.state, fcntl.LOCK_SH):  # so that no approved change is half made
            if goes_on and os.path.exists(self._pause):
                return {}
            self._take_in_approved()
            said = self._newcomers.move_aside()
            after = Survey(self._plan, after=True)
            after.guard(self.survey.places)
            for path, old in self._changed(after.files):
                try:
                    said[path] = _restore(path, old, self._plan.aside) if old else _remove(path, self._plan.aside)
                except OSError as error:
                    said[path] = f"{path} could not be put back ({error.strerror}), so look at it before you go on."
        return {path: sentence for path, sentence in said.items() if sentence}

    def close(self) -> None:
        with lock(self._plan.state, fcntl.LOCK_EX):  # a warden that is surveying may have seen what was planted
            os.unlink(self._record)

    def _take_in_approved(self) -> None:
        for path in _add_approved(self._before, self._held, self._plan.writable, self._locked):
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
            if path not in moved and (old or new) and not self._may_stay(path, old, new):
                yield path, old

    def _may_stay(self, path: str, old: Saved | None, new: Saved | None) -> bool:
        if new and _is_acceptable(path, old, new, is_within(path, self._locked)):
            return True
        # In a folder that the command cannot write, the owner may add, replace and delete files.
        for folder, status in self._locked_folders.items():
            with suppress(OSError):
                if is_within(path, [folder]) and os.path.samestat(status, os.lstat(folder)):
                    return new is None or (new.names == 1 and (old is None or old.names == 1))
        return False


def live_records(state: str) -> Iterator[tuple[str, list[str], dict[str, Saved]]]:
    """Yields the path of each running warden's record, with its folders and its files. The caller holds the lock."""
    for name in os.listdir(state):
        if name.endswith(RECORD):
            with suppress(FileNotFoundError), open(record := f"{state}/{name}") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    folders, listed = json.loads(file.readline())
                    files = {path: Saved(*saved) for path, saved in listed.items()}
                    _add_approved(files, file, folders, ())
                    yield record, folders, files
                else:
                    os.unlink(record)  # its warden has died


@contextmanager
def lock(state: str, kind: int) -> Iterator[None]:
    """Holds the lock on the wardens' records."""
    with open(f"{state}/lock", "w") as file:
        fcntl.flock(file, kind)
        yield


def _add_approved(
    files: dict[str, Saved], lines: Iterable[str], folders: list[str], locked: Iterable[str]
) -> list[str]:
    """Takes in approved changes, and returns their paths. One that was made to a planted file does not count."""
    taken = []
    for line in lines:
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
