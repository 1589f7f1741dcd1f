"""The folder that a turn's tools are confined to."""

import asyncio
import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import NamedTemporaryFile

from turnkeeper.core.agent import Asker, Rights
from turnkeeper.core.hosted import Link

_HOME_SPELLINGS = ("~", "$HOME", "${HOME}")


class Workspace:
    def __init__(self, root: Path, rights: Rights, also: Callable[[], Iterable[Path]] = tuple) -> None:
        self._also = also  # places outside it that may be reached
        self.root = root.resolve() if rights.guest is None else root.resolve() / "guests" / str(rights.guest)

    @property
    def folder(self) -> Path:
        """Where relative paths begin, and where a command runs."""
        return self.root

    @property
    def writable(self) -> tuple[Path, ...]:
        """The folders that the turn may change."""
        return (self.root,)

    def locate(self, path: str) -> Path:
        """Returns where a path leads: relative, absolute or from `~`. Links are followed first, so none leads out."""
        self.root.mkdir(parents=True, exist_ok=True)
        found = Path(os.path.realpath(self.root / os.path.expanduser(path)))  # noqa: PTH111 (Path's raises)
        if not found.is_relative_to(self.root) and not any(map(found.is_relative_to, self._also())):
            raise PermissionError(f"{path} is outside the workspace; give a path relative to it")
        if found.exists() and not (found.is_file() or found.is_dir()):
            raise PermissionError(f"{path} is not a regular file")  # reading a pipe would never end
        return found

    def write(self, path: str, data: bytes) -> None:
        """All or nothing: a crash or a full disk leaves the old file whole."""
        target = self.locate(path)
        if target.is_dir():
            raise IsADirectoryError(f"{path} is a folder")
        for folder in target.parents:
            # Nobody means such a folder, and the command that would remove it removes the home folder instead.
            if folder.name in _HOME_SPELLINGS and not folder.exists():
                raise PermissionError(f"no folder named {folder.name} is made; give a path relative to the workspace")
        target.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=target.parent, prefix=".writing-", delete=False) as draft:
            try:
                os.fchmod(draft.fileno(), stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o644)
                draft.write(data)
                draft.flush()
                os.fsync(draft.fileno())
                Path(draft.name).replace(target)
            finally:
                Path(draft.name).unlink(missing_ok=True)


class Keeper:
    """What every agent does alike, unless it has sessions and work of its own."""

    def __init__(self, root: Path, also: Callable[[], Iterable[Path]] = tuple) -> None:
        self._root, self._also = root, also

    def workspace(self, rights: Rights) -> Workspace:
        return Workspace(self._root, rights, self._also)

    async def keep(self, path: str, data: bytes, rights: Rights) -> None:
        await asyncio.to_thread(self.workspace(rights).write, path, data)

    async def undo(self, asker: Asker) -> str:
        return "This agent keeps no copies of the files that it changes."

    async def diff(self, asker: Asker) -> str:
        return await self.undo(asker)

    async def halt(self, conversation: int) -> None:
        """It does nothing between turns."""

    async def sessions(self, link: Link) -> list[tuple[str, str]]:
        return []
