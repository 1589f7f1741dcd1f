"""Moves aside a folder that a command has made for a guest or a group who has none yet. Landlock cannot forbid that."""

import os
from collections.abc import Iterator
from contextlib import suppress

from . import paths
from .plan import GATEWAYS_MARK, SandboxPlan


class Newcomers:
    def __init__(self, plan: SandboxPlan) -> None:
        self._plan = plan
        self._known = set(self._folders())

    def move_aside(self) -> dict[str, str]:
        """Returns a sentence for each folder, by its path. It goes to the top of the workspace, away from guests."""
        said = {}
        for path in sorted(set(self._folders()) - self._known):
            if _was_made_by_the_gateway(path):
                continue
            place, name = os.path.split(path)
            aside = f"{place}-{name[:50]}.{os.urandom(4).hex()}{self._plan.aside}"
            paths.open_up(path)
            try:
                with paths.parent_of(path) as (source, _), paths.parent_of(aside) as (top, new_name):
                    os.rename(name, new_name, src_dir_fd=source, dst_dir_fd=top)
                    with suppress(OSError):  # an empty guests/ would make every later command ask
                        os.rmdir(os.path.basename(place), dir_fd=top)
                said[path] = f"{path} would have become a guest's or a group's, and is now {aside}."
            except OSError as error:
                said[path] = f"{path} could not be moved aside ({error.strerror}), so a guest may come to read it."
        return said

    def _folders(self) -> Iterator[str]:
        for place in self._plan.for_newcomers:
            if not os.path.islink(place):  # the gateway follows none there
                paths.open_up(place)
                with suppress(OSError):
                    yield from (f"{place}/{name}" for name in os.listdir(place))


def _was_made_by_the_gateway(path: str) -> bool:
    """A command under Landlock can set no extended attribute. It can move a folder, so the mark holds the path."""
    try:
        return os.getxattr(path, GATEWAYS_MARK, follow_symlinks=False) == os.fsencode(path)
    except OSError:
        return False
