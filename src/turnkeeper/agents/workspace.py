"""The folders that a turn's tools are confined to."""

import asyncio
import errno
import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Self

from turnkeeper.agents import nofollow, skill_secrets
from turnkeeper.core.agent import Asker, Rights

AGENTS = "AGENTS.md"
RECEIVED = "received"  # holds the files that people sent
OUTPUT = ".output"  # holds long results, and the pictures that tools showed
HOME = ".home"  # holds what confined commands have saved under ~

_HOME_SPELLINGS = ("~", "$HOME", "${HOME}")
_PATH_CHARS = 4096
_WAITS, _WAIT_S = 1000, 0.02  # for the end of a command that can write a new folder
_MADE_HERE = "user.turnkeeper.made"  # by this mark the sandbox's warden knows that no command has made a folder

# Such a function reads the disk, so it is called only when a step needs its answer.
FindPlaces = Callable[[], Iterable[Path]]


def _nowhere() -> Iterable[Path]:
    return ()


def _in_no_reach(folder: Path) -> bool:
    return False


def _depth(path: Path) -> int:
    return len(path.parts)


class Workspace:
    """What one step may reach. Every path here is real: none has a link in it."""

    def __init__(
        self,
        base: Path,
        rights: Rights,
        *,
        folders: Iterable[Path] = (),
        instruction_places: FindPlaces = _nowhere,
        hidden: FindPlaces = _nowhere,
        is_in_reach: Callable[[Path], bool] = _in_no_reach,  # of a command that may not write in that folder
    ) -> None:
        self._is_in_reach = is_in_reach
        self._rights = rights
        self._find_instruction_places = instruction_places
        self._find_hidden = hidden
        self._allowed = tuple(folders) if rights.guest is None else ()
        self.base = base  # the whole workspace
        self.root = base if rights.guest is None else base / "guests" / str(rights.guest)  # the turn's own folder
        self.shared = None if rights.group is None else base / "groups" / str(rights.group)

    def __getstate__(self) -> dict[str, object]:
        """Gives a child process the places themselves, since the functions that find them cannot be pickled."""
        found = {"hidden": self.hidden, "instruction_places": self.instruction_places}
        finders = {"_find_hidden": _nowhere, "_find_instruction_places": _nowhere, "_is_in_reach": _in_no_reach}
        return vars(self) | found | finders

    @property
    def folder(self) -> Path:
        """Where relative paths begin, and where a command runs."""
        chosen = Path(self._rights.folder)
        if self._rights.guest is None and any(map(chosen.is_relative_to, self.writable)) and not self.objection(chosen):
            return chosen
        return self.shared or self.root

    @property
    def writable(self) -> tuple[Path, ...]:
        """The folders that the turn may change, except for what is `hidden` in them."""
        folders = dict.fromkeys(folder for folder in (self.root, self.shared, *self._allowed) if folder)
        # The workspace is listed even within an allowed folder, since the hidden home folder may lie between them.
        return tuple(one for one in folders if one == self.root or not any(up in folders for up in one.parents))

    @cached_property
    def hidden(self) -> tuple[Path, ...]:
        """The gateway's own files and folders. Within one, only what is writable or instructs can be reached."""
        return tuple(self._find_hidden())

    @cached_property
    def instruction_places(self) -> tuple[Path, ...]:
        """The places of the persona and the skills."""
        return tuple(self._find_instruction_places())

    def prepare(self) -> None:
        """Makes the turn's own folder and the group's. Raises `OSError` if a link stands in the place of one.

        It may have to wait for a guest's or a group's folder, so it is not for the event loop.
        """
        for place in filter(None, (self.root, self.shared)):
            is_new = place != self.base and not os.path.lexists(place)
            self._make(place)
            if is_new and sys.platform == "linux":
                with suppress(OSError):  # not every file system has extended attributes
                    os.setxattr(place, _MADE_HERE, bytes(place), follow_symlinks=False)

    def _make(self, place: Path) -> None:
        """Makes a folder, and waits while a command can write there that may not.

        The new folder makes the sandbox end that command and take the folder away, so it is made again.
        """
        for _ in range(_WAITS):
            with nofollow.folder(place, make=True):
                if place == self.base or (not self._is_in_reach(place) and place.exists()):
                    return
            time.sleep(_WAIT_S)
        raise TimeoutError(errno.ETIMEDOUT, f"a command that can write in {place} has not ended yet")

    def locate(self, path: str) -> Path:
        """Prepares the turn's folders, and resolves a path. On the event loop, use `locate_async`."""
        self.prepare()
        return self.resolve(path)

    async def locate_async(self, path: str) -> Path:
        if self.root == self.base and not self.shared:  # there is no folder that it could have to wait for
            return self.locate(path)
        return await asyncio.to_thread(self.locate, path)

    def resolve(self, path: str) -> Path:
        """Returns the real path to which a path leads: relative, absolute or from `~`. Use `locate` to open it.

        A link may be swapped in afterwards, so open the result only through `nofollow`.
        """
        if len(path) > _PATH_CHARS:
            raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
        given = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises)
        named = self._start(given) / given
        found = Path(os.path.realpath(named))
        if objection := self.objection(found):
            raise PermissionError(f"{path} {objection}")
        if self._rights.guest is None and self._leads_from_a_guest(Path(os.path.normpath(named)), found):
            raise PermissionError(f"{path} is a link that leads out of a folder in which guests can write")
        if found.exists() and not (found.is_file() or found.is_dir()):
            raise PermissionError(f"{path} is not a regular file")
        return found

    def _leads_from_a_guest(self, named: Path, found: Path) -> bool:
        """Returns whether a link leads out of a guest's or a group's folder.

        Such a link must not make an admin's turn read out, or overwrite, a file that is the admin's own.
        """
        folder = self._guests_folder(named)
        return folder is not None and not found.is_relative_to(folder)

    def is_anothers(self, file: Path) -> bool:
        """Returns whether a file lies in the folder of a guest or a group that has no part in this turn."""
        return self._guests_folder(file) not in (None, self.root, self.shared)

    def is_top_or_anothers(self, folder: Path) -> bool:
        """Returns whether a folder is the whole workspace, `guests/` or `groups/`, or is another's or within that."""
        return folder in (self.base, self.base / "guests", self.base / "groups") or self.is_anothers(folder / "file")

    def _guests_folder(self, file: Path) -> Path | None:
        """Returns the folder of a guest, or of a group, that holds the path. Some file systems ignore case."""
        tops = [str(self.base / kind).casefold() for kind in ("guests", "groups")]
        return next((folder for folder in file.parents if str(folder.parent).casefold() in tops), None)

    def objection(self, file: Path) -> str:
        """Returns why the turn may not reach a real path, or nothing. The innermost place that holds it decides."""
        folded = Path(str(file).casefold())  # some file systems ignore case
        hiding = [place for place in self.hidden if folded.is_relative_to(str(place).casefold())]
        hidden_depth = max(map(_depth, hiding), default=0)

        def holds_openly(place: Path) -> bool:
            return file.is_relative_to(place) and _depth(place) > hidden_depth

        if any(map(holds_openly, self.writable)):
            return ""
        if places := list(filter(holds_openly, self.instruction_places)):
            within_skill = file.relative_to(max(places, key=_depth))
            if self._rights.guest is not None and skill_secrets.is_secret(within_skill):
                return "may hold a skill's keys, so only an admin's turn can use it"
            return ""
        if any(map(file.is_relative_to, self._allowed)):
            return "is the gateway's own"
        others = f" and the allowed folders ({', '.join(map(str, self._allowed))})" if self._allowed else ""
        return f"is outside the workspace{others}; give a path relative to it"

    def _start(self, given: Path) -> Path:
        """Returns the folder at which a path begins. The gateway's own paths mean the same in every folder."""
        if given.parts[:1] in ((RECEIVED,), (OUTPUT,)) and not os.path.lexists(self.folder / given):
            return self._holder(given)
        if given == Path(AGENTS) and self.folder == self.shared:
            return self.root  # only that one is obeyed, since guests can write in a group's folder
        return self.folder

    def _holder(self, given: Path) -> Path:
        """Returns the folder that holds one of the gateway's own paths."""
        if given.parts[:1] == (OUTPUT,) or not self.shared:
            return self.root
        # An earlier release saved a group's files in the folder of whoever had sent them.
        only_own = os.path.lexists(self.root / given) and not os.path.lexists(self.shared / given)
        return self.root if only_own else self.shared

    def kept(self, path: str) -> Path:
        """Returns the place of a file that the record names: one that was received, or that a tool showed."""
        return self._holder(Path(path)) / path

    def namesake(self, path: str) -> Path | None:
        """Returns the file of that name in the turn's own folder, if the turn works in another."""
        own = self.root / path
        return own if self.folder != self.root and not Path(path).is_absolute() and self._has(own) else None

    def _has(self, file: Path) -> bool:
        return not self.objection(real := Path(os.path.realpath(file))) and real.is_file()

    def write(self, path: str, data: bytes) -> None:
        """Writes a file for the gateway. A crash or a full disk leaves the old one whole."""
        self.check_target(target := self.locate(path))
        nofollow.write(target, [data])

    def check_target(self, target: Path) -> None:
        """Raises `OSError` if no file should be written at this path, which `locate` gave."""
        if target.is_dir():
            raise IsADirectoryError(f"{target} is a folder")
        for folder in target.parents:
            # Nobody means such a folder, and the command that would remove it removes the home folder instead.
            if folder.name in _HOME_SPELLINGS and not folder.exists():
                raise PermissionError(f"no folder named {folder.name} is made; give a path relative to the workspace")


class FileKeeper:
    """Keeps files for an agent that makes no copies of what it changes."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    def moved_to(self, root: Path) -> Self:
        """Returns the same agent in that workspace. A step that is running goes on in the old one."""
        moved = copy(self)
        moved._root = root.resolve()
        return moved

    def workspace(self, rights: Rights) -> Workspace:
        return Workspace(self._root, rights)

    async def keep(self, path: str, data: bytes, rights: Rights) -> None:
        """Saves a file that someone sent. In a group it goes to the shared folder, since everyone there has seen it."""
        workspace = self.workspace(rights)
        await asyncio.to_thread(workspace.write, str((workspace.shared or workspace.root) / path), data)

    async def undo(self, asker: Asker) -> str:
        return "This agent keeps no copies of the files that it changes."

    async def diff(self, asker: Asker) -> str:
        return await self.undo(asker)
