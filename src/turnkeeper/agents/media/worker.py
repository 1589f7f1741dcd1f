"""The child's side of `child.run_in_child`: it limits itself, then runs one job from its input to its output."""

import os
import resource
import signal
import sys
import threading
import time
from contextlib import redirect_stdout, suppress
from pkgutil import resolve_name

from turnkeeper.core.errors import Unreadable

REFUSED = 3  # with this exit status, the output says why the file cannot be read


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main(name: str, parent: str, seconds: str, megabytes: str, *arguments: str) -> int:
    signal.alarm(int(seconds))  # it ends even a loop in C, with nobody left to kill us
    threading.Thread(target=_exit_with_parent, args=[int(parent)], daemon=True).start()
    for kind, limit in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_DATA, int(megabytes) << 20)):
        with suppress(ValueError):  # a lower limit is in force already, or the system has none
            resource.setrlimit(kind, (limit, limit))
    try:
        with redirect_stdout(sys.stderr):
            job = resolve_name(name)
            output = job(sys.stdin.buffer.read(), *arguments)
    except Unreadable as error:
        cause = str(error)
    except MemoryError:
        cause = f"reading it takes more than {megabytes} MB of memory"
    except ImportError as error:
        cause = f"its reader is not installed properly ({error})"
    except Exception:  # parsers raise anything at all on a bad file
        cause = "it is damaged, or not the kind of file that it claims to be"
    else:
        sys.stdout.buffer.write(output)
        return 0
    sys.stdout.buffer.write(cause.encode(errors="replace"))
    return REFUSED


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
