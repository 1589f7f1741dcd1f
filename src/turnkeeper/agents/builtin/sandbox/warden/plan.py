"""What the gateway tells a warden, and what the warden reports. Both travel as JSON."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Mechanism = Literal["bubblewrap", "Landlock", "sandbox-exec"]
EndedFor = Literal["", "memory", "tasks", "git", "guarded", "newcomer"]

GATEWAYS_MARK = "user.turnkeeper.made"  # the extended attribute that `agents.workspace` gives a newcomer's folder


class SandboxPlan(NamedTuple):
    """Says what to run and what it may reach. A confined command reaches nothing that is not listed here."""

    mechanism: Mechanism
    program: str  # the mechanism's own, if it has one
    words: list[str]
    env: dict[str, str]
    folder: str
    state: str  # where the wardens keep their records and the commands' scratch folders
    writable: list[str]
    readable: list[str]
    fixed: list[str]  # these stay read-only, even inside a writable folder
    others: list[str]  # so do these, except for a writable folder inside them
    for_newcomers: list[str]  # under Landlock, the places of others' folders, unless the command was allowed there
    hidden: list[str]  # these are out of reach, except for what is listed inside them
    guarded: list[str]  # wherever one of these names is in a writable folder, it must stay as it was
    guarded_in_git: list[str]  # and these, in a repository's own folder
    aside: str  # the ending that is added to what a command has written in a guarded place
    home_links: dict[str, str]  # the command's own home folder starts with these links
    home_files: dict[str, str]  # and with these files
    lasting_home: str  # and with a copy of this folder, if it has one, to which its changes are copied back
    confined: bool
    network: bool
    named_sockets: bool  # only where the survey sees every folder that may hold one of the host's
    memory_bytes: int
    tasks: int  # processes and threads together
    closed: Sequence[str] = ()  # the warden moves `for_newcomers` here if someone has a folder there already


class Report(NamedTuple):
    status: int = 0  # negative for a signal
    ended_for: EndedFor = ""  # why the warden ended it
    put_back: tuple[str, ...] = ()  # a sentence for each guarded file
    fault: str = ""  # why the command could not be run
    left_children: bool = False  # they still ran when it returned, and were ended
    left_in_home: tuple[str, ...] = ()  # a few of the files that it wrote there, which could not be kept
    about_home: str = ""  # why not, or what else went wrong with its home folder


PUT_BACK = "put back: "  # begins a line of the error stream that lists what was put back while the command goes on


def is_within(path: str, folders: Iterable[str]) -> bool:
    """Returns whether the path is one of the folders or lies inside one. No link is followed."""
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)
