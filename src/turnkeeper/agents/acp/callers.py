"""Finds out from the system which process is at the other end of a Unix socket, and who started that."""

import socket
import struct
import subprocess
import sys
from pathlib import Path

_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # from macOS's sys/un.h


def descends_from(connection: socket.socket, ancestor: int) -> bool:
    """Returns whether the caller is that process, or one that it started, directly or not. It blocks."""
    try:
        pid = _caller(connection)
        while pid != ancestor and pid > 1:
            pid = _parent(pid)
    except (OSError, ValueError, IndexError):  # it has ended, or is another user's and hidden from us
        return False
    return pid == ancestor


def _caller(connection: socket.socket) -> int:
    if sys.platform == "linux":
        pid, _user, _group = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        return int(pid)
    return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)


def _parent(pid: int) -> int:
    if sys.platform == "linux":
        _, _, after_name = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")
        return int(after_name.split()[1])
    return int(subprocess.run(["/bin/ps", "-o", "ppid=", "-p", str(pid)], capture_output=True).stdout)
