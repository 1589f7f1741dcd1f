import os
import subprocess
import sys

from tests.support import tools

PYTHON = f"{os.path.realpath(sys.executable)} -I -S"


def python_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.path.dirname(os.path.realpath(sys.executable))}:{os.environ['PATH']}")  # noqa: PTH120


def hold_memory(megabytes, seconds):
    """Returns a command that takes just that much, and ends by itself."""
    return f"{PYTHON} -c 'import time; held = b\"x\" * ({megabytes} << 20); time.sleep({seconds})'"


async def shell(kit, command, **more):
    return await tools.run(kit, "shell", command=command, **more)


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True, check=True).stdout


def running(words):
    return subprocess.run(["ps", "-A", "-o", "args="], capture_output=True, text=True).stdout.split("\n").count(words)
