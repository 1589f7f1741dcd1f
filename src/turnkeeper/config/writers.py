"""Finds out whether a program is still writing a file."""

import fcntl
import os
import signal
import sys
from pathlib import Path


def is_open(file: Path) -> bool | None:
    """Returns whether any process has the file open for writing, or None if the system does not tell.

    Linux refuses a read lease on such a file; see fcntl(2). Only the file's owner may ask for one.
    """
    if sys.platform != "linux":
        return None
    try:
        opened = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        # A writer that comes while the lease is held raises a signal here. The usual one would end the process.
        fcntl.fcntl(opened, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(opened, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(opened, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return None if _is_remote(opened) else True
    except OSError:
        return None
    finally:
        os.close(opened)
    return False


def _is_remote(opened: int) -> bool:
    """Returns whether the file may be on NFS or SMB, which also refuse a lease if their server has granted none."""
    try:
        about = Path(f"/proc/self/fdinfo/{opened}").read_text().split()
        mount = about[about.index("mnt_id:") + 1]
        line = next(line for line in Path("/proc/self/mountinfo").read_text().splitlines() if line.split()[0] == mount)
    except (OSError, ValueError, StopIteration):
        return True
    return line.partition(" - ")[2].startswith(("nfs", "cifs", "smb"))
