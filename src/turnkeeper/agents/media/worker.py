"""The child's side of `child.apart`: it limits itself, then runs one job from its input to its output."""

import os
import resource
import signal
import sys
import threading
import time
from contextlib import redirect_stdout, suppress
from pkgutil import resolve_name

from turnkeeper.core.errors import Unreadable

REFUSED = 3  # the output is the cause


def _follow(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main(name: str, parent: str, seconds: str, megabytes: str, *arguments: str) -> int:
    signal.alarm(int(seconds))  # it ends even a loop in C, with nobody left to kill us
    threading.Thread(target=_follow, args=[int(parent)], daemon=True).start()
    for kind, limit in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_DATA, int(megabytes) << 20)):
        with suppress(ValueError):  # a lower limit is in force already, or the system has none
            resource.setrlimit(kind, (limit, limit))
    try:
        with redirect_stdout(sys.stderr):
            output, status = resolve_name(name)(sys.stdin.buffer.read(), *arguments), 0
    except Unreadable as error:
        output, status = str(error).encode(errors="replace"), REFUSED
    except MemoryError:
        output, status = f"reading it takes more than {megabytes} MB of memory".encode(), REFUSED
    except ImportError as error:
        output, status = f"its reader is not installed properly ({error})".encode(), REFUSED
    except Exception:  # parsers raise anything at all on a bad file
        output, status = b"it is damaged, or not the kind of file that it claims to be", REFUSED
    sys.stdout.buffer.write(output)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
