"""Builds the filters of system calls that close what bubblewrap and Landlock leave open.

A filter is a classic BPF program, as seccomp(2) describes. The numbers are those of the kernel's `unistd.h`.
"""

import errno
import os
import socket
import struct
from collections.abc import Iterable

# Each call's number on x86-64 and on 64-bit Arm. Arm lacks the older calls.
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "add_key": (248, 217),
    "chmod": (90, None),
    "chown": (92, None),
    "clone": (56, 220),
    "clone3": (435, 435),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "fcntl": (72, 25),
    "fremovexattr": (199, 16),
    "fsetxattr": (190, 7),
    "futimesat": (261, None),
    "io_uring_setup": (425, 425),
    "ioctl": (16, 29),
    "ioprio_set": (251, 30),
    "keyctl": (250, 219),
    "kill": (62, 129),
    "lchown": (94, None),
    "lremovexattr": (198, 15),
    "lsetxattr": (189, 6),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "msgctl": (71, 187),
    "msgget": (68, 186),
    "msgrcv": (70, 188),
    "msgsnd": (69, 189),
    "pidfd_send_signal": (424, 424),
    "prlimit64": (302, 261),
    "removexattr": (197, 14),
    "request_key": (249, 218),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "sched_setaffinity": (203, 122),
    "sched_setattr": (314, 274),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "seccomp": (317, 277),
    "semctl": (66, 191),
    "semget": (64, 190),
    "semop": (65, 193),
    "semtimedop": (220, 192),
    "setpriority": (141, 140),
    "setxattr": (188, 5),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "shmget": (29, 194),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "syslog": (103, 116),
    "tgkill": (234, 131),
    "tkill": (200, 130),
    "unshare": (272, 97),
    "utime": (132, None),
    "utimensat": (280, 88),
    "utimes": (235, None),
}
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}  # the column above, and the AUDIT_ARCH
_COLUMN, _ARCHITECTURE = _MACHINES.get(os.uname().machine, (0, 0))
NUMBERS = {name: number for name, numbers in _NUMBERS.items() if (number := numbers[_COLUMN]) is not None}
IS_SUPPORTED = bool(_ARCHITECTURE) and struct.calcsize("P") == 8

_NEWEST_KNOWN = 462  # a later call might open another way out, so it seems not to exist
_LOAD, _AND, _IF_EQUAL, _IF_GREATER, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_ALLOW, _ASK_WARDEN, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_DENY, _MISSING = _FAIL | errno.EPERM, _FAIL | errno.ENOSYS
_CLONE_NEWUSER = 0x10000000
_SET_OWNER = (8, 15)  # F_SETOWN and F_SETOWN_EX, which have signals sent to any process
# FIOSETOWN and SIOCSPGRP do the same. The rest change a file that is open for reading only: FS_IOC_SETFLAGS,
# FS_IOC_FSSETXATTR, FS_IOC_SETVERSION and FS_IOC_ENABLE_VERITY.
_IOCTLS = (0x8901, 0x8902, 0x40086602, 0x401C5820, 0x40087602, 0x40806685)

SIGNALS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
TUNING = ("prlimit64", "sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler")
PRIORITIES = ("setpriority", "ioprio_set")
METADATA = ("chmod", "fchmod", "fchmodat", "utimensat")


def for_bubblewrap(*, named_sockets: bool) -> bytes:
    """Returns the filter for bubblewrap.

    Namespaces do not cover the kernel's keyrings, nor sockets such as those to a virtual machine's host.
    """
    families = [socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK]
    if named_sockets:
        families.append(socket.AF_UNIX)
    return _program(
        _by_argument("socket", 0, families, _ALLOW, _FAIL | errno.EACCES), [] if named_sockets else _connected_pairs()
    )


def for_landlock(*, network: bool, scopes_signals: bool) -> bytes:
    """Returns the filter for Landlock.

    Landlock covers only the content of files, so this keeps the command from the rest of what its user may do.
    """
    families = (socket.AF_INET, socket.AF_INET6) if network else ()
    messages = [name for name in _NUMBERS if name.startswith(("shm", "sem", "msg", "mq_"))]
    return _program(
        _by_argument("socket", 0, families, _ALLOW, _FAIL | errno.EACCES),
        _connected_pairs(),
        _by_argument("ioctl", 1, _IOCTLS, _DENY, _ALLOW),
        *(_by_argument(name, 0, [0], _ALLOW, _ASK_WARDEN) for name in TUNING),
        _always([*METADATA, *PRIORITIES], _ASK_WARDEN),
        _always([*messages, "fchmodat2", "utime", "utimes", "futimesat"], _MISSING),
        _always([name for name in _NUMBERS if name.endswith("xattr")], _FAIL | errno.EOPNOTSUPP),
        # Archivers give up if they cannot set an owner, so these succeed and do nothing.
        _always([name for name in _NUMBERS if "chown" in name], _FAIL),
        [] if scopes_signals else _always(SIGNALS, _ASK_WARDEN) + _always(["pidfd_send_signal"], _MISSING),
        [] if scopes_signals else _by_argument("fcntl", 1, _SET_OWNER, _DENY, _ALLOW),
    )


def _connected_pairs() -> list[bytes]:
    """Allows only the pairs of sockets that stay connected. One of a pair for datagrams could send to any address."""
    return _by_argument("socketpair", 1, (socket.SOCK_STREAM, socket.SOCK_SEQPACKET), _ALLOW, _DENY, mask=0xF)


def _program(*rules: list[bytes]) -> bytes:
    start = [
        _step(_LOAD, 4),  # the architecture, since a 32-bit program numbers the calls differently
        _step(_IF_EQUAL, _ARCHITECTURE, if_true=1),
        _step(_RETURN, _MISSING),
        _step(_LOAD, 0),  # the call's number
        _step(_IF_GREATER, _NEWEST_KNOWN, if_false=1),
        _step(_RETURN, _MISSING),
        # A filter cannot see what io_uring does, nor clone3's flags. Programs fall back to the older calls.
        *_always(["io_uring_setup", "clone3", "add_key", "request_key", "keyctl", "syslog"], _MISSING),
        # In a user namespace of its own, a command could get round a read-only mount.
        *_by_argument("clone", 0, [0], _ALLOW, _DENY, mask=_CLONE_NEWUSER),
        *_by_argument("unshare", 0, [0], _ALLOW, _DENY, mask=_CLONE_NEWUSER),
    ]
    return b"".join([*start, *(step for rule in rules for step in rule), _step(_RETURN, _ALLOW)])


def _always(names: Iterable[str], action: int) -> list[bytes]:
    numbers = (NUMBERS[name] for name in names if name in NUMBERS)
    return [step for number in numbers for step in (_step(_IF_EQUAL, number, if_false=1), _step(_RETURN, action))]


def _by_argument(
    name: str, index: int, values: Iterable[int], action: int, otherwise: int, mask: int = 0xFFFFFFFF
) -> list[bytes]:
    """Takes `action` if the low half of that argument, masked, is one of the values."""
    body = [_step(_LOAD, 16 + 8 * index), _step(_AND, mask)]
    for value in values:
        body += [_step(_IF_EQUAL, value, if_false=1), _step(_RETURN, action)]
    body.append(_step(_RETURN, otherwise))
    return [_step(_IF_EQUAL, NUMBERS[name], if_false=len(body)), *body]


def _step(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    """Returns one instruction. A jump is given as the number of instructions to skip."""
    return struct.pack("HBBI", code, if_true, if_false, value)
