import gc
import re
import resource
import signal
from dataclasses import replace
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.limits.table")

GROWTH_MB = 300  # of the whole process, with the stand-ins, the input and whatever is imported on the way
HANG_S = 300


def megabytes(name):
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10


@pytest.fixture
def trial(request):
    """Under the caps. The one on data is only a backstop, since the gateway might swallow a MemoryError."""
    trial, before = replace(request.param), resource.getrlimit(resource.RLIMIT_DATA)
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    resident = megabytes("VmRSS")
    resource.setrlimit(resource.RLIMIT_DATA, ((megabytes("VmData") + 2000) << 20, before[1]))
    signal.signal(signal.SIGALRM, lambda *_: pytest.exit(f"{request.node.name} hangs", 1))
    signal.alarm(HANG_S)
    yield trial
    signal.alarm(0)
    resource.setrlimit(resource.RLIMIT_DATA, before)
    assert megabytes("VmHWM") - resident < GROWTH_MB
    assert trial.looked or not trial.words, "the table's words were not looked for"
