"""What a command may see, as arguments for bubblewrap."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from turnkeeper.agents.builtin.standing import Standing
from turnkeeper.core.text import one_line

FIX = "Install bubblewrap (Linux only) and allow it user namespaces"

# Not all of /etc, where a service's keys are often kept.
_ETC = (
    *("alternatives", "fonts", "group", "hosts", "ld.so.cache", "localtime", "nsswitch.conf", "os-release", "passwd"),
    *(
        "resolv.conf",
        "ca-certificates",
        "pki/ca-trust",
        "pki/tls/certs",
        "ssl/certs",
        "ssl/cert.pem",
        "ssl/openssl.cnf",
    ),
)
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", *(f"/etc/{name}" for name in _ETC))
# From a user namespace of its own, a command can list other processes, but cannot open their memory, environment or
# files. Without capabilities, not even root can take a mount away.
_ALWAYS = ("--unshare-user", "--cap-drop", "ALL")
_OPEN = (*_ALWAYS, "--dev-bind", "/", "/")
_CONFINED = (
    *(*_ALWAYS, "--unshare-all", "--die-with-parent", "--new-session"),
    *(word for folder in _SYSTEM for word in ("--ro-bind-try", folder, folder)),
    *("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
)


def fault(confined: bool) -> str:
    """Why there can be no such sandbox, or nothing."""
    program = shutil.which("bwrap")
    return _probe(program, confined) if program else "bubblewrap is not installed"


@cache
def _probe(program: str, confined: bool) -> str:
    command = [program, *_base(confined), "/bin/sh", "-c", ":"]
    try:
        tried = subprocess.run(command, env={}, capture_output=True, text=True, errors="replace", timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not work here ({getattr(error, 'strerror', 'it hangs')})"
    return f"bubblewrap does not work here ({one_line(tried.stderr)})" if tried.returncode else ""


def _base(confined: bool) -> tuple[str, ...]:
    return _CONFINED if confined else (*_OPEN, "--tmpfs", f"/proc/{os.getpid()}")


def wrapper(standing: Standing, workspace: Path, *, confined: bool, guest: bool) -> list[str]:
    """The words to put before a command."""
    home = standing.home
    mounts: dict[Path, tuple[str | Path, ...]] = {home: ("--tmpfs",)}
    if guest:
        mounts[workspace.parents[1]] = ("--tmpfs",)  # the shared workspace may lie in a system folder
    network = confined and not guest  # a guest could reach the addresses that web_fetch refuses
    mounts |= dict.fromkeys(_linked_files(home), ("--ro-bind", os.devnull))
    for place in (*standing.places, standing.persona, standing.skills.folder):
        if place.exists():
            mounts[place] = ("--ro-bind", place.resolve())
    mounts[workspace] = ("--bind", workspace)
    words = [
        *(shutil.which("bwrap"), *_base(confined), *["--share-net"] * network),
        *(word for place in sorted(mounts) for word in (*mounts[place], place)),  # a folder before what is in it
        *("--remount-ro", home, "--chdir", workspace, "--"),
    ]
    return list(map(str, words))


def _linked_files(home: Path) -> Iterator[Path]:
    """Those that the home folder keeps elsewhere. SQLite puts its journals beside the real file."""
    for link in filter(Path.is_symlink, home.iterdir()):
        files = (Path(os.path.realpath(link) + end) for end in ("", "-wal", "-shm"))
        yield from (file for file in files if file.is_file() and not file.is_relative_to(home))
