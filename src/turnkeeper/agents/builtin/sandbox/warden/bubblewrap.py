"""Starts a command under bubblewrap, which gives it its own view of the files, the processes and the network."""

import os
import socket
import stat
from contextlib import suppress

from . import paths, seccomp
from .family import LINGER_S
from .launch import Launch
from .plan import SandboxPlan, is_within
from .survey import Survey

# Each mount slows the start, so guarded places beyond the nearest are only put back afterwards.
LOCKED_PLACES = 200

# From a user namespace of its own, a command can list other processes, but cannot open their memory, environment or
# files. Without capabilities, not even root can take a mount away.
_ALWAYS = ("--unshare-user", "--cap-drop", "ALL", "--die-with-parent")

# A confined command's children end with its namespace, so only a process in there can tell that some were left.
# Signal 0 does nothing, and finds every process of the namespace but the first and the sender.
_NOTING_CHILDREN = f"""
trap : TERM; exec 2>/dev/null
(exec "$@" 2>&1); status=$?
kill -s 0 -- -1 && sleep {LINGER_S} && kill -s 0 -- -1 && true >"$0"
exit $status
"""


class _Mounts:
    def __init__(self) -> None:
        self.options: dict[str, tuple[str, ...]] = {}

    def bind(self, place: str, *, writable: bool) -> None:
        """Binds by descriptor, so that a link which another command swaps in cannot bring in what it leads to."""
        self.options[place] = ("--bind-fd" if writable else "--ro-bind-fd", str(paths.handle(place)))

    @property
    def descriptors(self) -> tuple[int, ...]:
        """Lists only those in use. Bubblewrap closes these, and any other would lead the command out of its view."""
        return tuple(int(option[1]) for option in self.options.values() if option[0].endswith("-fd"))

    def words(self) -> list[str]:
        places = sorted(self.options, key=lambda place: place.split("/"))  # a folder comes before what is in it
        masks = (place for place in places if self.options[place] == ("--tmpfs",))
        return [
            *(word for place in places for word in (*self.options[place], place)),
            *(word for place in masks for word in ("--remount-ro", place)),
        ]


def unconfined(plan: SandboxPlan) -> Launch:
    mounts = _mounts(plan)
    start = (plan.program, *_ALWAYS, "--dev-bind", "/", "/", "--tmpfs", f"/proc/{os.getppid()}")
    return Launch([*start, *mounts.words(), "--chdir", plan.folder, "--", *plan.words], mounts.descriptors)


def confined(plan: SandboxPlan, scratch: str, survey: Survey) -> Launch:
    mounts = _mounts(plan)
    # These would otherwise be file systems in memory, which nothing bounds.
    for place, source in ((scratch, scratch), ("/tmp", f"{scratch}/tmp"), ("/dev/shm", f"{scratch}/tmp")):
        mounts.options.setdefault(place, ("--bind", source))
    locked = _lock(mounts, plan, survey)
    for endpoint in filter(_is_in_use, survey.endpoints):
        mounts.options[endpoint] = ("--ro-bind", os.devnull)
    network = ["--share-net"] if plan.network else []
    words = [plan.program, *_ALWAYS, "--unshare-all", *network, "--new-session"]
    rules = _pipe_holding(seccomp.for_bubblewrap(named_sockets=plan.named_sockets))
    words += ["--seccomp", str(rules), "--proc", "/proc", "--dev", "/dev", *mounts.words()]
    words += (word for place in ("/proc", "/dev", "/") for word in ("--remount-ro", place))
    left_mark = f"{scratch}/left-children"
    words += ["--chdir", plan.folder, "--", "/bin/sh", "-c", _NOTING_CHILDREN, left_mark, *plan.words]
    mounted = tuple((place, int(mounts.options[place][1])) for place in locked)
    return Launch(words, (*mounts.descriptors, rules), locked, mounted, left_mark=left_mark)


def _pipe_holding(data: bytes) -> int:
    """Returns a descriptor that gives the data, which must fit the 4,096 bytes that every pipe takes at once.

    A file in memory would do too, but a Python that is built for old systems, as conda's is, has no `memfd_create`.
    """
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    return reading


def _mounts(plan: SandboxPlan) -> _Mounts:
    mounts = _Mounts()
    # Each place is mounted only at its real path. Under a second name, what is hidden in it would show.
    real_paths = {place: os.path.realpath(place) for place in plan.readable}
    visible = [*real_paths.values(), *plan.writable] if plan.confined else ["/"]
    for place, real in real_paths.items():
        if not is_within(real, [*plan.hidden, *set(visible) - {real}]):
            mounts.options[real] = ("--ro-bind-try", real)
        if place != real and (is_within(place, plan.hidden) or not is_within(place, visible)):
            mounts.options[place] = ("--symlink", real)
    for place in plan.writable:
        mounts.bind(place, writable=True)
    closed = [*plan.fixed, *plan.others, *plan.hidden]
    for place in filter(os.path.exists, closed):
        # A mount moves with the folder above it, which would free its path. A folder that is a mount cannot move.
        for folder in paths.between(place, plan.writable if plan.confined else []):
            if folder not in mounts.options and _is_writable(folder, plan):
                mounts.bind(folder, writable=True)
        if place not in plan.hidden:
            mounts.bind(place, writable=False)
        elif os.path.isdir(place):
            mounts.options[place] = ("--tmpfs",)
        elif is_within(place, visible):
            mounts.options[place] = ("--ro-bind", os.devnull)
    return mounts


def _lock(mounts: _Mounts, plan: SandboxPlan, survey: Survey) -> tuple[str, ...]:
    """Makes the guarded places read-only and pins the repositories' folders. Returns the places that are locked."""
    existing = [place for place in survey.places if os.path.exists(place) and not os.path.islink(place)]
    locked: list[str] = []
    for place in paths.nearest([*existing, *survey.repositories], plan.folder)[:LOCKED_PLACES]:
        if place not in mounts.options and _is_writable(place, plan) and not is_within(place, locked):
            with suppress(OSError):  # it has changed just now, and will be looked at again after the command
                mounts.bind(place, writable=place not in survey.places)
                if place in survey.places:
                    locked.append(place)
    return tuple(locked)


def _is_writable(path: str, plan: SandboxPlan) -> bool:
    """Returns whether the command may write there. The innermost place that holds the path decides."""
    places = (place for place in (*plan.fixed, *plan.others, *plan.hidden, *plan.writable) if is_within(path, [place]))
    innermost = max(places, key=len, default="")
    return innermost in plan.writable and innermost not in plan.fixed


def _is_in_use(endpoint: str) -> bool:
    """Returns whether a program outside may be behind a socket or a named pipe. A stale socket may be made anew."""
    try:
        if stat.S_ISSOCK(os.lstat(endpoint).st_mode):
            # A stream's server never hears of a datagram socket's attempt. The descriptor keeps the address short.
            with paths.parent_of(endpoint) as (folder, name), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as ours:
                ours.connect(f"/proc/self/fd/{folder}/{name}")
    except (ConnectionRefusedError, FileNotFoundError):
        return False
    except OSError:
        return True
    return True
