"""Jobs that behave as a parser might on a bad file."""

import os
import time
from pathlib import Path


def hang(data):
    if data:
        Path(data.decode()).symlink_to(str(os.getpid()))
    time.sleep(600)


def bloat(data):
    return bytes(2**31)[:1]


def environment(data):
    return " ".join(os.environ).encode()
