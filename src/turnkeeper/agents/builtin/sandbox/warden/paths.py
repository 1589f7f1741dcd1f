"""Opens paths without following links, since another command may be swapping a folder for one at any moment."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

# With O_PATH a folder need not be readable to be passed through. macOS does not have it.
_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


@contextmanager
def parent_of(path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
    """Yields a descriptor of the folder that holds the path, and the path's last part."""
    *parts, name = path.strip("/").split("/")
    folder = os.open("/", _PASS_THROUGH)
    try:
        for part in parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=folder)
            folder, above = os.open(part, _PASS_THROUGH, dir_fd=folder), folder
            os.close(above)
        yield folder, name
    finally:
        os.close(folder)


def handle(path: str) -> int:
    """Returns a descriptor that stands for the file or folder, for a mount or a Landlock rule."""
    with parent_of(path) as (folder, name):
        opened = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
    if stat.S_ISLNK(os.fstat(opened).st_mode):
        os.close(opened)
        raise OSError(f"{path} has been replaced by a link")
    return opened


def open_up(path: str) -> None:
    """Gives a folder's owner all rights to it, since a command can take them away to hide what it has left there."""
    with suppress(OSError, ValueError, NotImplementedError), parent_of(path) as (folder, name):
        mode = os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode
        if stat.S_ISDIR(mode) and mode & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(name, stat.S_IMODE(mode) | stat.S_IRWXU, dir_fd=folder, follow_symlinks=False)


def sync(folder: str) -> None:
    """Makes the changes to a folder's entries outlast a power cut, where the file system can."""
    with suppress(OSError):
        opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(opened)
        finally:
            os.close(opened)


def nearest(places: Iterable[str], folder: str) -> list[str]:
    """Sorts the places by their distance from a folder. A folder comes before what is in it."""
    return sorted(places, key=lambda place: (-len(os.path.commonpath([place, folder])), place.count("/"), place))


def between(path: str, folders: list[str]) -> list[str]:
    """Returns the folders above the path that lie inside one of the given folders, the outermost first."""
    parts = path.split("/")
    above = ("/".join(parts[:length]) for length in range(2, len(parts)))
    return [one for one in above if any(one.startswith(folder + "/") for folder in folders)]
