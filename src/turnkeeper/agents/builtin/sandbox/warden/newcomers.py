"""Keeps a command under Landlock out of the guests' and the groups' folders, unless it was allowed there.

Landlock cannot close a folder inside one in which files may be created. So where such folders exist, the command can
create nothing beside `guests/` and `groups/`. Where none exists it can, but is ended as soon as one appears, and what
it may have written is moved aside. The gateway waits for that before it uses a new folder.
"""

import os
from contextlib import suppress

from . import paths
from .plan import GATEWAYS_MARK, SandboxPlan


def found(plan: SandboxPlan) -> list[str]:
    """Returns the folders of others that are in the command's reach."""
    folders: list[str] = []
    for place in plan.for_newcomers:
        if not os.path.islink(place):  # the gateway follows none there
            paths.open_up(place)
            with suppress(OSError):
                folders += (f"{place}/{name}" for name in os.listdir(place))
    return sorted(set(folders) - set(plan.writable))


def settle(plan: SandboxPlan) -> SandboxPlan:
    """Returns the plan with those places closed, if someone has a folder there already."""
    if not found(plan):
        return plan
    return plan._replace(closed=plan.for_newcomers, for_newcomers=[])


def move_aside(plan: SandboxPlan) -> dict[str, str]:
    """Returns a sentence for each folder, by its path. It goes to the top of the workspace, away from guests."""
    said = {}
    for path in found(plan):
        if _was_made_by_the_gateway(path):
            continue
        place, name = os.path.split(path)
        aside = f"{place}-{name[:50]}.{os.urandom(4).hex()}{plan.aside}"
        paths.open_up(path)
        try:
            with paths.parent_of(path) as (source, _), paths.parent_of(aside) as (top, new_name):
                with suppress(OSError):  # an empty one needs no keeping
                    os.rmdir(name, dir_fd=source)
                    continue
                os.rename(name, new_name, src_dir_fd=source, dst_dir_fd=top)
            paths.sync(place)
            said[path] = f"{path} would have become a guest's or a group's, and is now {aside}."
        except OSError as error:
            said[path] = f"{path} could not be moved aside ({error.strerror}), so a guest may come to read it."
    return said


def _was_made_by_the_gateway(path: str) -> bool:
    """A node with another home folder does not see this command's record, and so does not wait.

    A command under Landlock can set no extended attribute. It can move a folder, so the mark holds the path.
    """
    try:
        return os.getxattr(path, GATEWAYS_MARK, follow_symlinks=False) == os.fsencode(path)
    except OSError:
        return False
