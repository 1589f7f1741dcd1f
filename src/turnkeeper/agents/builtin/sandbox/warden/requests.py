"""Decides the system calls that Landlock cannot judge, and that the filter therefore hands to the warden.

Those that change a file's mode or times are carried out here, on a descriptor that has been checked, because the
command could change its path after any check. Those that aim at a process go on if it is one of the command's own.
See seccomp_unotify(2).
"""

import errno
import fcntl
import os
import struct
from contextlib import suppress

from . import family, linux, seccomp
from .plan import is_within

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_REQUEST, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_GO_ON = 1
_CURRENT_FOLDER = -100  # AT_FDCWD
_NO_FOLLOW = 0x100  # AT_SYMLINK_NOFOLLOW
_ONE_PROCESS = {"setpriority": 0, "ioprio_set": 1}  # the first argument, where the second names one process
_NAMES = {number: name for name, number in seccomp.NUMBERS.items()}


def answer(listener: int, writable: list[str]) -> None:
    with suppress(OSError):  # the process that asked has ended
        request = bytearray(_REQUEST.size)
        fcntl.ioctl(listener, _RECEIVE, request)
        key, asker, _, number, _, _, *arguments = _REQUEST.unpack(request)
        name = _NAMES[number]
        error = flags = 0
        try:
            if name in seccomp.METADATA:
                _change_file(name, asker, arguments, writable)
            else:
                _check_target(name, arguments)
                flags = _GO_ON
        except OSError as refusal:
            error = refusal.errno or errno.EPERM
        except (ValueError, OverflowError):
            error = errno.EFAULT
        fcntl.ioctl(listener, _SEND, _RESPONSE.pack(key, 0, -error, flags))


def _check_target(name: str, arguments: list[int]) -> None:
    if name in _ONE_PROCESS and _as_int(arguments.pop(0)) != _ONE_PROCESS[name]:
        raise PermissionError
    target = abs(_as_int(arguments[0]))  # a group bears its leader's number, and 0 is the asker or its group
    if target and not family.includes(target):
        raise PermissionError if os.path.exists(f"/proc/{target}") else OSError(errno.ESRCH, "")


def _change_file(name: str, asker: int, arguments: list[int], writable: list[str]) -> None:
    if name == "chmod":
        arguments = [_CURRENT_FOLDER, *arguments]
    elif name == "fchmod":
        arguments = [arguments[0], 0, arguments[1]]
    follow = name != "utimensat" or not arguments[3] & _NO_FOLLOW
    opened = _open(asker, _as_int(arguments[0]), arguments[1], follow)
    try:
        checked = f"/proc/self/fd/{opened}"
        if not is_within(os.readlink(checked), writable):
            raise PermissionError
        if name == "utimensat":
            times = _read(asker, arguments[2], 32).ljust(32, b"\0") if arguments[2] else None
            linux.call("utimensat", _CURRENT_FOLDER, checked.encode(), times, 0)
        else:
            os.chmod(checked, arguments[2] & 0o7777)
    finally:
        os.close(opened)


def _open(asker: int, folder: int, address: int, follow: bool) -> int:
    """Opens the file that the asker means by a descriptor and the address of a path, either of which may be absent."""
    start = f"/proc/{asker}/cwd" if folder == _CURRENT_FOLDER else f"/proc/{asker}/fd/{folder}"
    path = os.fsdecode(_read(asker, address, 4096).partition(b"\0")[0]) if address else ""
    if not path:
        return os.open(start, os.O_PATH)
    if path.startswith("/proc/self/"):
        path = f"/proc/{asker}/{path.removeprefix('/proc/self/')}"
    return os.open(os.path.join(start, path), os.O_PATH | (0 if follow else os.O_NOFOLLOW))


def _read(asker: int, address: int, size: int) -> bytes:
    with open(f"/proc/{asker}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


def _as_int(argument: int) -> int:
    """Returns the C `int` in the low half of a register."""
    return int.from_bytes((argument & 0xFFFFFFFF).to_bytes(4), signed=True)
